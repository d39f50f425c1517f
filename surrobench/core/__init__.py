"""Search spaces, errors, seeds and look-up by name."""
