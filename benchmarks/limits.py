"""Decisions under limits: their speed on a batch, and their cost beside MAPIE's risk control.

    python benchmarks/limits.py FOLDER [speed | peer]

FOLDER holds the public tables as CSV files. The peer needs the `bench` extra.
"""

import logging
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import minrisk as mr

LENDER = {
    "approve": {"good": 0, "bad": "0.6*amount"},
    "decline": {"good": "0.1*amount", "bad": 0},
    "review": {"good": 50, "bad": 50},
}
# Each table's target, its costly class, the number of splits, the cost of a miss, and two promises:
# the share of that class which is passed, and its share among the rows that are passed.
TABLES = {
    "german_credit": ("risk", "bad", 30, 2, 0.15, 0.2),
    "adult": ("income", ">50K", 6, 2, 0.1, 0.05),
}


def speed():
    rng = np.random.default_rng(0)
    score, amount = rng.normal(size=10**6), rng.lognormal(7, 0.8, 10**6).round()
    risk = np.where(rng.random(10**6) < expit(-1 - 2 * score), "bad", "good")
    table = pl.DataFrame({"score": score, "amount": amount, "risk": risk})
    policy = mr.fit(table[:5000], "risk", LENDER, candidates=["logistic"])
    mixed = [
        "count(decision=review) <= 5000",
        "total(amount | decision=approve) <= 4e7",
        "share(decision=decline) <= 0.55",
    ]
    for rows, limits in (10**6, ["count(decision=review) <= 20000"]), (10**5, mixed):
        plain, limited = [], []
        for _ in range(3):
            start = time.perf_counter()
            policy.decide(table[:rows])
            plain.append(time.perf_counter() - start)
            found = policy.allocate(table[:rows], limits)
            limited.append(time.perf_counter() - start - plain[-1])
        print(
            f"{rows:,} rows, {len(limits)} limits: {min(limited):.2f} s, against "
            f"{min(plain):.2f} s with none; {found.gap / found.expected_loss:.1e} of gap;",
            f"{sum(use.worth > 0 for use in found.limits)} bind",
        )


def mapie_threshold(chance, bad, risk, level, method, miss):
    """The cheapest of the thresholds that MAPIE certifies, above which a row is stopped."""
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda p: np.column_stack([1 - p[:, 0], p[:, 0]]),
        risk,
        level,
        confidence_level=0.95,
        best_predict_param_choice="fpr",
        fwer_method=method,
    )
    try:
        valid = controller.calibrate(chance[:, None], bad.astype(int)).valid_predict_params
    except ValueError:  # a fixed sequence needs a risk that is monotone on the sample
        return None
    return min(valid, key=lambda t: cost(chance >= t, bad, miss), default=None)


def cost(stopped, bad, miss):
    return float(np.mean(np.where(stopped, ~bad, miss * bad)))


def peer(folder):
    """Both get the same model and the same held-back rows. With no answer, every row is stopped."""
    methods = "bonferroni_holm", "fixed_sequence"
    for name, (target, costly, splits, miss, *values) in TABLES.items():
        table = pl.read_csv(folder / f"{name}.csv")
        table = table.with_columns(bad=pl.col(target) == costly).drop(target)
        costs = {"pass": {False: 0, True: miss}, "stop": {False: 1, True: 0}}
        promises = {
            f"share(decision=pass | bad=true) <= {values[0]}": "recall",
            f"share(bad=true | decision=pass) <= {values[1]}": "negative_predictive_value",
        }
        found = {limit: [] for limit in promises}
        for seed in range(splits):
            rows = table.sample(fraction=1, shuffle=True, seed=seed)
            test, rows = rows[: len(rows) // 4], rows[len(rows) // 4 :]
            options = {"holdout": 1 / 3, "independent": True, "seed": seed, "effort": "low"}
            plain = mr.fit(rows, "bad", costs, **options)
            held = rows.filter(~plain.seen.indexes[0].tables[0].used)
            own, new = (plain.decide(each)["p_True"].to_numpy() for each in (held, test))
            for (limit, risk), value in zip(promises.items(), values, strict=True):
                try:
                    decided = mr.fit(rows, "bad", costs, limits=limit, **options).decide(test)
                    stops = [(decided["decision"] == "stop").to_numpy()]
                except mr.NotCertified:
                    stops = [None]
                for method in methods:
                    t = mapie_threshold(own, held["bad"].to_numpy(), risk, 1 - value, method, miss)
                    stops.append(None if t is None else new >= t)
                bad = test["bad"].to_numpy()
                each = [(cost(True if s is None else s, bad, miss), s is not None) for s in stops]
                found[limit].append(each)
        for limit, results in found.items():
            print(name, limit)
            results = np.array(results, float)
            for k, who in enumerate(["minrisk", *methods]):
                gaps = results[:, k, 0] - results[:, 0, 0]
                print(
                    f"  {who:16} cost {results[:, k, 0].mean():.4f}, {gaps.mean():+.4f} ± "
                    f"{gaps.std(ddof=1) / splits**0.5:.4f};",
                    f"certified {results[:, k, 1].mean():.0%}",
                    flush=True,
                )


if __name__ == "__main__":
    logging.getLogger("minrisk").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    if sys.argv[2:] != ["peer"]:
        speed()
    if sys.argv[2:] != ["speed"]:
        peer(Path(sys.argv[1]))
