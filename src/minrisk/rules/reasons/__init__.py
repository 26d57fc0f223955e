"""Why each row got its decision: each input's share of the gap to the next best action."""
