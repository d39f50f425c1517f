"""Objectives that look up other people's published results. None of the data is shipped."""
