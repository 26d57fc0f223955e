"""How often the certificate of a whole `fit` is wrong, on simulated tables with a known truth.

    python benchmarks/coverage.py [--tables N] [--full] [EXPERIMENT ...]

Every step of `fit` runs: the search, the split, validation, the stack and the bound. The folder
`simulated` has the experiments. Each uses a few quick candidates; --full tries all, at many times
the cost. The exit status is 1 if a miss rate is above 5% beyond chance, or another figure is off
its target.
"""

import argparse
import logging
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

if __name__ == "coverage":  # Numba asks for that package, and scripts here would find this instead
    raise ImportError("this is a benchmark, and not the coverage package")

import numpy as np
from scipy import stats
from simulated import challengers, designs, logs, money, promises

# Each has its function, its number of tables, and the range that some of its figures must be in.
EXPERIMENTS = designs.EXPERIMENTS | money.EXPERIMENTS | promises.EXPERIMENTS | logs.EXPERIMENTS
EXPERIMENTS |= challengers.EXPERIMENTS


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS))
    parser.add_argument("--tables", type=int)
    parser.add_argument("--full", action="store_true")
    options, failed = parser.parse_args(), False
    os.environ["POLARS_MAX_THREADS"] = "1"
    logging.getLogger("minrisk").setLevel(logging.ERROR)
    print(f"{'experiment':20} {'tables':>6} {'missed':>7}  95% interval")
    with ProcessPoolExecutor() as pool:
        for name in options.experiments:
            run, tables, targets = EXPERIMENTS[name]
            seeds = range(options.tables or tables)
            found = list(pool.map(partial(run, options.full), seeds, chunksize=5))
            test = stats.binomtest(sum(bool(each.pop("missed")) for each in found), len(seeds))
            low, high = test.proportion_ci()
            means = {
                key: np.nanmean([each.get(key, np.nan) for each in found])
                for key in max(found, key=len)
            }
            off = low > 0.05 or any(not a <= means[key] <= b for key, (a, b) in targets.items())
            print(
                f"{name:20} {len(seeds):6} {test.statistic:7.1%}  {low:4.1%} to {high:4.1%} ",
                "; ".join(f"{key} {mean:.3f}" for key, mean in means.items()),
                "MISSED" * off,
                flush=True,
            )
            failed |= off
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
