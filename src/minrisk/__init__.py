"""Least-risk decisions from a table and its costs, with a finite-sample guarantee."""

__version__ = "0.1.0"
