"""How well `fit --scores` calibrates simulated scores, beside Platt's and isotonic calibration.

    python benchmarks/calibration.py [--tables N] [--rows N ...]

Each figure is the log loss beyond that of the true chances, in thousandths, on fresh rows. All
methods learn from the same rows. Platt's is scikit-learn's logistic regression on the score, and
for a probability, also on its log odds. For several classes it is on the scores' logarithms.
"""

import argparse
import logging

import numpy as np
from scipy import special, stats
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import minrisk as mr

FRESH, FLOOR = 20_000, 1e-3  # no peer's chance counts as below the floor


def _steps(z):
    return np.select([z < -2, z < 0, z < 0.5], [0.03, 0.1, 0.5], 0.9)


# From the true log odds z, the score and the true chance.
CASES = {
    "probability": lambda z: (special.expit(z), special.expit(z)),
    "overconfident": lambda z: (special.expit(3 * z + 1), special.expit(z)),
    "0 and 1": lambda z: (special.expit(3 * z + 1).round(2), special.expit(z)),
    "logit": lambda z: (z / 2 + 1, special.expit(z)),
    "points": lambda z: (np.round(600 - 29 * z), special.expit(z)),
    "rank": lambda z: (np.round(1e6 * stats.norm.cdf(z, -1, 1.5)), special.expit(z)),
    "odds": lambda z: (np.exp(z), special.expit(z)),
    "five bands": lambda z: (np.clip(np.round(z + 4), 1, 5), special.expit(z)),
    "steps": lambda z: (z, _steps(z)),
    "rare": lambda z: (special.expit(z), special.expit(z - 3)),
}


def beyond(truth, chances):
    return 1000 * special.rel_entr(truth, chances).sum(axis=1).mean()


def platt(X, y, new):
    return make_pipeline(StandardScaler(), LogisticRegression(C=1e4)).fit(X, y).predict_proba(new)


def ours(table, new):
    policy = mr.fit(table, "y", scores=list(new), holdout=0, independent=True)
    dist = policy.predict_dist(new)
    return np.column_stack([dist.pdf(k) for k in sorted(policy.target.classes)])


def two_classes(case, rows, rng):
    s, chance = CASES[case](rng.normal(-1, 1.5, rows + FRESH))
    y, truth = 1 * (rng.random(rows) < chance[:rows]), np.c_[1 - chance, chance][rows:]
    scales = [s, special.logit(s.clip(1e-3, 1 - 1e-3))] if 0 <= s.min() <= s.max() <= 1 else [s]
    lines = [platt(x[:rows, None], y, x[rows:, None]) for x in scales]
    steps = IsotonicRegression(
        y_min=FLOOR, y_max=1 - FLOOR, increasing="auto", out_of_bounds="clip"
    )
    step = steps.fit(s[:rows], y).predict(s[rows:])
    found = [
        ours({"s": s[:rows], "y": y}, {"s": s[rows:]}),
        lines[0],
        lines[-1],
        np.c_[1 - step, step],
    ]
    return [beyond(truth, each) for each in found]


def four_classes(case, rows, rng):
    z = 1.5 * rng.normal(size=(rows + FRESH, 4))
    truth, logits = special.softmax(z, axis=1), 2 * z + [1, 0, 0, -1]
    y = (rng.random((rows, 1)) > truth[:rows].cumsum(axis=1)).sum(axis=1)
    s = logits if "logits" in case else special.softmax(logits, axis=1)
    old, new = ({f"s{k}": own[:, k] for k in (2, 0, 3, 1)} for own in (s[:rows], s[rows:]))
    steps = IsotonicRegression(y_min=FLOOR, out_of_bounds="clip")
    step = np.transpose([steps.fit(s[:rows, k], y == k).predict(s[rows:, k]) for k in range(4)])
    lines = [platt(x[:rows], y, x[rows:]) for x in (s, logits if "logits" in case else np.log(s))]
    found = [ours(old | {"y": y}, new), *lines, step / step.sum(axis=1, keepdims=True)]
    return [beyond(truth[rows:], each) for each in found]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--tables", type=int, default=10)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 3000])
    options = parser.parse_args()
    logging.getLogger("minrisk").setLevel(logging.ERROR)
    print(f"{'score':18} {'rows':>6} {'minrisk':>8} {'Platt':>8} {'on logs':>8} {'isotonic':>8}")
    for rows in options.rows:
        for case in (*CASES, "4 probabilities", "4 logits"):
            run = two_classes if case in CASES else four_classes
            each = [run(case, rows, np.random.default_rng(k)) for k in range(options.tables)]
            print(f"{case:18} {rows:6}", *(f"{x:8.1f}" for x in np.mean(each, axis=0)), flush=True)


if __name__ == "__main__":
    main()
