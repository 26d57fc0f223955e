"""The share of shortages under a promise of 5%, on simulated daily series that drift.

Run `python benchmarks/forecasting/drift.py`. Ten series of each kind run for 730 days, and are
decided a week at a time. Beside the promise stands the plain 95% quantile of the same forecasts.
"""

import numpy as np
import polars as pl

import minrisk as mr

rng, day = np.random.default_rng(0), np.arange(730)
noise = rng.normal(size=(10, len(day)))
KINDS = {
    "steady": 100 + 10 * noise,
    "jumps": 100 + 5 * noise + np.cumsum(80 * (rng.random(noise.shape) < 0.02), axis=1),
    "quickening trend": 20 * np.exp((day / 300) ** 2) + 3 * noise,
    "growing spread": 1000 + noise * np.exp(day / 150),
    "bursts of spread": 1000 + noise * np.where(day % 60 < 45, 2, 80),
    "rare sales, then a rush": rng.poisson(0.1 + 8 * (day % 120 > 100), noise.shape),
}

print("kind                     plain  promised  worst series  slack")
for kind, y in KINDS.items():
    dates = np.tile(np.datetime64("2023-01-01") + day, len(y))
    table = {"item": np.repeat(np.arange(len(y)), len(day)), "date": dates, "demand": y.ravel()}
    options = {"time": "date", "series": "item", "limits": "share(demand > decision) <= 0.05"}
    result = mr.forecast(table, "demand", "absolute", horizon=7, **options)
    rows, promise = result.backtest.rows, result.promise
    each = rows.group_by("series").agg(short=(pl.col("actual") > pl.col("decision")).mean())
    shares = (rows["actual"] > rows["q95"]).mean(), promise.share, each["short"].max()
    print("{:24} {:5.1%} {:9.1%} {:13.1%} {:6.1%}".format(kind, *shares, promise.slack))
