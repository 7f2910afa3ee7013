"""The EDSF and the DSF as torch modules."""
