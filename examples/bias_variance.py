"""Draw the exact risk of two estimates of a coin's chance of heads.

python examples/bias_variance.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from minrisk.diagnosis import coin_risk

ESTIMATORS = {
    "maximum likelihood": lambda heads, n: heads / n,
    "Laplace": lambda heads, n: (heads + 1) / (n + 2),
}


def risk_against_p():
    figure, p = Figure(figsize=(10, 3), layout="constrained"), np.linspace(0, 1, 201)
    for axes, n in zip(figure.subplots(1, 4), (2, 4, 10, 100), strict=True):
        for (name, estimator), style in zip(ESTIMATORS.items(), ("-", "--"), strict=True):
            axes.plot(p, coin_risk(estimator, p, n).mean_squared_error, style, label=name)
        axes.set(title=f"n = {n}", xlabel="p", xlim=(0, 1), ylim=(0, None))
    figure.axes[0].set_ylabel("risk (mean squared error)")
    figure.legend(handles=axes.lines, loc="outside upper center", ncols=2, frameon=False)
    return figure


def parts_against_n(p=0.3):
    figure, sizes = Figure(figsize=(10, 3), layout="constrained"), np.arange(1, 41)
    panels = {"bias": "bias", "variance": "variance", "mean_squared_error": "risk"}
    for axes, (part, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for (name, estimator), style in zip(ESTIMATORS.items(), ("-", "--"), strict=True):
            values = [getattr(coin_risk(estimator, p, n), part) for n in sizes]
            axes.plot(sizes, values, style, label=name)
        axes.set(title=f"{title} at p = {p}", xlabel="n")
    figure.legend(handles=axes.lines, loc="outside upper center", ncols=2, frameon=False)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    risk_against_p().savefig(folder / "bias-variance-p.png", dpi=100)
    parts_against_n().savefig(folder / "bias-variance-n.png", dpi=100)
