"""What the report's plots share: colours, safe labels, and calm axes."""

import unicodedata
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from numpy.typing import ArrayLike

from minrisk.arrays import Array
from minrisk.errors import InputError
from minrisk.words import figure

INK, MUTED, GREY, FAINT = "#1f2a33", "#5b6770", "#a9b4bc", "#e6eaed"
BLUE, AMBER = "#1f6a8c", "#c9822b"
PALETTE = (BLUE, AMBER, "#6fae9b", "#8a6aa8", "#b5524b", GREY)
Z = 1.96  # standard errors each way in a 95% interval

T = TypeVar("T")


def needed(value: T | None, what: str) -> T:
    if value is None:
        raise InputError(f"this policy has no {what} to plot")
    return value


def calm(ax: Axes | None, x: str, y: str = "") -> Axes:
    """The axes, or pyplot's current ones, with these titles and little else."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=MUTED, length=3)
    ax.set_xlabel(x, color=INK)
    ax.set_ylabel(y, color=INK)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(plain := ScalarFormatter())
        plain.set_powerlimits((-4, 6))
    return ax


def percent_tick(share: float, _: Any) -> str:
    return f"{figure(100 * share, 8)}%"


def label(text: object, width: int = 24, lines: int = 2) -> str:
    """A user's text as a label: printable, never read as mathematics, and wrapped to fit.

    Text too long for its lines loses its middle, as names most often differ at their ends.
    """
    plain = "".join(c if c.isprintable() else " " for c in str(text))
    wide = any(unicodedata.east_asian_width(c) in "WF" for c in plain)
    width = width * 3 // 5 if wide else width
    if len(plain) > (room := width * lines):
        plain = plain[: room - room // 3 - 1] + "…" + plain[-(room // 3) :]
    parts: list[str] = []
    while len(plain) > width:
        gap = max(plain.rfind(mark, 0, width) for mark in " _-") + 1
        cut = gap if gap and len(plain) - gap <= width * (lines - len(parts) - 1) else width
        parts, plain = [*parts, plain[:cut].rstrip()], plain[cut:]
    return "\n".join([*parts, plain]).replace("$", r"\$")


def ranked(
    ax: Axes, names: Sequence[str], means: ArrayLike, errors: ArrayLike, marked: Sequence[bool]
) -> None:
    """A named row for each mean, first at the top, with its 95% interval."""
    rows = zip(np.asarray(means), np.asarray(errors), marked, strict=True)
    for place, (mean, error, mark) in enumerate(rows):
        colour = BLUE if mark else GREY
        ax.errorbar(mean, place, xerr=Z * error, fmt="o", color=colour, markersize=5, linewidth=1.6)
    ax.set_yticks(range(len(names)), names, color=INK)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y", color=FAINT)
    ax.set_axisbelow(True)


def against_diagonal(ax: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
    """Points with intervals, and the line on which the two would be equal."""
    ends = [min(np.min(x), np.min(low)), max(np.max(x), np.max(high))]
    ax.plot(ends, ends, color=GREY, linestyle="--", linewidth=1)
    ax.vlines(x, low, high, color=BLUE, alpha=0.45, linewidth=1.6)
    ax.plot(x, y, "o", color=BLUE, markersize=5, clip_on=False)


def mean_line(ax: Axes, steps: Array, curves: Array, name: str, colour: str) -> None:
    """The mean of the curves, one a row, with a band of one standard error if there are several."""
    mean = curves.mean(axis=0)
    ax.plot(steps, mean, color=colour, label=name)
    if len(curves) > 1:
        error = curves.std(axis=0, ddof=1) / np.sqrt(len(curves))
        ax.fill_between(steps, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)


def key(ax: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    """A legend above the axes, where it hides nothing."""
    ax.legend(
        handles,
        names,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3 if max(map(len, names)) <= 10 else 2,
        frameon=False,
        labelcolor=INK,
        borderaxespad=0.2,
        borderpad=0,
        columnspacing=1.2,
        handlelength=1.5,
    )


def signed(policy: Any) -> tuple[int, str]:
    """What to multiply a policy's costs by to show them, and what they are then called."""
    return (-1, "gain") if policy.shows_gains else (1, "cost")
