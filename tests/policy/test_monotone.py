import numpy as np
import polars as pl
import pytest
from scipy import optimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from minrisk.models import MonotoneRegressor

GRID = np.concatenate([[-1e9, -30], np.linspace(-3, 3, 41), [30, 1e9]])


def wavy(n, seed=0):
    """Simulated. The targets fall with income but for a bump, and so does their noise."""
    rng = np.random.default_rng(seed)
    income, noise, other = rng.normal(size=(3, n))
    signal = -income + 2 * np.exp(-4 * income**2) + (age := income + other) / 2
    return pl.DataFrame(
        {
            "income": income,
            "age": age,
            "region": rng.choice(["north", "south"], n),
            "risk": np.where(rng.random(n) < expit(2 * signal - 3), "bad", "good"),
            "number": signal + noise * np.exp(income) / 2,
            "amount": np.exp(signal / 2 + noise * expit(2 * income) / 2),
            "count": rng.poisson(np.exp(signal / 2 + 1)),
        }
    )


def fitted(target, **options):
    table = wavy(500).select("income", "age", "region", target)
    return mr.fit(table, target, effort="low", **options)


def sweeps():
    for age, region in [(-1.0, "north"), (0.5, "south"), (None, "north"), (None, "unheard of")]:
        age = pl.lit(age, pl.Float64)
        yield pl.DataFrame({"income": GRID}).with_columns(age=age, region=pl.lit(region))


def test_a_chance_keeps_its_direction_even_where_other_inputs_are_missing(costs, tmp_path):
    fitted("risk", loss=costs, monotone="income=down").save(tmp_path / "m.minrisk")
    policy, free = mr.load(tmp_path / "m.minrisk"), fitted("risk")
    assert any("'bad' never rises as 'income' rises" in note for note in policy.notes)
    for rows in sweeps():
        chances = policy.predict_dist(rows).pdf("bad")
        assert np.diff(chances).max() <= 1e-12 and chances[0] > chances[-1] + 0.1
    assert np.diff(free.predict_dist(next(sweeps())).pdf("bad")).max() > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("target", ["number", "amount", "count"])
@pytest.mark.some_cases(1)
def test_every_quantile_of_a_number_keeps_its_direction(target):
    policy = fitted(target, monotone={"income": "down"})
    for rows in sweeps():
        dist = policy.predict_dist(rows)
        for values in (dist.mean(), *(dist.ppf(q) for q in (0.01, 0.5, 0.99))):
            assert np.all(np.diff(values) <= 1e-7 * np.abs(values[1:]))
        assert dist.mean()[0] > dist.mean()[-1]


@pytest.mark.parametrize(("given", "sign"), [("income=up:good", -1), ("income=up", 1)])
def test_the_class_may_be_named(given, sign):
    policy = fitted("risk", monotone=[given], candidates=["monotone-splines"])
    assert np.min(sign * np.diff(policy.predict_dist(next(sweeps())).pdf("bad"))) >= -1e-12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": "income"}, "write COLUMN=up"),
        ({"monotone": "incme=up"}, "incme"),
        ({"monotone": "region=up"}, "category"),
        ({"monotone": "risk=up"}, "not an input"),
        ({"monotone": "income=up:awful"}, "no class"),
        ({"monotone": ["income=up", "income=down"]}, "both directions"),
        ({"monotone": "income=up", "model": "network"}, "'network' is no model"),
        ({"monotone": "income=up", "candidates": [LogisticRegression()]}, "is no model"),
    ],
)
def test_what_cannot_be_promised_is_refused(options, message):
    with pytest.raises(mr.InputError, match=message):
        fitted("risk", **options)


def test_the_line_is_least_squares_within_its_signs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3)) + rng.normal(size=(3000, 1))
    y = X @ [1, -0.5, 2] + rng.normal(size=3000)
    slopes = optimize.nnls(X - X.mean(axis=0), y - y.mean())[0]
    model = MonotoneRegressor(monotone=[1, 1, 1], n_knots=0).fit(X, y)
    found = model.predict(np.eye(3)) - model.predict(np.zeros((1, 3)))
    np.testing.assert_allclose(found, slopes, atol=0.02)
