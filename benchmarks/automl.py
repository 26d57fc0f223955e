"""Cost, log loss and time against AutoGluon and the text peers, on the same folds.

    python benchmarks/automl.py FOLDER RESULTS.csv SYSTEM [TABLE ...]
    python benchmarks/automl.py FOLDER RESULTS.csv compare SYSTEM PEER [PEER ...]

A SYSTEM is minrisk, minrisk-high, autogluon, autogluon-best, skrub or tf-idf. Each run adds to
RESULTS.csv, so that the peers can run in an environment of their own:

    pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]==1.6.*" skrub

autogluon-best gets the seconds that minrisk-high took. FOLDER holds the tables that no package has.
Missing the positive class costs 5 and a false alarm 1; more classes have 0-1 loss. A unit short
costs 4 and a unit over 1.
"""

import argparse
import os
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from public import folds, read

NUMBER, CLASSES, QUANTILE, MOST_ROWS = "a number", "several classes", 0.8, 8000
# Each table's target, and its positive class. That of a KEEL table is its last column.
DEVELOPMENT = {
    "german_credit": ("risk", "bad"),
    "heart": ("disease", "present"),
    "adult": ("income", ">50K"),
    "penguins": ("species", CLASSES),
    "concrete": ("strength", NUMBER),
    "energy": ("heating_load", NUMBER),
    "power": ("power_output", NUMBER),
    "bike_day": ("rentals", NUMBER),
    "sms": ("label", "spam"),
    "salaries": ("salary", NUMBER),
    "keel/spambase": (None, "1"),
    "keel/phoneme": (None, "1"),
    "keel/vehicle": (None, CLASSES),
    "modeldata/credit_data": ("Status", "bad"),
    "ggplot2/diamonds": ("price", NUMBER),
    "simulated/arm": ("distance", NUMBER),
}
SET_ASIDE = {
    "keel/magic": (None, "h"),
    "keel/segment": (None, CLASSES),
    "modeldata/mlc_churn": ("churn", "yes"),
    "modeldata/ames": ("Sale_Price", NUMBER),
    "modeldata/deliveries": ("time_to_delivery", NUMBER),
    "modeldata/tate_text": ("year", NUMBER),
}
TABLES = DEVELOPMENT | SET_ASIDE


def arm(rows=8192):
    """How far the tip of an arm of eight joints is from a point, with noise in the joints."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(-np.pi / 2, np.pi / 2, (rows, 8))
    tip = np.zeros((3, rows))
    for k, turn in enumerate((angles + rng.normal(0, 0.1, angles.shape)).T):
        a, b = [j for j in range(3) if j != k % 3]
        tip[a] += 0.25
        cos, sin = np.cos(turn), np.sin(turn)
        tip[a], tip[b] = cos * tip[a] - sin * tip[b], sin * tip[a] + cos * tip[b]
    distance = np.linalg.norm(tip - 0.3, axis=0) + rng.normal(0, 0.02, rows)
    return pd.DataFrame(angles).add_prefix("angle").assign(distance=distance)


def table_of(folder, name):
    if "/" not in name:
        return pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
    if name == "simulated/arm":
        return arm()
    table = read(name).drop(columns="id", errors="ignore")
    return table.sample(MOST_ROWS, random_state=0) if len(table) > MOST_ROWS else table


def minrisk(train, new, target, kind, effort="normal"):
    """A frame of the classes' probabilities, or a number's distribution."""
    import minrisk as mr

    loss = mr.UnderOver(under=4, over=1) if kind == NUMBER else mr.ZeroOne()
    dist = mr.fit(train, target, loss, holdout=0, effort=effort).predict_dist(new)
    if kind == NUMBER:
        return dist
    classes = train[target].unique()
    return pd.DataFrame({each: dist.pdf(each) for each in classes})


def autogluon(train, new, target, kind, **options):
    from autogluon.tabular import TabularPredictor

    task = {"problem_type": "quantile", "quantile_levels": [QUANTILE]}
    task = task if kind == NUMBER else {"eval_metric": "log_loss"}
    options["num_cpus"] = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as path:
        fitted = TabularPredictor(target, path=path, verbosity=0, **task).fit(train, **options)
        return fitted.predict(new).to_numpy()[:, 0] if kind == NUMBER else fitted.predict_proba(new)


def skrub(train, new, target, kind):
    from sklearn.ensemble import HistGradientBoostingRegressor
    from skrub import tabular_pipeline

    last = HistGradientBoostingRegressor(loss="quantile", quantile=QUANTILE, random_state=0)
    pipeline = tabular_pipeline(last if kind == NUMBER else "classifier")
    return answers(pipeline.fit(train.drop(columns=target), train[target]), new, kind)


def tf_idf(train, new, target, kind):
    """Word and character n-grams of the text columns, and a linear model tuned by validation."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV
    from sklearn.pipeline import make_pipeline, make_union

    texts = [
        part.fillna("").astype(str).agg(" ".join, axis=1) for part in (train[new.columns], new)
    ]
    grams = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    )
    line = RidgeCV(np.logspace(-2, 2, 9), store_cv_results=True)
    line = line if kind == NUMBER else LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    found = answers(make_pipeline(grams, line).fit(texts[0], train[target]), texts[1], kind)
    if kind != NUMBER:
        return found
    sizes = np.sqrt(line.cv_results_[:, line.alphas == line.alpha_])  # misses, left out in turn
    return found + np.quantile(sizes, 2 * QUANTILE - 1)


