"""Architectures as objectives: their networks, data, training and zero-cost proxies."""
