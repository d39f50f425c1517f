"""A results folder's one SQLite database: its format, its only writer, and its readers."""
