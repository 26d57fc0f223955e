"""10-fold validation of 20 ridge penalties on a simulated table, against scikit-learn.

python benchmarks/ridge_validation.py [ROWS]

GridSearchCV gets the same folds. scikit-learn's RidgeCV runs in its fast mode, leave-one-out:
given folds, it is a grid search too. The exit status is 1 if a target is missed.
"""

import sys
import time

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV

from minrisk.models import RidgeCV
from minrisk.selection import k_fold

COLUMNS, FOLDS, ALPHAS = 50, 10, np.geomspace(1e-2, 1e5, 20)


def timed(model, X, y, repeats):
    """The least time of several fits."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        model.fit(X, y)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main(rows=200_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, COLUMNS))
    y = X @ rng.normal(scale=0.05, size=COLUMNS) + rng.normal(size=rows)

    ours = RidgeCV(ALPHAS, cv=FOLDS)
    grid = GridSearchCV(
        linear_model.Ridge(),
        {"alpha": ALPHAS},
        cv=k_fold(rows, FOLDS),
        scoring="neg_mean_squared_error",
    )
    seconds = timed(ours, X, y, 5)
    print(f"{rows:,} x {COLUMNS} simulated, {FOLDS} folds, {len(ALPHAS)} penalties")
    print(f"minrisk RidgeCV            {seconds:8.3f} s")
    met = True
    for peer, repeats, target in (linear_model.RidgeCV(ALPHAS), 5, 10), (grid, 1, 150):
        theirs = timed(peer, X, y, repeats)
        met &= theirs / seconds >= target
        name = f"scikit-learn {type(peer).__name__}"
        print(f"{name:26} {theirs:8.3f} s  {theirs / seconds:6.1f} x  (target {target} x)")

    # minrisk penalises standardised columns, whose scales here are near 1 but not exactly 1.
    gap = np.abs(ours.mse_path_.mean(axis=1) / -grid.cv_results_["mean_test_score"] - 1).max()
    print(f"alpha {ours.alpha_:.4g}, and {grid.best_params_['alpha']:.4g} by the grid search")
    print(f"validation errors differ by at most {gap:.1e} of their size")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
