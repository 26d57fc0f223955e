"""Models of a class."""
