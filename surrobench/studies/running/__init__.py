"""Carry out a study: a coordinator hands runs to worker processes, and stores what they send back."""
