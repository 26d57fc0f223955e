"""Linear maps from many columns to a few coordinates."""
