"""Ask and tell: initial design, acquisition, acquisition search and baselines."""
