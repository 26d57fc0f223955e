"""Clusters as prediction rules: each row goes to its nearest centre."""
