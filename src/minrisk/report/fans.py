"""The plots of a forecast."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from minrisk.arrays import Array
from minrisk.errors import InputError, no_such
from minrisk.forecasting import Forecast
from minrisk.report.drawing import AMBER, BLUE, GREY, INK, PALETTE, calm, key, label

_MOST_DOTS = 40
# For ticks that are years, months, days, hours, minutes and seconds apart.
_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S"]
_ZEROS = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
_OFFSETS = ["", "", "%Y", "%Y", "%d %b %Y", "%d %b %Y %H:%M"]


def plot_fan(forecast: Forecast, series: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a series' recent values, its 50% and 90% intervals ahead, and its decisions.

    The series is named as in the backtest, and by default is the largest. Under `cover`, the past
    is summed over windows of that length.
    """
    history, cover = forecast.history, forecast.cover or 1
    decided = [history.labels[k] for k in np.unique(history.ahead["series"])]
    if (series := largest(forecast)[0] if series is None else str(series)) not in decided:
        raise no_such("forecast for the series", series, decided)
    place = history.labels.index(series)
    ahead = {name: v[history.ahead["series"] == place] for name, v in history.ahead.items()}
    origin, steps = int(ahead["origin"][0]), forecast.horizon // cover
    shown = min(max(4 * steps, 3 * min(forecast.seasons, default=1) // cover, 24), origin // cover)
    start = origin - shown * cover
    past = history.y[place, start:origin].reshape(-1, cover).sum(axis=1)
    times: Array = history.times.astype("datetime64[s]") if history.dated else history.times
    ax, x = (
        calm(ax, "", label(forecast.target + f", per {cover} steps" * (cover > 1), 36)),
        times[ahead["time"]],
    )
    marker = "o" if shown + steps <= _MOST_DOTS else ""
    actual = ax.plot(
        times[start:origin:cover], past, color=INK, linewidth=1.1, marker=marker, markersize=2.5
    )
    for low, high, alpha in (("q05", "q95", 0.18), ("q25", "q75", 0.3)):
        if len(x) > 1:
            band: Any = ax.fill_between(
                x, ahead[low], ahead[high], color=BLUE, alpha=alpha, linewidth=0
            )
        else:
            band = ax.vlines(x, ahead[low], ahead[high], color=BLUE, alpha=alpha + 0.1, linewidth=7)
    ax.plot(x, ahead["q50"], color=BLUE, linewidth=1.3, marker="_" if len(x) == 1 else "")
    handles, names = [*actual, band], ["actual", "forecast"]
    if ahead["decision"].dtype.kind == "f":
        size = 4 if steps <= _MOST_DOTS / 2 else 2
        handles += ax.plot(x, ahead["decision"], "o", color=AMBER, markersize=size)
        names.append("decision")
    if history.dated:
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
        ax.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, None, _TICKS, _OFFSETS, _ZEROS)
        )
    key(ax, handles, names)
    return ax


def plot_steps(forecast: Forecast, ax: Axes | None = None) -> Axes:
    """Draw the backtest's mean cost at each step ahead, beside its rivals'."""
    if forecast.backtest is None:
        raise InputError("this forecast has no backtest to plot")
    table, ax = forecast.backtest.by_step, calm(ax, "steps ahead", "mean cost")
    kinds = {
        "cost": ("decisions", BLUE),
        "naive_cost": ("naive", GREY),
        "baseline_cost": ("baseline", PALETTE[2]),
    }
    drawn, marker = (
        [kind for kind in kinds if kind in table.columns],
        "o" * (len(table) <= _MOST_DOTS),
    )
    lines = [
        ax.plot(table["step"], table[kind], color=kinds[kind][1], marker=marker, markersize=4)[0]
        for kind in drawn
    ]
    ax.set_ylim(min(0, ax.get_ylim()[0]), ax.get_ylim()[1] + 0.05 * abs(ax.get_ylim()[1]))
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    key(ax, lines, [kinds[kind][0] for kind in drawn])
    return ax


def largest(forecast: Forecast) -> list[str]:
    """Return the decided series, from the one with the largest forecasts."""
    ahead = forecast.history.ahead
    own, codes = np.unique(ahead["series"], return_inverse=True)
    order = np.argsort(-np.bincount(codes, np.abs(ahead["mean"])), kind="stable")
    return [forecast.history.labels[k] for k in own[order]]


def worst(forecast: Forecast) -> list[str]:
    """Return the decided series, from the one that gained least on seasonal naive."""
    if forecast.backtest is None:
        return []
    table, decided = forecast.backtest.by_series, set(largest(forecast))
    cost, naive = table["cost"].to_numpy(), table["naive_cost"].to_numpy()
    total = np.abs(cost) + np.abs(naive)
    order = np.argsort(
        np.where(total, (naive - cost) / np.where(total, total, 1), 1), kind="stable"
    )
    return [name for name in table["series"].gather(order) if name in decided]
