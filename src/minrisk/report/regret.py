"""Regret curves."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from minrisk.report.drawing import PALETTE, calm, key, label


def plot_regret(curves: Mapping[str, ArrayLike], ax: Axes | None = None, x: str = "plays") -> Axes:
    """A line for each name. Several runs, one a row, give their mean ± 1 standard error."""
    ax = calm(ax, x, "regret: reward lost so far")
    for (name, curve), colour in zip(curves.items(), cycle(PALETTE)):
        runs = np.atleast_2d(np.asarray(curve, dtype=float))
        steps = np.unique(np.linspace(1, runs.shape[1], 1000).astype(int))
        runs = runs[:, steps - 1]
        mean = runs.mean(axis=0)
        ax.plot(steps, mean, color=colour, label=label(name, 24, 1))
        if len(runs) > 1:
            error = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
            ax.fill_between(steps, mean - error, mean + error, color=colour, alpha=0.15, lw=0)
    ax.margins(x=0)
    if curves:
        key(ax, *ax.get_legend_handles_labels())
    return ax
