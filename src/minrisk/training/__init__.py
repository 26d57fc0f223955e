"""From the fitting rows to one predictor: encode, cross-validate and stack."""
