"""Finite neural networks: one definition, and six ways to a posterior."""
