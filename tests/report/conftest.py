"""Simulated tables, and a policy of every kind fitted to them."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import minrisk as mr

COSTS = {"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}}
BY_AMOUNT = {
    "approve": {"good": 0, "bad": "0.6*amount"},
    "decline": {"good": "0.2*amount", "bad": 0},
    "review": {"good": 40, "bad": 40},
}
ODD_COLUMNS = [
    "<script>alert(1)</script>",
    r"$\frac{a}{$ and $x^2$",
    "顧客の年間購入金額と来店回数の比率" * 3,
    "w" * 300,
    "bell\x07 & 'quotes' \"{{ 7 * 7 }}\"",
]
ODD_CLASSES = ["</td><img src=x onerror=alert(1)>", "_$5 to $10", "Дорогой клиент " * 6 + "Юлия"]


def simulated(rows=400, seed=0):
    """`signal` drives every outcome, and `noise` none."""
    rng = np.random.default_rng(seed)
    signal, error = rng.normal(size=(2, rows))
    return pl.DataFrame(
        {
            "signal": signal,
            "noise": rng.normal(size=rows),
            "amount": rng.uniform(100, 900, rows),
            "risk": np.where(2 * signal + rng.logistic(size=rows) > 1, "bad", "good"),
            "size": 50 + 3 * signal + error,
            "visits": rng.poisson(np.exp(0.5 * signal)),
            "claim": np.maximum(signal + error, 0),
        }
    )


def _fit(target, loss=None, extra=None, inputs=("signal", "noise", "amount"), **options):
    table = simulated().select(*inputs, target).with_columns(**extra or {})
    quick = "logistic" if target == "risk" else "least-squares"
    options.setdefault("candidates", [options.setdefault("model", quick)])
    return mr.fit(table, target, loss, **options)


def _adopted(estimator, target, frame):
    old, new = (simulated(seed=seed).select("signal", "noise", target) for seed in (1, 2))
    estimator.fit(frame(old.drop(target)), old[target].to_numpy())
    return mr.adopt(estimator, pd.DataFrame(new.to_dict(as_series=False)), target)


def _odd():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, len(ODD_COLUMNS)))
    y = np.array(ODD_CLASSES)[np.digitize(X[:, 0] + rng.normal(size=300), [-0.5, 0.5])]
    table = pl.DataFrame(X, ODD_COLUMNS).with_columns(pl.Series("</title><b>$y$", y))
    costs = {a: {o: float(a != o) for o in ODD_CLASSES} for a in ODD_CLASSES}
    return mr.fit(table, "</title><b>$y$", costs, candidates=["logistic"])


def _many_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=900)
    table = {"x": y + rng.normal(size=900), "kind": [f"kind {k}" for k in y]}
    return mr.fit(pl.DataFrame(table), "kind", candidates=["lda"])


def _wide():
    X = np.random.default_rng(0).normal(size=(200, 300))
    table = pl.DataFrame(X, [f"x{j}" for j in range(300)])
    return mr.fit(table.with_columns(y=X[:, 250] + X[:, 7] / 2 > 0), "y", candidates=["logistic"])


def _lopsided(guess, outcome):
    return np.where(guess < outcome, 3, 1) * np.abs(guess - outcome) ** 1.5


ROW = pl.int_range(pl.len())
TODAY = pl.when(pl.col("signal") > 1).then(pl.lit("decline")).otherwise(pl.lit("approve"))
KINDS = {
    "classes": lambda: _fit("risk", COSTS),
    "costs by row": lambda: _fit("risk", BY_AMOUNT),
    "30 classes": _many_classes,
    "numbers": lambda: _fit("size", "under=4,over=1"),
    "counts": lambda: _fit("visits", model="count-regression"),
    "counts, zero-one": lambda: _fit("visits", "zero-one", model="count-regression", task="count"),
    "censored": lambda: _fit("claim"),
    "function": lambda: _fit("size", _lopsided),
    "rule for classes": lambda: _fit("risk", COSTS, model="linear-rule"),
    "rule for numbers": lambda: _fit("size", "absolute", model="linear-rule", holdout=0),
    "neighbours": lambda: _fit("size", model="neighbours"),
    "adopted": lambda: _adopted(
        LogisticRegression(), "risk", lambda t: pd.DataFrame(t.to_dict(as_series=False))
    ),
    "adopted regressor": lambda: _adopted(LinearRegression(), "size", pl.DataFrame.to_numpy),
    "no inputs": lambda: _fit("risk", COSTS, inputs=(), model=None, candidates=None),
    "no certificate": lambda: _fit("risk", COSTS, holdout=0),
    "backtest": lambda: _fit("size", extra={"day": ROW}, time="day"),
    "groups": lambda: _fit("risk", COSTS, {"person": ROW // 4}, group="person"),
    "weights": lambda: _fit("risk", COSTS, {"w": 1 + ROW % 5}, weight="w"),
    "baseline": lambda: _fit("risk", COSTS, {"today": TODAY}, baseline="today"),
    "withheld": lambda: _fit(
        "risk",
        COSTS,
        {"today": TODAY, "risk": pl.when(pl.col("signal") <= 1).then("risk")},
        baseline="today",
    ),
    "giveaway": lambda: _fit("risk", COSTS, {"repaid": pl.col("risk") == "good"}),
    "four rows": lambda: mr.fit(simulated(4).select("signal", "size"), "size"),
    "odd names": _odd,
    "wide": _wide,
}


@pytest.fixture(scope="session")
def fitted():
    return cache(lambda kind: KINDS[kind]())


@pytest.fixture(scope="session")
def page_of(fitted):
    return cache(lambda kind: mr.report.page(fitted(kind)))


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def table():
    return simulated()


@pytest.fixture(scope="session")
def odd_names():
    return ODD_COLUMNS, ODD_CLASSES
