"""What only the book needs: the two documents' methods, tasks, numbers and claims, and the baselines."""
