"""Tables of independent rows, groups, copies and weights, of which `fit` is told only the last.

A miss is a table on which any of the certificate's bounds on the cost is below the true cost. That
is taken from 4,000 new rows, with each one's known chance in place of its outcome. The candidates
are logistic regression, which can memorise a group, and for copies boosted trees too.
"""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit

import minrisk as mr

NEW_ROWS = 4000


def labelled(rng, columns, chance):
    return pl.DataFrame(columns).with_columns(risk=rng.random(len(chance)) < chance), chance


def independent(rng, rows=240):
    score, income = rng.normal(size=(2, rows))
    return labelled(rng, {"score": score, "income": income}, expit(2 * score))


def groups(rng, rows=360, units=None):
    """Devices of six rows, each with an effect and a trait that gives it away."""
    first = 0 if units is not None or rows < NEW_ROWS else 1000
    effects, traits = rng.normal(size=(2, rows // 6)) if units is None else units
    device = np.resize(np.arange(len(effects)), rows - rows % len(effects))
    score = rng.normal(size=len(device))
    columns = {"device": first + device, "score": score, "size": traits[device]}
    return labelled(rng, columns, expit(score + 3 * effects[device]))


def copies(rng, rows=160):
    """Each row is there one to three times, in no order."""
    table, chance = independent(rng, rows)
    rows = rng.permutation(np.repeat(np.arange(rows), rng.integers(1, 4, rows)))
    return table[rows], chance[rows]


def weights(rng, rows=240):
    """The heavy rows are the hard ones."""
    score, heavy = rng.normal(size=rows), rng.random(rows) < 0.2
    columns = {"score": score, "exposure": np.where(heavy, 5.0, 1.0)}
    return labelled(rng, columns, np.where(heavy, 0.5, expit(4 * score)))


KINDS = {kind.__name__: kind for kind in (independent, groups, copies, weights)}


def run(kind, renamed, full, seed):
    rng, make = np.random.default_rng([seed, renamed]), KINDS[kind]
    units = {"units": rng.normal(size=(2, 60))} if kind == "groups" else {}
    table = make(rng, **units)[0]
    names = {n: f"x{k}" if renamed else n for k, n in enumerate(table.columns, 1)}
    policy = mr.fit(
        table.rename(names),
        names["risk"],
        weight=names.get("exposure"),
        candidates=None if full else ["logistic", *["boosted-trees"] * (kind == "copies")],
        effort="low",
        seed=seed,
    )

    def truth(**known):
        new, chance = make(rng, NEW_ROWS, **known)
        said = policy.decide(new.rename(names))["decision"].to_numpy()
        return np.average(
            np.where(said, 1 - chance, chance), weights=new.get_column("exposure", default=None)
        )

    certificate, cost = policy.certificate, truth()
    missed = cost > (certificate.new or certificate).upper
    if units and certificate.known:
        missed |= truth(**units) > certificate.known.upper
    margin, proven = certificate.upper - cost, certificate.saving.proven
    return {"missed": missed, "margin": margin, "saving proven": proven}


EXPERIMENTS = {
    kind + "-renamed" * renamed: (partial(run, kind, renamed), 1000, {})
    for kind in KINDS
    for renamed in (False, True)
}
