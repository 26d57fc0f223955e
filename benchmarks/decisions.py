"""Decision quality against tuned-by-hindsight peers, rerun on the same folds.

    python benchmarks/decisions.py FOLDER [TABLE ...] [--no-peers]

FOLDER holds the public tables as CSV files. The peers need the `bench` extra.
"""

import argparse
import io
import time
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from public import folds
from scipy import stats

import minrisk as mr

CLASSES = {
    "german_credit": ("risk", "bad"),
    "heart": ("disease", "present"),
    "adult": ("income", ">50K"),
    "penguins": ("species", None),
}
NUMBERS = {
    "concrete": "strength",
    "energy": "heating_load",
    "power": "power_output",
    "bike_day": "rentals",
}
STOCK = mr.UnderOver(under=4, over=1)


def encoded(train, test, target):
    """Imputed, standardised numbers and one-hot categories, for the peers."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    inputs = train.drop(columns=[target, "date"], errors="ignore")
    numbers = inputs.select_dtypes("number").columns.tolist()
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            [name for name in inputs if name not in numbers],
        ),
    )
    return encoder.fit_transform(train), encoder.transform(test)


def class_loss(table, target, positive):
    """Missing the positive class costs 5 and a false alarm 1."""
    if positive is None:
        return mr.ZeroOne()
    (negative,) = set(table[target]) - {positive}
    return mr.CostMatrix(
        {positive: {positive: 0, negative: 1}, negative: {positive: 5, negative: 0}}
    )


def class_peers(train, test, target, positive, loss):
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import TunedThresholdClassifierCV

    X, new = encoded(train, test, target)
    y, truth = train[target].to_numpy(), test[target].to_numpy()
    peers = {
        "LogisticRegressionCV": LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000),
        "random forest": RandomForestClassifier(300, min_samples_leaf=2, random_state=0, n_jobs=2),
        "LightGBM": LGBMClassifier(verbose=-1),
    }
    for name, peer in peers.items():
        dist = mr.distributions.Categorical(peer.fit(X, y).predict_proba(new), peer.classes_)
        yield name, loss(loss.best(dist), truth).mean(), -dist.logpdf(truth).mean(), np.nan
    if positive is not None:
        gain = make_scorer(lambda y, guess, pos_label: -loss(guess, y).mean(), pos_label=positive)
        boosted = HistGradientBoostingClassifier(random_state=0)
        tuned = TunedThresholdClassifierCV(boosted, scoring=gain, random_state=0).fit(X, y)
        yield "TunedThreshold", loss(tuned.predict(new), truth).mean(), np.nan, np.nan


def number_peers(train, test, target):
    from lightgbm import LGBMRegressor
    from ngboost import NGBRegressor
    from sklearn.linear_model import BayesianRidge

    X, new = encoded(train, test, target)
    y, truth = train[target].to_numpy(float), test[target].to_numpy(float)
    boosted = NGBRegressor(
        learning_rate=0.03,
        n_estimators=800,
        early_stopping_rounds=30,
        verbose=False,
        random_state=0,
    ).fit(X, y)
    fitted = boosted.pred_dist(new, max_iter=boosted.best_val_loss_itr + 1).params
    normals = {
        "BayesianRidge": BayesianRidge().fit(X, y).predict(new, return_std=True),
        "NGBoost": (fitted["loc"], fitted["scale"]),
    }
    for name, (mean, sd) in normals.items():
        yield name, *scores(mr.distributions.Normal(mean, sd**2), truth, STOCK)
    quantile = LGBMRegressor(
        objective="quantile", alpha=0.8, learning_rate=0.05, n_estimators=300, verbose=-1
    )
    yield "LightGBM quantile", STOCK(quantile.fit(X, y).predict(new), truth).mean(), np.nan, np.nan


def scores(dist, truth, loss):
    """Cost, negative log-likelihood, and the share of rows inside the 90% interval."""
    cover = np.nan
    if truth.dtype != object:
        low, high = dist.interval(0.9)
        cover = np.mean((low <= truth) & (truth <= high))
    return loss(loss.best(dist), truth).mean(), -dist.logpdf(truth).mean(), cover


def run(table, name, peers):
    target, positive = CLASSES.get(name) or (NUMBERS[name], None)
    loss = class_loss(table, target, positive) if name in CLASSES else STOCK
    for train, test in folds(table):
        start = time.perf_counter()
        policy = mr.fit(train, target, loss, holdout=0)
        seconds = time.perf_counter() - start
        yield "minrisk", *scores(policy.predict_dist(test), test[target].to_numpy(), loss), seconds
        if peers:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                if name in CLASSES:
                    yield from class_peers(train, test, target, positive, loss)
                else:
                    yield from number_peers(train, test, target)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=[*CLASSES, *NUMBERS])
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    ratios = {}
    for name in arguments.tables:
        table = pd.read_csv(arguments.folder / f"{name}.csv", keep_default_na=False, na_values=[""])
        results = pd.DataFrame(
            run(table, name, not arguments.no_peers),
            columns=[name, "cost", "log loss", "90% cover", "seconds"],
        )
        means = results.groupby(name, sort=False).mean()
        print(means.round(3).to_string(na_rep=""), flush=True)
        if len(means) > 1:
            ratios[name] = means["cost"].iloc[0] / means["cost"].iloc[1:].min()
            print(f"cost over the best peer's: {ratios[name]:.3f}\n")
    for kind, names in (("classes", set(CLASSES) - {"penguins"}), ("numbers", set(NUMBERS))):
        if names <= set(ratios):
            print(f"{kind}: geometric mean {stats.gmean([ratios[name] for name in names]):.3f}")


if __name__ == "__main__":
    main()
