"""Data sets: where they come from, and how their files are read."""
