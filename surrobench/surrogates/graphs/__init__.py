"""Gaussian processes on the graphs of a grammar's terms."""
