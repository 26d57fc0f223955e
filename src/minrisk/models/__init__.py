"""scikit-learn estimators. The probabilistic ones add `predict_dist`."""
