"""One row's decision against LightGBM's own one-row prediction, and the time of a whole process.

    python benchmarks/one_row.py FOLDER [TABLE ...]

FOLDER holds the public tables as CSV files.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from decisions import CLASSES, NUMBERS, STOCK, class_loss

import minrisk as mr

PROGRAM = "import json, sys, minrisk; minrisk.load(sys.argv[1]).decide_one(json.loads(sys.argv[2]))"


def microseconds(work, items):
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return 1e6 * np.median(times)


def peer(inputs, y):
    """A default booster, and the rows as the arrays of numbers that are quickest for it."""
    X = inputs.apply(lambda s: s if s.dtype.kind in "if" else s.astype("category").cat.codes)
    kind = lightgbm.LGBMRegressor if y.dtype.kind in "if" else lightgbm.LGBMClassifier
    X = np.ascontiguousarray(X, float)
    return kind(verbose=-1).fit(X, y).booster_, X[:, None]


def measure(folder, name):
    table = pd.read_csv(folder / f"{name}.csv")
    target = CLASSES[name][0] if name in CLASSES else NUMBERS[name]
    loss = class_loss(table, *CLASSES[name]) if name in CLASSES else STOCK
    inputs = table.drop(columns=target)
    rows = json.loads(inputs.head(1000).to_json(orient="records"))
    booster, arrays = peer(inputs, table[target])
    with tempfile.TemporaryDirectory() as place:
        mr.fit(table, target, loss).save(path := Path(place) / "model.minrisk")
        policy, command = mr.load(path), [sys.executable, "-c", PROGRAM, path, json.dumps(rows[0])]
        process = microseconds(lambda _: subprocess.run(command, check=True), range(7)) / 1e6
    # In turns, so that both meet the same load on the machine.
    pairs = [
        (
            microseconds(policy.decide_one, rows[start : start + 50]),
            microseconds(lambda x: booster.predict(x, num_threads=1), arrays[start : start + 50]),
        )
        for start in range(0, len(rows), 50)
    ]
    ours, theirs = np.median(pairs, axis=0)
    print(
        f"{name}: {len(policy.predictor.members)} members, {ours:.0f} us against {theirs:.0f} us "
        f"({ours / theirs:.1f} times); a whole process {process:.2f} s",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=["german_credit", "adult", "concrete"])
    arguments = parser.parse_args()
    for each in arguments.tables:
        measure(arguments.folder, each)
