"""Models of a number."""
