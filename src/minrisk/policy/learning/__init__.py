"""From the fitting rows to the one predictor that is shipped."""
