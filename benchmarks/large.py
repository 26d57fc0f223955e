"""Time and peak memory on simulated Parquet files of 20 columns, against Polars on the same files.

    python benchmarks/large.py FOLDER [--rows 2000000 20000000]

FOLDER needs room for about 400 bytes a row. Each figure is of a whole process, imports included,
and is the best of three runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRITE = """
import sys, numpy as np, polars as pl
from polars.io.plugins import register_io_source
rng, rows, names = np.random.default_rng(0), int(sys.argv[2]), [*(f"x{j}" for j in range(19)), "y"]
slopes = rng.normal(size=19)
def blocks(*_):
    for start in range(0, rows, 500_000):
        X = rng.normal(size=(20, min(500_000, rows - start)))
        X[19] += slopes @ X[:19]
        yield pl.DataFrame(dict(zip(names, X)))
register_io_source(blocks, schema=dict.fromkeys(names, pl.Float64)).sink_parquet(sys.argv[1])
"""
SCAN = "import sys, polars as pl; pl.scan_parquet(sys.argv[1]).sum().collect(engine='streaming')"
COPY = "import sys, polars as pl; pl.scan_parquet(sys.argv[1]).sink_parquet(sys.argv[2])"


def run(*arguments):
    """Seconds, and peak resident gigabytes."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def measure(folder, rows):
    data, model, out = (folder / name for name in ("data.parquet", "model", "out.parquet"))
    run("-c", WRITE, data, rows)
    fit = ["fit", data, "--target", "y", "--loss", "squared", "--model", "bayesian-linear"]
    commands = {
        "Polars scan and sum": ["-c", SCAN, data],
        "fit": ["-m", "minrisk", *fit, "-o", model],
        "Polars copy": ["-c", COPY, data, out],
        "decide": ["-m", "minrisk", "decide", model, data, "-o", out],
    }
    found = {name: min(run(*command) for _ in range(3)) for name, command in commands.items()}
    print(f"{rows:,} rows")
    for name, (seconds, peak) in found.items():
        peer = {"fit": "Polars scan and sum", "decide": "Polars copy"}.get(name)
        ratio = f"  {seconds / found[peer][0]:.1f} times Polars" if peer else ""
        print(f"  {name:20} {seconds:6.1f} s  {peak:5.2f} GB{ratio}", flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        small, *_, large = [measure(Path(folder), rows) for rows in arguments.rows] * 2
    for name in ("fit", "decide"):
        print(f"{name}: time grows {large[name][0] / small[name][0]:.1f}-fold")


if __name__ == "__main__":
    main()
