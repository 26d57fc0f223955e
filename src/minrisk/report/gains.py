"""The charts of a policy that was learned from a log."""

import numpy as np
from matplotlib.axes import Axes

from minrisk.policy import Policy
from minrisk.report.drawing import (
    AMBER,
    BLUE,
    GREY,
    Z,
    calm,
    key,
    label,
    needed,
    percent_tick,
    ranked,
)


def plot_gain(policy: Policy, ax: Axes | None = None) -> Axes:
    """The gain per row as more rows get an action, the likeliest to gain first, with a 95% band."""
    found = needed(policy.gains, "gains")
    ax = calm(
        ax,
        label(f"share of rows that don't get '{found.default}'", 44),
        "gain per row of the table",
    )
    reach = Z * found.errors
    ax.fill_between(
        found.shares, found.gains - reach, found.gains + reach, color=BLUE, alpha=0.15, linewidth=0
    )
    ax.axhline(0, color=GREY, linewidth=0.8)
    (blind,) = ax.plot([0, 1], found.gains[[0, -1]], "--", color=GREY, linewidth=1.2)
    (line,) = ax.plot(found.shares, found.gains, color=BLUE, linewidth=1.8)
    (point,) = ax.plot(*found.chosen, "o", color=AMBER, markersize=7, clip_on=False)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(percent_tick)
    key(ax, [line, blind, point], ["best first", "at random", "chosen"])
    return ax


def plot_who_gains(policy: Policy, ax: Axes | None = None) -> Axes:
    """The gain from acting on some kinds of row, by the columns that matter most to that."""
    who = needed(needed(policy.gains, "gains").who or None, "differences in gain")
    ax = calm(ax, "gain per row")
    ax.axvline(0, color=GREY, linewidth=1)
    gains, errors = np.transpose([(own.gain, own.error) for own in who])
    names = [label(f"{own.column}: {own.rows}", 26, 1) for own in who]
    ranked(ax, names, gains, errors, (np.abs(gains) > Z * errors).tolist())
    return ax
