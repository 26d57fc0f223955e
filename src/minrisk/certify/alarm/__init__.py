"""Watching a policy in use."""
