"""Deciding rows that lack a random half of their inputs, against a model fitted without those.

    python benchmarks/missing.py FOLDER

Each of five runs fits on 70% of at most 12,000 rows, and blanks other columns in the rest. A miss
of the rarer class costs 5, and a false alarm 1. The exit status is 1 if the mean expected loss is
over 10% off the real cost, or that cost is over 5% above the other model's.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import polars as pl

import minrisk as mr


def run(table, seed):
    table, target = table.sample(fraction=1, shuffle=True, seed=seed)[:12_000], table.columns[-1]
    common, rare = table[target].value_counts(sort=True)[target]
    costs = mr.CostMatrix({"pass": {rare: 5, common: 0}, "flag": {rare: 0, common: 1}})
    fitted, new = table[: int(0.7 * len(table))], table[int(0.7 * len(table)) :]
    gone = np.random.default_rng(seed).permutation(table.columns[:-1])[: table.width // 2].tolist()
    blanked = new.with_columns(pl.lit(None).alias(name) for name in gone)
    ours = mr.fit(fitted, target, costs, holdout=0).decide(blanked)
    theirs = mr.fit(fitted, target, costs, holdout=0, ignore=gone).decide(new)
    real = (costs(d["decision"].to_numpy(), new[target].to_numpy()).mean() for d in (ours, theirs))
    return ours["expected_loss"].mean(), *real


def main(folder):
    logging.getLogger("minrisk").setLevel(logging.ERROR)
    failed = False
    print(f"{'table':14} {'expected':>8} {'real':>6} {'without':>8}")
    for name in "german_credit", "adult":
        table = pl.read_csv(Path(folder) / f"{name}.csv")
        expected, real, without = np.mean([run(table, seed) for seed in range(5)], axis=0)
        print(f"{name:14} {expected:8.3f} {real:6.3f} {without:8.3f}", flush=True)
        failed |= abs(expected / real - 1) > 0.1 or real > 1.05 * without
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
