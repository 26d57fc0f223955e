"""A new policy against an old one. A table is missed if the saving's lower bound is too high."""

from functools import partial

import numpy as np
import polars as pl
from scipy import special

import minrisk as mr

FRESH = 30_000  # rows, over which the true saving is taken from the true chances
COSTS = {"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}}


def loans(rng, rows, per_group=1):
    groups = np.arange(rows) // per_group
    x, z = rng.normal(size=(2, rows))
    own = rng.normal(size=(2, groups[-1] + 1))[:, groups] * (per_group > 1)
    chance = special.expit(-1.4 + 1.5 * (x + own[0]) + (z + own[1]))
    risk = np.where(rng.random(rows) < chance, "bad", "good")
    table = {"x": x + own[0], "z": z, "firm": rng.integers(2**40) + groups, "risk": risk}
    return pl.DataFrame(table).drop(["firm"] * (per_group == 1)), chance


def compared(full, seed, rows, old_ignores=(), per_group=1, overlap=False):
    """With `overlap`, the table to compare on also holds all that both learned from."""
    rng = np.random.default_rng(seed)
    options = {"group": "firm"} if per_group > 1 else {"independent": True}
    options |= {"holdout": 0, "base_rate": "as-is"}
    options |= {} if full else {"candidates": ["logistic"], "model": "logistic"}
    tables = [loans(rng, n, per_group)[0] for n in (400, 400, rows)]
    new = mr.fit(tables[0], "risk", COSTS, **options)
    old = mr.fit(tables[1], "risk", COSTS, ignore=old_ignores, **options)
    saving = new.certify(pl.concat(tables) if overlap else tables[2], against=old).saving
    fresh, chance = loans(rng, FRESH, per_group)
    ours, theirs = (
        np.where(policy.decide(fresh)["decision"] == "approve", 5 * chance, 1 - chance).mean()
        for policy in (new, old)
    )
    truth = theirs - ours
    return {
        "missed": saving.lower > truth,
        "true saving": truth,
        "proven": saving.proven,
        "falsely proven": saving.proven and truth <= 0,
    }


_SELDOM = {"falsely proven": (0, 0.05)}
EXPERIMENTS = {
    "against-equal": (partial(compared, rows=2000, overlap=True), 300, _SELDOM),
    "against-groups": (partial(compared, rows=2000, per_group=4), 300, _SELDOM),
    "against-1000": (partial(compared, rows=1000, old_ignores="z"), 300, _SELDOM),
    "against-5000": (partial(compared, rows=5000, old_ignores="z"), 300, {"proven": (0.7, 1)}),
}
