"""Negative log-likelihood on the 20 standard splits of two regression tables.

    python benchmarks/splits.py FOLDER [TABLE ...]

The splits are those of Hernández-Lobato and Adams (2015). The published figures are for NGBoost
(Duan and others, 2020) and Monte Carlo dropout (Gal and Ghahramani, 2016, as later tuned by Gal).
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

import minrisk as mr

TABLES = {
    "concrete": ("strength", {"NGBoost": 3.04, "dropout": 2.93}),
    "energy": ("heating_load", {"NGBoost": 0.60, "dropout": 1.21}),
}


def scores(table, target):
    random = np.random.RandomState(1)
    for _ in range(20):
        train, test = np.split(random.permutation(len(table)), [round(0.9 * len(table))])
        dist = mr.fit(table[train], target, holdout=0).predict_dist(table[test])
        truth = table[test][target].to_numpy()
        yield -dist.logpdf(truth).mean(), np.sqrt(np.mean((dist.mean() - truth) ** 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    arguments = parser.parse_args()
    for name in arguments.tables:
        target, published = TABLES[name]
        table = pl.read_csv(arguments.folder / f"{name}.csv", infer_schema_length=None)
        nll, rmse = np.transpose(list(scores(table, target)))
        print(
            f"{name}: negative log-likelihood {nll.mean():.3f} ± {stats.sem(nll):.3f}, "
            f"RMSE {rmse.mean():.3f}; published {published}",
            flush=True,
        )


if __name__ == "__main__":
    main()
