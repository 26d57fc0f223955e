"""The time and memory of `minrisk forecast` on simulated daily sales, from CSV to CSV.

Run `python benchmarks/forecasting/speed.py [SERIES ...]`. Each series has 730 days, a weekly and
a yearly season, a drifting level and promotions that are known a week ahead.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

DAYS, HORIZON = 730, 7


def sales(series: int) -> pl.DataFrame:
    rng, day = np.random.default_rng(0), np.arange(DAYS + HORIZON)
    promotion = rng.random((series, len(day))) < 0.05
    log_rate = rng.normal(0.5, 1.5, (series, 1)) + rng.normal(0, 0.2, (series, 7))[:, day % 7]
    log_rate += 0.3 * np.sin(2 * np.pi * day / 365) + 0.5 * promotion
    log_rate += rng.normal(0, 0.01, promotion.shape).cumsum(axis=1)
    demand = rng.poisson(np.exp(log_rate) * rng.gamma(10, 0.1, promotion.shape))
    columns = {
        "item": np.repeat(np.arange(series), len(day)),
        "date": np.tile(np.datetime64("2023-01-01") + day, series),
        "promotion": promotion.ravel().astype(int),
        "demand": pl.Series(np.where(day < DAYS, demand, np.nan).ravel(), nan_to_null=True),
    }
    return pl.DataFrame(columns).cast({"demand": int})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:  # apart, since a child's peak memory includes its parent's
        sales(int(sys.argv[2])).write_csv(sys.argv[3])
        sys.exit()
    print("series  seconds  CPU seconds  peak GB")
    for count in sys.argv[1:] or ["2500", "5000", "10000"]:
        with tempfile.TemporaryDirectory() as folder:
            data, orders = Path(folder, "sales.csv"), Path(folder, "orders.csv")
            subprocess.run([sys.executable, __file__, "--write", count, data], check=True)
            command = [sys.executable, "-m", "minrisk", "forecast", data, "-o", orders]
            command += ["--target", "demand", "--time", "date", "--series", "item"]
            start = time.perf_counter()
            child = subprocess.Popen(
                [*command, "--loss", "under=4,over=1"], stdout=subprocess.DEVNULL
            )
            _, status, used = os.wait4(child.pid, 0)
            assert status == 0
            seconds, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
            print(
                f"{count:>6} {seconds:8.1f} {cpu:12.1f} {used.ru_maxrss / 2**20:8.2f}", flush=True
            )
