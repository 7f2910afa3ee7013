"""What goes to and from disk: users' tables, saved models, notebooks and their records."""
