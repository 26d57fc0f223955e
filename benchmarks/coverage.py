"""How often the certificate of a whole `fit` is wrong, on simulated tables with a known truth.

    python benchmarks/coverage.py [--tables 1000] [--full] [KIND ...]

Every step of `fit` runs: the search, the split, validation, the stack and the bound. It is told
nothing of the groups or copies. Each kind of table is fitted with telling names and again with
x1, x2, ... The candidates are logistic regression, which can memorise a group, and for copies
boosted trees too; --full tries all, at many times the cost.

A miss is a table on which any of the certificate's bounds on the cost is below the true cost. That
is taken from 4,000 new rows, with each one's known chance in place of its outcome. The exit status
is 1 if a miss rate is above 5% beyond chance.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import polars as pl
from scipy import stats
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
    """Whether a bound missed, the margin of the highest, and whether a saving was proven."""
    rng, make = np.random.default_rng(seed), KINDS[kind]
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
    return missed, certificate.upper - cost, certificate.saving.proven


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--full", action="store_true")
    options, failed = parser.parse_args(), False
    os.environ["POLARS_MAX_THREADS"] = "1"
    print(f"{'tables':20} {'missed':>7}  95% interval   margin  saving proven")
    with ProcessPoolExecutor() as pool:
        for kind in options.kinds:
            for renamed in False, True:
                work = partial(run, kind, renamed, options.full)
                seeds = range(renamed * options.tables, (1 + renamed) * options.tables)
                missed, margin, proven = np.transpose(list(pool.map(work, seeds, chunksize=20)))
                test = stats.binomtest(int(missed.sum()), options.tables)
                low, high = test.proportion_ci()
                interval = f"{low:5.1%} to {high:4.1%}"
                print(
                    f"{kind + ', renamed' * renamed:20} {test.statistic:7.1%}  {interval}"
                    f"  {margin.mean():6.3f}  {proven.mean():6.0%}",
                    flush=True,
                )
                failed |= low > 0.05
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
