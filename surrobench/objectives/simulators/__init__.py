"""Models of physical systems."""
