"""Regret curves."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from minrisk.report.drawing import PALETTE, calm, key, label, mean_line


def plot_regret(curves: Mapping[str, ArrayLike], ax: Axes | None = None, x: str = "plays") -> Axes:
    """A line for each name. Several runs, one a row, give their mean ± 1 standard error."""
    ax = calm(ax, x, "regret: reward lost so far")
    for (name, curve), colour in zip(curves.items(), cycle(PALETTE)):
        runs = np.atleast_2d(np.asarray(curve, dtype=float))
        steps = np.unique(np.linspace(1, runs.shape[1], 1000).astype(int))
        mean_line(ax, steps, runs[:, steps - 1], label(name, 24, 1), colour)
    ax.margins(x=0)
    if curves:
        key(ax, *ax.get_legend_handles_labels())
    return ax
