"""What the pictures of clusters and of coordinates share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from minrisk.arrays import Floats, Ints
from minrisk.report.drawing import BLUE, GREY, INK, PALETTE, calm, label, percent_tick
from minrisk.structure.base import Structure
from minrisk.structure.measured import rows_in_memory
from minrisk.tables import Table, open_table

_COLOURS = (*PALETTE[:5], "#d98cb3", "#7a5c3a", "#5fb8e0", "#9aa52f", "#22303c")
_MARKERS = "o^sDv"
_MOST_POINTS = 5000
MOST_GROUPS = len(_COLOURS)


def colour(group: int) -> str:
    return GREY if group < 0 else _COLOURS[group % MOST_GROUPS]


def _marker(group: int) -> str:
    """Shapes part the groups for those who can't tell the colours, and once colours repeat."""
    return _MARKERS[(group + group // MOST_GROUPS) % len(_MARKERS)]


def rows_to_draw(found: Structure, data: Any) -> tuple[Table, str]:
    """The table or, of a large one, a sample; and the words for a title that say so."""
    parts = open_table(data)
    table = rows_in_memory(parts, found.sampled, 0)
    return table, f" (a sample of {len(table):,} rows)" * (len(table) < len(parts))


def draw_rows(ax: Axes, points: Floats, groups: Ints) -> None:
    """A scatter for two columns or a stacked histogram for one. Group -1 is grey."""
    whole = ~np.isnan(points).any(axis=1)
    points, groups = points[whole], groups[whole]
    present, sizes = np.unique(groups, return_counts=True)
    if points.shape[1] == 1:
        bins = int(np.clip(2 * len(points) ** 0.5, 30, 60))
        parts = [points[groups == group, 0] for group in present]
        ax.hist(parts, bins, stacked=True, color=[colour(group) for group in present])
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        return
    drawn = np.random.default_rng(0).random(len(points)) * len(points) < _MOST_POINTS
    drawn |= np.isin(groups, present[sizes <= 30])
    size, alpha = (16, 0.75) if len(points) < 1500 else (6, 0.5)
    for group in present[np.argsort(-sizes)]:
        x, y = points[drawn & (groups == group)].T
        ax.scatter(x, y, size, colour(group), marker=_marker(group), alpha=alpha, linewidths=0)


def name_groups(ax: Axes, title: str, names: Sequence[str], rest: bool = False) -> None:
    """A legend beside the axes, where it hides no row. `rest` adds group -1."""
    named = dict(enumerate(names)) | ({-1: "other or missing"} if rest else {})
    marks = [Line2D([], [], color=colour(j), marker=_marker(j), ls="") for j in named]
    ax.legend(
        marks,
        [label(name, 16) for name in named.values()],
        title=label(title, 16),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=1 + (len(names) - 1) // 15,
        frameon=False,
        handletextpad=0.1,
        borderaxespad=0,
        alignment="left",
    )


def draw_grid(
    ax: Axes, shades: Floats, texts: Sequence[Sequence[str]], rows: list[str], columns: list[str]
) -> None:
    """A table of texts, blue where its shade nears -1 and red where it nears 1."""
    ax.imshow(shades, cmap="RdBu_r", vmin=-1.25, vmax=1.25, aspect="auto")
    for (i, j), shade in np.ndenumerate(shades):
        ink = "white" if abs(shade) > 0.75 else INK
        ax.text(j, i, texts[i][j], ha="center", va="center", color=ink, fontsize=8)
    ax.set_xticks(range(len(columns)), columns, color=INK)
    ax.set_yticks(range(len(rows)), [label(name, 20) for name in rows], color=INK, fontsize=9)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def draw_weights(ax: Axes, weights: Mapping[int, float], chosen: int, counted: str) -> None:
    calm(ax, counted, "weight")
    colours = [BLUE if k == chosen else GREY for k in weights]
    ax.bar(list(weights), list(weights.values()), color=colours)
    ax.set_ylim(0, 1)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(percent_tick)
    ax.set_title("How many", loc="left")


def panels(widths: list[float]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(sum(widths) + 1.2 * len(widths), 4.8), layout="constrained")
    return figure, list(figure.subplots(1, len(widths), width_ratios=widths))
