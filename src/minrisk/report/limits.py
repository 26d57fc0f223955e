"""The charts of a policy's promises and segments."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from minrisk.errors import InputError, no_such
from minrisk.policy import Policy
from minrisk.report.drawing import (
    AMBER,
    BLUE,
    FAINT,
    GREY,
    INK,
    calm,
    key,
    label,
    percent_tick,
    signed,
)

MOST_SEGMENTS = 20


def plot_limit(policy: Policy, ax: Axes | None = None, limit: int = 0) -> Axes:
    """The cost as one promise, by its place, is made tighter or looser; and the point chosen."""
    if not 0 <= limit < len(policy.tradeoffs):
        raise InputError(f"this policy has {len(policy.tradeoffs)} limits to plot, from 0 on")
    curve = policy.tradeoffs[limit]
    sign, kind = signed(policy)
    ax = calm(ax, label(curve.limit.measure, 52), f"{kind} per row")
    (line,) = ax.plot(curve.values, sign * np.array(curve.costs), "-", color=GREY, linewidth=1.8)
    edge = ax.axvline(curve.limit.value, color=AMBER, linestyle=":", linewidth=1.6)
    (point,) = ax.plot(curve.chosen[0], sign * curve.chosen[1], "o", color=BLUE, markersize=7)
    key(ax, [point, edge, line], ["chosen", "the limit", "others"])
    if curve.limit.kind == "share":
        ax.xaxis.set_major_formatter(percent_tick)
    return ax


def plot_segments(policy: Policy, ax: Axes | None = None, action: Any = None) -> Axes:
    """Each segment's cost, or its share of one `action`, with its certified interval."""
    shown = bounded_segments(policy)
    if not shown:
        raise InputError("this policy has no segments to plot")
    if action is not None and action not in shown[0].shares:
        raise no_such("action", action, shown[0].shares)
    each = [segment if action is None else segment.shares[action] for segment in shown]
    sign, kind = signed(policy) if action is None else (1, "")
    ax = calm(ax, f"{kind} per row" if action is None else label(f"share of {action}", 40))
    places = np.arange(len(shown))
    means, *ends = sign * np.array([(own.estimate, own.lower, own.upper) for own in each]).T
    ax.hlines(places, ends[0], ends[1], BLUE, alpha=0.45)
    ax.plot(means, places, "o", color=BLUE, markersize=5, clip_on=False)
    ax.set_yticks(places, [label(segment.name, 20) for segment in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y", color=FAINT)
    ax.set_axisbelow(True)
    if action is not None:
        ax.xaxis.set_major_formatter(percent_tick)
    return ax


def bounded_segments(policy: Policy) -> list[Any]:
    """The largest that have intervals."""
    segments = policy.certificate.segments if policy.certificate else ()
    return [segment for segment in segments if not segment.too_small][:MOST_SEGMENTS]
