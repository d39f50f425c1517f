"""A frozen set of problems, the shipped results of the built-in methods on it, and ranking against them."""
