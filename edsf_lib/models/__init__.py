"""Torch modules: the EDSF, exact constructions, baselines and the set autoencoder."""
