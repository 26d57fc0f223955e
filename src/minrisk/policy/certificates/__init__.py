"""From held-back rows to a bound on the cost, and the same in plain words."""
