"""How near the reasons are to exact Shapley values, and how long they take.

    python benchmarks/reasons.py FOLDER [error | time]

FOLDER holds the public tables as CSV files. An error is a share of the row's greatest exact value.
"""

import logging
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from decisions import CLASSES, NUMBERS, class_loss
from scipy.special import comb

import minrisk as mr

SMALL = {
    "german_credit": "checking_account duration_months credit_history purpose amount savings age",
    "adult": "age education_num marital_status occupation capital_gain capital_loss hours_per_week",
    "penguins": "island bill_length_mm bill_depth_mm flipper_length_mm body_mass_g sex",
    "concrete": "cement slag water superplasticizer fine_aggregate age_days",
}


def fitted(table, name):
    if name in NUMBERS:
        return mr.fit(table, NUMBERS[name], effort="low")
    return mr.fit(table, CLASSES[name][0], class_loss(table, *CLASSES[name]), effort="low")


def enumerated(policy, decided, background):
    """Each decided row's Shapley values, from every mix of it with every background row."""
    names, found = background.columns, []
    mixes = np.array(list(product([False, True], repeat=len(names))))
    others = mixes.sum(axis=1, keepdims=True) - mixes
    weights = np.where(mixes, 1, -1) / (len(names) * comb(len(names) - 1, others))
    for row in decided.iter_slices(1):
        every = (
            background.with_columns(pl.lit(row[n]).first() for n in np.array(names)[m])
            for m in mixes
        )
        dist = policy.predict_dist(pl.concat(every))
        theirs, ours = (policy.loss.expected(row[k][0], dist) for k in ("next_best", "decision"))
        found.append((theirs - ours).reshape(len(mixes), -1).mean(axis=1) @ weights)
    return np.array(found)


def error(policy, rows, reference, background):
    exact = enumerated(policy, policy.decide(rows, reasons=1, background=background), reference)
    found = policy.explain(rows, background=background)
    found = found.select(
        found.get_column(n, default=pl.lit(0.0).alias(n)) for n in reference.columns
    )
    misses = np.abs(found.to_numpy() - exact) / np.abs(exact).max(axis=1, keepdims=True)
    same = np.mean(found.to_numpy().argmax(axis=1) == exact.argmax(axis=1))
    return f"mean {misses.mean():.1%}, greatest {misses.max():.0%}, same first reason {same:.0%}"


def errors(folder):
    for name, columns in SMALL.items():
        target = NUMBERS.get(name) or CLASSES[name][0]
        table = pl.read_csv(folder / f"{name}.csv", null_values="NA").drop_nulls()
        table = table.select(*columns.split(), target).sample(
            min(len(table), 5000), shuffle=True, seed=0
        )
        policy, inputs = fitted(table, name), table.drop(target)
        rows, few, many = inputs.head(20), inputs.tail(16), inputs.tail(300)
        print(name, "on 16 given rows:", error(policy, rows, few, few))
        print(name, "against 300 real rows:", error(policy, rows, many, None), flush=True)


def seconds(folder):
    table = pl.read_csv(folder / "adult.csv")
    policy = mr.fit(table, "income", class_loss(table, *CLASSES["adult"]))
    start = time.perf_counter()
    policy.decide(table.head(10_000), reasons=4)
    print(f"10,000 rows of adult: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    logging.disable()
    for part in sys.argv[2:] or ["error", "time"]:
        {"error": errors, "time": seconds}[part](Path(sys.argv[1]))
