"""Pictures of a diagnosis. Each draws on `ax`, or on pyplot's current axes, and returns it."""

import os
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from minrisk.diagnosis import Diagnosis
from minrisk.diagnosis.curves import Point
from minrisk.report.drawing import AMBER, BLUE, INK, MUTED, calm, key, label
from minrisk.report.pictures import write


def plot_learning_curve(diagnosis: Diagnosis, ax: Axes | None = None) -> Axes:
    """E_in and E_out against the rows fitted to, with the likely gain from twice the table."""
    ax = calm(ax, f"rows that {diagnosis.model} is fitted to", _cost(diagnosis))
    rows = [point.rows for point in diagnosis.by_size]
    ax.set_xscale("log")
    _curves(ax, rows, diagnosis.by_size)
    low, high = diagnosis.gain.low, diagnosis.gain.high
    if low is not None and high is not None:
        rows.append(2 * diagnosis.rows)
        ends = diagnosis.cost - np.array([low, high])
        name = "E_out less the likely gain"
        ax.plot(
            [rows[-1]] * 2, ends, color=INK, linewidth=2.5, marker="_", markersize=8, label=name
        )
    ax.set_xticks(rows, [f"{count:,}" for count in rows])
    ax.xaxis.set_minor_locator(NullLocator())
    key(ax, *ax.get_legend_handles_labels())
    return ax


def plot_complexity(diagnosis: Diagnosis, ax: Axes | None = None) -> Axes:
    """E_in and E_out from a constant to very flexible trees, beside the diagnosed model's E_out."""
    ax = calm(ax, "more flexible to the right", _cost(diagnosis))
    points = diagnosis.by_complexity
    _curves(ax, range(len(points)), points)
    name = f"E_out of {diagnosis.model}"
    ax.axhline(diagnosis.cost, color=MUTED, linestyle="--", linewidth=1, label=name)
    ax.set_xticks(range(len(points)), [point.model.replace(" ", "\n") for point in points])
    key(ax, *ax.get_legend_handles_labels())
    return ax


def save_diagnosis(diagnosis: Diagnosis, path: str | os.PathLike[str]) -> None:
    """Write both plots, side by side."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    plot_learning_curve(diagnosis, figure.add_subplot(1, 2, 1))
    plot_complexity(diagnosis, figure.add_subplot(1, 2, 2))
    write(figure, path)


def _cost(diagnosis: Diagnosis) -> str:
    return f"{label(diagnosis.target, 24, 1)}: cost per row ± 1 s.e."


def _curves(ax: Axes, x: Sequence[int], points: Sequence[Point]) -> None:
    for name, colour, estimates in (
        ("E_out: new rows", BLUE, [point.e_out for point in points]),
        ("E_in: its own rows", AMBER, [point.e_in for point in points]),
    ):
        mean, se = np.array([(each.mean, each.se) for each in estimates]).T
        ax.fill_between(x, mean - se, mean + se, color=colour, alpha=0.15, linewidth=0)
        ax.plot(x, mean, "o-", color=colour, markersize=5, label=name)
