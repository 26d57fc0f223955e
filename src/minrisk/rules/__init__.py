"""From predictive distributions to decisions."""
