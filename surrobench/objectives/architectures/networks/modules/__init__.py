"""The networks themselves. Every module here imports torch."""
