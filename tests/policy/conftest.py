import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk as mr


@pytest.fixture(scope="session")
def loans():
    """Simulated loans. `chance` is left out of the table, and returned beside it on request."""

    def make(n, seed=0, truth=False):
        rng = np.random.default_rng(seed)
        score, region = rng.normal(size=n), rng.choice(["north", "south", "west"], n)
        chance = expit(-1 - 2 * score + (region == "west"))
        table = pl.DataFrame(
            {
                "score": score,
                "region": region,
                "amount": rng.lognormal(7, 0.5, n).round(2),
                "risk": np.where(rng.random(n) < chance, "bad", "good"),
            }
        )
        return (table, chance) if truth else table

    return make


@pytest.fixture(scope="session")
def sales():
    """Simulated amounts that rise with `price`, with normal noise."""

    def make(n, seed=0):
        rng = np.random.default_rng(seed)
        price, other = rng.normal(size=(2, n))
        return pl.DataFrame({"price": price, "other": other, "y": 3 * price + rng.normal(size=n)})

    return make


@pytest.fixture(scope="session")
def costs():
    return mr.CostMatrix({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})


@pytest.fixture(scope="session")
def quick():
    """`fit` with one cheap candidate, for tests that are not about the models."""

    def fit(table, target, loss=None, **options):
        numeric = table[target].dtype in (pl.Float64, np.float64)
        name = "bayesian-linear" if numeric else "logistic"
        return mr.fit(table, target, loss, candidates=[name], model=name, **options)

    return fit
