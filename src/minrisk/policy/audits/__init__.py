"""Bounds for decisions that were made elsewhere."""
