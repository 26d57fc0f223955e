"""The regret of policies learned from simulated logs, beside EconML's and a T-learner's.

    python benchmarks/effects.py [--logs N] [--holdout SHARE] [--only minrisk | peers]

Regret is the expected cost per new row, less that of the true best actions. All learn from every
row, unless --holdout keeps a share from minrisk. The peers need the `bench` extra.
"""

import argparse
import itertools
import logging
import warnings

import numpy as np
from simulated.logs import COSTS, PRICE, SHAPES, STRENGTHS, log

import minrisk as mr

ROWS = 4000


def peers(table, new):
    from econml.dml import CausalForestDML
    from econml.dr import DRLearner
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.linear_model import LogisticRegression

    X, later = (each.drop("action", "p", "y").to_numpy() for each in (table, new))
    y, treated = table["y"].to_numpy(), 1 * (table["action"] == "treat").to_numpy()
    quiet = {"verbose": -1, "n_jobs": 1, "random_state": 0}
    modest = quiet | {"num_leaves": 8, "n_estimators": 150}
    dr = DRLearner(
        model_regression=LGBMRegressor(**modest),
        model_propensity=LogisticRegression(),
        cv=5,
        random_state=0,
    )
    forest = CausalForestDML(
        model_y=LGBMRegressor(**modest),
        model_t=LGBMClassifier(**quiet | {"num_leaves": 4, "n_estimators": 40}),
        discrete_treatment=True,
        min_samples_leaf=20,
        cv=5,
        n_jobs=1,
        random_state=0,
    )
    arms = [LGBMRegressor(**modest).fit(X[treated == a], y[treated == a]) for a in (0, 1)]
    return {
        "DRLearner": dr.fit(y, treated, X=X).effect(later) > PRICE,
        "CausalForestDML": forest.fit(y, treated, X=X).effect(later) > PRICE,
        "T-learner": arms[1].predict(later) - arms[0].predict(later) > PRICE,
    }


def own(table, new, equal, holdout):
    told = {"randomised": True, "ignore": "p"} if equal else {"propensity": "p"}
    policy = mr.fit(table, "y", COSTS, action="action", holdout=holdout, **told)
    return {"minrisk": (policy.decide(new)["decision"] == "treat").to_numpy()}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--logs", type=int, default=18)
    parser.add_argument("--holdout", type=float, default=0)
    parser.add_argument("--only", choices=["minrisk", "peers"])
    options = parser.parse_args()
    logging.getLogger("minrisk").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for strength in STRENGTHS:
        regrets, kinds = {}, itertools.cycle(itertools.product((True, False), SHAPES))
        for seed, (equal, shape) in zip(range(options.logs), kinds, strict=False):
            rng = np.random.default_rng([seed, len(strength), ord(strength[0])])
            table = log(rng, ROWS, shape, strength, equal)[0]
            new, gain = log(rng, 4000, shape, strength, equal)
            treats = {} if options.only == "peers" else own(table, new, equal, options.holdout)
            treats |= {} if options.only == "minrisk" else peers(table, new)
            for name, treat in treats.items():
                regrets.setdefault(name, []).append(np.mean(gain.clip(0) - gain * treat))
        for name, each in regrets.items():
            error = np.std(each, ddof=1) / len(each) ** 0.5
            shapes = (f"{shape} {np.mean(each[k::3]):.4f}" for k, shape in enumerate(SHAPES))
            print(f"{strength:7} {name:16} {np.mean(each):.4f} ± {error:.4f} ", *shapes, flush=True)


if __name__ == "__main__":
    main()
