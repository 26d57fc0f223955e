"""Promises about future rows. A table is missed if any promise, or the cost's bound, is false."""

from functools import partial

import numpy as np
import polars as pl
from scipy import special, stats

import minrisk as mr

FRESH = 50_000  # rows, over which the true rates are taken from the true chances
TWO = {"approve": {"good": 0, "bad": 1}, "decline": {"good": 1, "bad": 0}}
THREE = {
    "approve": {"good": 0, "bad": 5},
    "decline": {"good": 1, "bad": 0},
    "review": {"good": 0.5, "bad": 0.5},
}


def loans(rng, rows, per_group=1, bent=False):
    """30% are bad. With `bent`, the chances are far from those of a logistic model."""
    groups = np.arange(rows) // per_group
    x, z = rng.normal(size=(2, rows))
    own = rng.normal(size=groups[-1] + 1)[groups]
    x = x if per_group == 1 else (x + own) / 2**0.5
    female = rng.random(rows) < 0.4
    logit = -1.37 + 2 * x + bent * (1.5 * np.abs(z) - 1.2 + female * np.sin(3 * x))
    chance = special.expit(logit + (per_group > 1) * rng.normal(size=groups[-1] + 1)[groups])
    table = pl.DataFrame({"x": x, "z": z, "sex": np.where(female, "female", "male")})
    table = table.with_columns(risk=np.where(rng.random(rows) < chance, "bad", "good"))
    return table.with_columns(firm=groups, weight=1 + 2.0 * (z > 0)), chance


def fitted(table, target, loss, limits, full, seed, **options):
    quick = ["logistic"] if target == "risk" else ["bayesian-linear"]
    spare = {"firm", "weight"} & set(table.columns) - set(options.values())
    options = {"independent": "group" not in options, "holdout": 0.25} | options
    try:
        return mr.fit(
            table.drop(spare), target, loss, limits=limits, seed=seed, **options,
            candidates=None if full else quick,
        )  # fmt: skip
    except mr.NotCertified:
        return None


def truth(policy, rng, costs, weighted=False, **kind):
    """Each decision's mask on fresh rows, their chances of being bad, and the mean cost."""
    table, chance = loans(rng, FRESH, **kind)
    decision = policy.decide(table)["decision"]
    taken = {action: (decision == action).to_numpy() for action in costs}
    w = table["weight"].to_numpy() if weighted else np.ones(FRESH)
    cost = sum(taken[a] * (c["bad"] * chance + c["good"] * (1 - chance)) for a, c in costs.items())
    return table, taken, chance, w / w.sum(), cost


def miss_rate(full, seed, rows=8000, saved=False, **options):
    rng, limit = np.random.default_rng(seed), "share(decision=approve | risk=bad) <= 0.1"
    kind = {"per_group": 5} if "group" in options else {}
    table = loans(rng, rows, **kind)[0]
    if saved:
        policy = fitted(table, "risk", TWO, (), full, seed).with_limits(loans(rng, 2500)[0], limit)
    elif not (policy := fitted(table, "risk", TWO, limit, full, seed, **options)):
        return {"missed": False, "certified": 0, "true rate": np.nan}
    _, taken, chance, w, cost = truth(policy, rng, TWO, "weight" in options, **kind)
    rate = np.average(taken["approve"], weights=w * chance)
    missed = rate > 0.1 or w @ cost > policy.certificate.upper
    return {"missed": missed, "certified": 1, "true rate": rate}


def three_promises(full, seed):
    """With a wrong model, and with segments, whose bounds are counted apart."""
    rng = np.random.default_rng(seed)
    limits = [
        "share(decision=review) <= 0.1",
        "share(risk=bad | decision=approve) <= 0.09",
        "share(decision=decline | sex=female) <= 0.6",
    ]
    table = loans(rng, 6000, bent=True)[0]
    if not (policy := fitted(table, "risk", THREE, limits, full, seed, by="sex")):
        return {"missed": False, "certified": 0, "segments missed": 0}
    table, taken, chance, w, cost = truth(policy, rng, THREE, bent=True)
    among = {name: (table["sex"] == name).to_numpy() for name in ("female", "male")}
    rates = taken["review"].mean(), chance[taken["approve"]].mean()
    rates += (taken["decline"][among["female"]].mean(),)
    broken = any(
        rate > own.bound for rate, own in zip(rates, policy.certificate.limits, strict=True)
    )
    outside = [
        not own.lower <= values[among[segment.name]].mean() <= own.upper
        for segment in policy.certificate.segments
        for own, values in [(segment, cost), *((segment.shares[a], taken[a]) for a in THREE)]
    ]
    missed = broken or w @ cost > policy.certificate.upper
    return {"missed": missed, "certified": 1, "segments missed": any(outside)}


def stock_outs(full, seed):
    """The spread grows with an input, which the quick model doesn't know."""
    rng = np.random.default_rng(seed)

    def days(rows):
        x = rng.uniform(size=rows)
        demand = stats.norm(100 + 40 * x, 8 + 12 * x)
        return pl.DataFrame({"x": x, "demand": demand.rvs(random_state=rng)}), demand

    limit, loss = "share(demand > decision) <= 0.05", "under=2,over=1"
    if not (policy := fitted(days(2400)[0], "demand", loss, limit, full, seed)):
        return {"missed": False, "certified": 0, "true rate": np.nan}
    table, demand = days(2000)
    z = (policy.decide(table)["decision"].to_numpy() - demand.mean()) / demand.std()
    rate = stats.norm.sf(z).mean()
    cost = np.mean(demand.std() * (3 * (stats.norm.pdf(z) - z * stats.norm.sf(z)) + z))
    missed = rate > 0.05 or cost > policy.certificate.upper
    return {"missed": missed, "certified": 1, "true rate": rate}


EXPERIMENTS = {
    "miss-rate": (miss_rate, 1000, {"true rate": (0.075, 0.1)}),
    "miss-rate-groups": (partial(miss_rate, group="firm"), 200, {}),
    "miss-rate-weights": (partial(miss_rate, weight="weight"), 200, {}),
    "miss-rate-saved": (partial(miss_rate, rows=2000, saved=True), 200, {}),
    "three-promises": (three_promises, 200, {"segments missed": (0, 0.05)}),
    "stock-outs": (stock_outs, 100, {}),
}
