"""The default fit on a long simulated table of 20 inputs, against one early-stopped LightGBM fit.

    python benchmarks/million.py FOLDER [--rows 1000000] [--no-peer] [TARGET ...]

A TARGET is number, classes, linear-number or linear-classes. Each fit is a process of its own that
reads a Parquet file. The error is the mean squared error, or the log loss, on 200,000 further rows.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

TARGETS = "number", "classes", "linear-number", "linear-classes"


def simulated(target, rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(20, rows))
    signal = np.linspace(0.6, -0.3, 20) @ x
    if not target.startswith("linear"):
        signal = signal / 2 + x[0] * x[1] + np.sin(2 * x[2]) * x[3] + (x[4] > 0.5) * np.abs(x[5])
        signal += (x[6] > 0) * (x[7] > 0) * x[8]
    noise = rng.normal(size=rows) if target.endswith("number") else rng.logistic(size=rows)
    y = signal + noise if target.endswith("number") else (signal + noise > 0).astype(int)
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y})


def write(path, target, rows):
    def blocks(*_):
        for start in range(0, rows, 250_000):
            yield simulated(target, min(250_000, rows - start), start + 1)

    register_io_source(blocks, schema=simulated(target, 1, 0).schema).sink_parquet(path)


def lightgbm(path, classes):
    import lightgbm

    table = pl.read_parquet(path)
    X, y, cut = table.drop("y").to_numpy(), table["y"].to_numpy(), len(table) // 10
    fitted = lightgbm.train(
        {"objective": "binary" if classes else "regression", "verbose": -1},
        lightgbm.Dataset(X[cut:], y[cut:]),
        5000,
        [lightgbm.Dataset(X[:cut], y[:cut])],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
    return lambda new: fitted.predict(new.to_numpy())


def minrisk(path, classes):
    import minrisk as mr

    policy = mr.fit(path, "y")
    return lambda new: (
        policy.predict_dist(new).pdf(1) if classes else policy.predict_dist(new).mean()
    )


def measure(fit, path, target):
    """Seconds, peak gigabytes, and the error."""
    start, classes = time.perf_counter(), target.endswith("classes")
    predict = fit(path, classes)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    new = simulated(target, 200_000, 0)
    found, y = predict(new.drop("y")), new["y"].to_numpy()
    errors = -np.log(np.where(y, found, 1 - found)) if classes else (y - found) ** 2
    return seconds, peak / 1e6, errors.mean()


def apart(*work):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(*work).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    for target in given.targets:
        with tempfile.TemporaryDirectory(dir=given.folder) as folder:
            apart(write, path := Path(folder, "data.parquet"), target, given.rows)
            found = []
            for fit in (minrisk,) if given.no_peer else (lightgbm, minrisk):
                found.append(apart(measure, fit, path, target))
                figures = "{:6.1f} s  {:.2f} GB  error {:.4f}".format(*found[-1])
                print(f"{target:15} {fit.__name__:9} {figures}", flush=True)
            if not given.no_peer:
                seconds, _, error = np.divide(found[1], found[0])
                print(f"{'':15} {seconds:.2f} times as long, for {error:.4f} of the error")


if __name__ == "__main__":
    main()