def answers(fitted, new, kind):
    if kind == NUMBER:
        return fitted.predict(new)
    return pd.DataFrame(fitted.predict_proba(new), columns=fitted.classes_)


def scores(found, truth, kind):
    """The cost of the best decisions, and the log loss where there is a distribution."""
    if kind == NUMBER:
        whole = hasattr(found, "logpdf")
        short = truth - (found.ppf(QUANTILE) if whole else found)
        return np.maximum(4 * short, -short).mean(), -found.logpdf(truth).mean() if whole else None
    chances = found.to_numpy()[np.arange(len(truth)), found.columns.get_indexer(truth)]
    if kind == CLASSES:
        costs = found.idxmax(axis=1).to_numpy() != truth
    else:
        acts = found[kind].to_numpy() > 1 / 6
        costs = np.where(truth == kind, 5 * ~acts, acts)
    return costs.mean(), -np.log(np.maximum(chances, 1e-15)).mean()


SYSTEMS = {
    "minrisk": minrisk,
    "minrisk-high": partial(minrisk, effort="high"),
    "autogluon": autogluon,
    "autogluon-best": partial(autogluon, presets="best_quality"),
    "skrub": skrub,
    "tf-idf": tf_idf,
}


def measure(folder, results, system, name):
    table, (target, kind), options = table_of(folder, name), TABLES[name], {}
    target = target or table.columns[-1]
    if system == "autogluon-best":
        options["time_limit"] = latest(results).loc[("minrisk-high", name), "seconds"]
    rows = []
    for train, test in folds(table):
        start = time.perf_counter()
        found = SYSTEMS[system](train, test.drop(columns=target), target, kind, **options)
        rows.append([time.perf_counter() - start, *scores(found, test[target].to_numpy(), kind)])
    means = pd.DataFrame(rows, columns=["seconds", "cost", "log loss"], dtype=float).mean()
    line = pd.DataFrame([{"system": system, "table": name, **means}])
    line.to_csv(results, mode="a", header=not results.exists(), index=False)
    print(line.to_string(header=False, index=False), flush=True)


def latest(results):
    return pd.read_csv(results).groupby(["system", "table"], sort=False).last(skipna=False)


def compare(results, system, *peers):
    """Each table's figures, beside those of the peer with the least cost there."""
    every = latest(results)
    theirs = every.loc[list(peers)].sort_values("cost").groupby("table").first(skipna=False)
    both = every.loc[system].join(theirs.add_prefix("their "), how="inner")
    both["cost ratio"] = both["cost"] / both["their cost"]
    both["time ratio"] = both["seconds"] / both["their seconds"]
    print(both.to_string(float_format="{:.4g}".format))
    for title, names in {"all": TABLES, "set aside": SET_ASIDE}.items():
        own = both[both.index.isin(list(names))]
        ratios, times = own["cost ratio"], own[["seconds", "their seconds"]].sum()
        print(
            f"{title}: median {ratios.median():.3f}, worst {ratios.max():.3f}, in "
            f"{times.iloc[0]:.0f} s against {times.iloc[1]:.0f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("system", choices=[*SYSTEMS, "compare"])
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()
    if given.system == "compare":
        return compare(given.results, *given.names)
    with warnings.catch_warnings(action="ignore"):
        for name in given.names or TABLES:
            measure(given.folder, given.results, given.system, name)


if __name__ == "__main__":
    main()
