"""Which rows are independent, which are held back, and which a model has seen."""
