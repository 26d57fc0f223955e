import numpy as np
import pytest

from minrisk.models import SparseLogisticRegression


@pytest.mark.parametrize("classes", [2, 3])
def test_a_wide_fit_meets_the_conditions_for_an_optimum(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 400))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = (X[:, :classes] + rng.normal(size=(40, classes))).argmax(axis=1)
    model = SparseLogisticRegression().fit(X, y)
    pull = ((np.eye(classes)[y] - model.predict_proba(X)).T @ X)[-len(model.coef_) :]
    used = model.coef_ != 0
    assert used.any() and np.abs(pull).max() < 1 + 1e-6
    assert pull[used] == pytest.approx(np.sign(model.coef_[used]), abs=1e-6)
