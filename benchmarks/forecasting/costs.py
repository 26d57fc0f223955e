"""The cost of `forecast` over rolling origins, against the peers' orders on the same rows.

Run `peers.py FOLDER` first, then `python benchmarks/forecasting/costs.py FOLDER [PANEL ...]`. Each
origin is a fresh call with the default options, on a table that ends with its future rows.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from peers import OVER, PANELS, UNDER

import minrisk as mr

RIVALS = ["seasonal naive", "AutoETS", "LightGBM"]


def cost(y: pd.Series, orders: pd.Series) -> float:
    return float(np.maximum(UNDER * (y - orders), OVER * (orders - y)).mean())


def compared(folder: Path, name: str) -> dict[str, float]:
    table, ours = pd.read_parquet(folder / f"{name}.parquet"), []
    for start, last in PANELS[name].cuts(table):
        seen = table[table.time <= last].assign(y=lambda t, start=start: t.y.where(t.time < start))
        loss = mr.UnderOver(under=UNDER, over=OVER)
        result = mr.forecast(seen, "y", loss, time="time", series="series")
        ours.append(result.decisions.assign(origin=start))
    theirs = pd.read_parquet(folder / f"{name}.peers.parquet")
    rows = theirs.merge(pd.concat(ours), on=["series", "origin", "time"], validate="1:1")
    assert len(rows) == len(theirs)
    if (table.y % 1 == 0).all():  # the peers too may order only whole units
        rows[RIVALS] = rows[RIVALS].round().clip(lower=0)
    costs = {key: cost(rows.y, rows[key]) for key in ["decision", *RIVALS]}
    ratio = costs["decision"] / min(costs[key] for key in RIVALS)
    return costs | {"ratio": ratio, "coverage": rows.y.between(rows.q05, rows.q95).mean()}


if __name__ == "__main__":
    ratios = []
    for name in sys.argv[2:] or PANELS:
        found = compared(Path(sys.argv[1]), name)
        ratios.append(found["ratio"])
        print(name, *(f"{key}: {value:.4g}" for key, value in found.items()), sep="  ", flush=True)
    print(f"geometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.3f}")
