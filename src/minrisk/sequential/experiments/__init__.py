"""A/B/n tests: which arm is best, what a wrong choice would lose, and when to stop."""
