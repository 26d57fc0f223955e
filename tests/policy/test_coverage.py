"""The whole of `fit`, on simulated tables whose true cost is known.

A bound at 50% confidence is barely above its estimate, so it misses up to half the time, and any
bias soon shows as more. The count of misses must be one that a true rate of a half gives at least
once in a thousand tries. The last test shows that this can fail.
"""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import minrisk as mr

pytestmark = pytest.mark.slow

RUNS, CONFIDENCE = 40, 0.5


def holds(misses):
    return stats.binomtest(int(sum(misses)), len(misses), 1 - CONFIDENCE, "greater").pvalue > 1e-3


def true_cost(policy, new, chance):
    approve = (policy.decide(new)["decision"] == "approve").to_numpy()
    return np.mean(np.where(approve, 5 * chance, 1 - chance))


@pytest.mark.parametrize("order", ["random", "by label"])
@pytest.mark.long
def test_the_bound_and_the_saving_hold_and_are_not_vacuous(loans, costs, quick, order):
    new, chance = loans(20000, 999, truth=True)
    new = new.with_row_index("n")
    over, overstated, margins = [], [], []
    for seed in range(RUNS):
        table = loans(300, seed)
        table = (table.sort("risk") if order == "by label" else table).with_row_index("n")
        policy = quick(table, "risk", costs, confidence=CONFIDENCE, seed=seed)
        cost, certificate = true_cost(policy, new, chance), policy.certificate
        over.append(cost > certificate.upper)
        overstated.append(np.mean(1 - chance) - cost < certificate.saving.lower)
        margins.append(certificate.upper - cost)
    assert holds(over)
    assert holds(overstated)
    assert np.mean(margins) < 0.2


@pytest.mark.long
def test_pure_noise_proves_nothing_whatever_the_models_memorise():
    claims, savings = [], []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        table = pl.DataFrame(rng.normal(size=(120, 10))).with_columns(y=rng.integers(0, 2, 120))
        table = table.sort("y").with_row_index("n")
        certificate = mr.fit(table, "y", confidence=CONFIDENCE, seed=seed, effort="low").certificate
        claims.append(certificate.upper < 0.5)
        savings.append(certificate.saving.proven)
    assert holds(claims)
    assert holds(savings)


@pytest.mark.long
def test_a_capped_bound_holds_under_heavy_tails(quick):
    def make(n, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=n)
        return pl.DataFrame({"x": x, "y": x + rng.standard_t(2.5, n)})

    new, over = make(20000, 999), []
    for seed in range(RUNS):
        policy = quick(make(300, seed), "y", confidence=CONFIDENCE, seed=seed)
        losses = (policy.predict_dist(new).mean() - new["y"].to_numpy()) ** 2
        over.append(np.minimum(losses, policy.certificate.cap).mean() > policy.certificate.upper)
    assert holds(over)


@pytest.mark.long
def test_the_bound_per_row_holds_when_large_groups_cost_more(quick):
    def make(groups, seed):
        rng = np.random.default_rng(seed)
        hard = rng.random(groups) < 0.3
        group = np.repeat(np.arange(groups), np.where(hard, 8, 2))
        x = rng.normal(size=groups)[group]
        wrong = (hard & (rng.random(groups) < 0.6))[group]
        y = np.where((x > 0) ^ wrong, "up", "down")
        return pl.DataFrame({"g": group, "x": x, "y": y})

    new, over, gaps = make(5000, 999), [], []
    for seed in range(RUNS):
        policy = quick(make(200, seed), "y", group="g", confidence=CONFIDENCE, seed=seed)
        over.append((policy.decide(new)["decision"] != new["y"]).mean() > policy.certificate.upper)
        gaps.append(policy.certificate.estimate - policy.certificate.groups.estimate)
    assert holds(over)
    assert np.mean(gaps) > 0.05


@pytest.mark.long
def test_the_weighted_bound_holds_when_heavy_rows_cost_more(quick):
    def make(n, seed):
        rng = np.random.default_rng(seed)
        heavy, x = rng.random(n) < 0.1, rng.normal(size=n)
        y = np.where((x > 0) ^ (heavy & (rng.random(n) < 0.5)), "up", "down")
        return pl.DataFrame({"w": np.where(heavy, 10.0, 1.0), "x": x, "y": y})

    new, over = make(20000, 999), []
    for seed in range(RUNS):
        policy = quick(make(400, seed), "y", weight="w", confidence=CONFIDENCE, seed=seed)
        cost = np.average(policy.decide(new)["decision"] != new["y"], weights=new["w"])
        over.append(cost > policy.certificate.upper)
    assert holds(over)


def devices(seed, effects):
    rng = np.random.default_rng(seed)
    device = np.repeat(np.arange(len(effects)), 6)
    x = rng.normal(size=len(device))
    chance = special.expit(x + 3 * effects[device])
    return pl.DataFrame(
        {"x1": device + 1000 * (seed > 998), "x2": x, "y": rng.random(len(x)) < chance}
    )


@pytest.mark.parametrize("searched", [True, False])
@pytest.mark.long
def test_the_bound_holds_on_new_units_just_if_they_are_looked_for(quick, searched):
    new, misses = devices(999, np.random.default_rng(999).normal(size=2000)), []
    for seed in range(RUNS):
        table = devices(seed, np.random.default_rng([seed, 1]).normal(size=60))
        options = {"categorical": "x1", "independent": not searched, "confidence": CONFIDENCE}
        policy = quick(table, "y", seed=seed, **options)
        misses.append(
            (policy.decide(new)["decision"] != new["y"]).mean() > policy.certificate.upper
        )
    assert holds(misses) == searched
