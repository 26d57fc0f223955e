"""Logs in which an action changes the outcome, and the coverage of their certificates."""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit

import minrisk as mr

PRICE = 0.2  # of treating a row, where the noise has a standard deviation of 1
COSTS = {"none": "-y", "treat": f"{PRICE} - y"}
SHAPES = {
    "line": lambda x: (x[:, 0] + 0.6 * x[:, 3] - 0.4 * x[:, 5]) / 1.23,
    "step": lambda x: ((x[:, 0] > 0.3) & (x[:, 3] > -0.7)) * 2.2 - 0.64,
    "wave": lambda x: (np.sin(1.5 * x[:, 3]) + 0.5 * x[:, 0] * x[:, 4]) / 0.86,
}
STRENGTHS = {"none": 0.0, "weak": 0.15, "strong": 0.7}  # the effects' standard deviation


def log(rng, rows, shape, strength, equal):
    """A table with each row's action and its chance; and each row's true gain from treating."""
    x = rng.normal(size=(rows, 8))
    usual = x[:, 0] + 0.5 * x[:, 1] ** 2 + np.sin(2 * x[:, 2])
    effect = PRICE + 0.06 + STRENGTHS[strength] * SHAPES[shape](x)
    chance = np.full(rows, 0.5) if equal else 0.1 + 0.8 * expit(1.5 * x[:, 0] - x[:, 1])
    treated = rng.random(rows) < chance
    table = pl.DataFrame(x, [f"x{k}" for k in range(8)]).with_columns(
        action=np.where(treated, "treat", "none"),
        p=np.where(treated, chance, 1 - chance),
        y=usual + treated * effect + rng.normal(size=rows),
    )
    return table, effect - PRICE


def offers(rng, rows):
    """Three actions, a yes-or-no outcome that no line fits, and each row's chances of both."""
    x, z = rng.normal(size=(2, rows))
    usual = -1 + 2 * (np.abs(x) > 0.8) + z * x
    stays = expit(usual[:, None] + np.column_stack([0 * x, 0.6 + z, 1.5 * np.sin(2 * x)]))
    chances = np.exp(np.column_stack([0 * x, np.abs(x).clip(max=1.5), z.clip(-1, 1)]))
    return pl.DataFrame({"x": x, "z": z}), stays, chances / chances.sum(axis=1, keepdims=True)


OFFERS = {"none": 0.0, "email": 0.05, "call": 0.1}


def coverage(chances, model, full, seed):
    """`constant` is a model of the outcome that knows nothing, and `logistic` a wrong one."""
    rng, prices = np.random.default_rng(seed), np.array(list(OFFERS.values()))

    def logged(rows):
        table, stays, p = offers(rng, rows)
        return table, stays, p if chances == "by-row" else np.tile([0.5, 0.3, 0.2], (rows, 1))

    table, stays, p = logged(n := 1600)
    taken = (rng.random(n)[:, None] > p.cumsum(axis=1)).sum(axis=1)
    table = table.with_columns(
        offer=np.array(list(OFFERS))[taken], stays=1 * (rng.random(n) < stays[range(n), taken])
    )
    told = {"randomised": True}
    if chances == "by-row":
        table, told = table.with_columns(p=p[range(n), taken]), {"propensity": "p"}
    costs = {offer: f"{price} - stays" for offer, price in OFFERS.items()}
    options = {"candidates": None if full else [model], "effort": "low", "independent": True}
    try:
        policy = mr.fit(table, "stays", costs, action="offer", seed=seed, **told, **options)
    except mr.InputError:
        return {"missed": False, "refused": 1}
    table, stays, p = logged(10_000)
    each, decision = prices - stays, policy.decide(table)["decision"]
    own = each[range(len(each)), decision.replace_strict(list(OFFERS), range(3))].mean()
    rivals = dict(zip(OFFERS, each.mean(axis=0), strict=True)) | {None: np.mean((each * p).sum(1))}
    certificate = policy.certificate
    found = {
        f"over {s.action or 'log'} missed": s.lower > rivals[s.action] - own
        for s in certificate.savings
    }
    return {
        "missed": own > certificate.upper,
        "refused": 0,
        **found,
        "proven": certificate.saving.proven,
    }


_MISSES = {f"over {rival} missed": (0, 0.075) for rival in ("log", *OFFERS)}
EXPERIMENTS = {
    f"log-{chances}-{model}": (partial(coverage, chances, model), 250, _MISSES)
    for chances in ("equal", "by-row")
    for model in ("logistic", "constant")
}
