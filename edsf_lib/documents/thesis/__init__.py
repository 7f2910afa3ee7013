"""Hu (2020): its objective, autoencoder, training and optimisers."""
