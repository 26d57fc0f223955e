"""The report's charts. Each draws a policy on `ax`, or on pyplot's current axes, and returns it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import NullLocator

from minrisk.arrays import Array, Floats
from minrisk.insights import Coverage, Crosstab, Insights, Sensitivity
from minrisk.policy import Policy
from minrisk.report.drawing import (
    AMBER,
    BLUE,
    FAINT,
    GREY,
    INK,
    MUTED,
    PALETTE,
    Z,
    against_diagonal,
    calm,
    key,
    label,
    needed,
    percent_tick,
    ranked,
    signed,
)
from minrisk.words import figure

MOST_BARS = 12
MOST_CELLS = 8  # along a side of the table of actions and outcomes, if each is to hold its count


def _insights(policy: Policy) -> Insights:
    return needed(policy.insights, "results")


def plot_saving(policy: Policy, ax: Axes | None = None) -> Axes:
    """The mean cost of the decisions, of the baseline's, and of the best simple rules."""
    found = needed(_insights(policy).comparison, "fair comparison")
    bars = [("these decisions", *found.own)]
    if found.baseline:
        bars.append((label(f"baseline: {policy.baseline}", 18), *found.baseline))
    if found.rule:
        bars.append((label(f"by {found.rule[0]} alone", 18), *found.rule[1:]))
    for action, mean, error in found.constants:
        name = figure(action) if isinstance(action, float) else action
        bars.append((label(f"always {name}", 18), mean, error))
    names, means, errors = zip(*bars, strict=True)
    sign, kind = signed(policy)
    ax, means = calm(ax, f"mean {kind} per row"), tuple(sign * mean for mean in means)
    colours = [BLUE, *[GREY] * (len(bars) - 1)]
    thin = {"ecolor": INK, "linewidth": 0.9}
    drawn = ax.barh(
        range(len(bars)), means, 0.55, color=colours, xerr=Z * np.array(errors), error_kw=thin
    )
    ax.bar_label(drawn, [figure(mean) for mean in means], padding=5, color=INK)
    ax.set_yticks(range(len(bars)), names)
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.margins(x=0.3)
    if min(means) >= 0:
        ax.set_xlim(left=0)
    ax.set_ylim(len(bars) - 0.4, -0.6)
    return ax


def plot_leaderboard(policy: Policy, ax: Axes | None = None) -> Axes:
    """The best candidates' costs in cross-validation, with the shipped one marked."""
    shipped = policy.leaderboard.shipped
    others = [entry for entry in policy.leaderboard if entry.name != shipped.name]
    entries = sorted([shipped, *others[: MOST_BARS - 1]], key=lambda entry: entry.cv_loss)
    sign, kind = signed(policy)
    ax = calm(ax, f"{kind} per row in cross-validation")
    names, marked = [label(e.name, 26) for e in entries], [e is shipped for e in entries]
    ranked(ax, names, [sign * e.cv_loss for e in entries], [e.cv_se for e in entries], marked)
    return ax


def plot_outcomes(policy: Policy, ax: Axes | None = None) -> Axes:
    """Actions against outcomes: a table for classes, and means in bins for numbers."""
    found = needed(_insights(policy).outcomes, "table of outcomes")
    if isinstance(found, Crosstab):
        return _crosstab(
            found, calm(ax, label(f"what happened: {policy.target.name}", 40), "decision")
        )
    ax = calm(ax, "decision", label(f"actual {policy.target.name}", 32))
    against_diagonal(ax, found.x, found.y, found.y - Z * found.error, found.y + Z * found.error)
    return ax


def _crosstab(table: Crosstab, ax: Axes) -> Axes:
    shades = LinearSegmentedColormap.from_list("shares", ["#f3f6f8", BLUE])
    most, (down, across) = table.shares.max(), table.shares.shape
    small = max(down, across) <= MOST_CELLS
    gaps: dict[str, Any] = {"edgecolors": "white", "linewidth": 2} if small else {}
    ax.pcolormesh(table.shares, cmap=shades, vmin=0, vmax=most, rasterized=not small, **gaps)
    for (i, j), rows in np.ndenumerate(table.rows if small else np.empty((0, 0))):
        share = table.shares[i, j]
        text = f"{rows:,}" + (f"\n{share:.1%}" if rows and max(down, across) <= 4 else "")
        colour = "white" if share > 0.65 * most else INK if rows else GREY
        ax.text(j + 0.5, i + 0.5, text, ha="center", va="center", color=colour)
    outcomes = ["(new class)" if outcome is None else outcome for outcome in table.outcomes]
    upright = across <= 3 or (small and max(len(str(o)) for o in outcomes) <= 30 // across)
    names = [label(o, 33 // across, 3) if upright else label(o, 14, 1) for o in outcomes]
    step, size = -(-across // 30), None if small else 6.5
    turn = 0 if upright else 90
    ax.set_xticks(np.arange(across)[::step] + 0.5, names[::step], rotation=turn, size=size)
    step, names = -(-down // 30), [label(a, 14, 2 if down <= 5 else 1) for a in table.actions]
    ax.set_yticks(np.arange(down)[::step] + 0.5, names[::step], size=size)
    ax.set_ylim(down, 0)
    ax.tick_params(length=0, labelcolor=INK)
    ax.spines[:].set_visible(False)
    return ax


def plot_costs(policy: Policy, ax: Axes | None = None) -> Axes:
    """Realised against expected cost, in bins of expected cost."""
    bins = needed(_insights(policy).costs, "expected costs")
    sign, kind = signed(policy)
    ax = calm(ax, f"{kind} that the model expected", f"{kind} that came about")
    x, y = sign * bins.x, sign * bins.y
    low = np.maximum(y - Z * bins.error, 0 if sign > 0 and y.min() >= 0 else -np.inf)
    against_diagonal(ax, x, y, low, y + Z * bins.error)
    return ax


def plot_calibration(policy: Policy, ax: Axes | None = None) -> Axes:
    """Predicted chances against observed shares: of a class, or of falling below a quantile."""
    found = needed(_insights(policy).calibration, "predicted chances")
    if isinstance(found, Coverage):
        ax = calm(ax, "level of the predicted quantile", "outcomes below it")
        levels = np.linspace(0, 1, 101)
        reach = Z * np.sqrt(levels * (1 - levels) / found.effective_rows)
        ax.fill_between(levels, levels - reach, levels + reach, color=FAINT, linewidth=0)
        ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        ax.plot(found.levels, found.below, "o-", color=BLUE, markersize=3.5, linewidth=1.4)
    else:
        calibrated = _insights(policy).calibrated_class
        name = (
            "the likeliest class"
            if calibrated is None
            else f"{policy.target.name} = '{calibrated}'"
        )
        ax = calm(ax, label(f"predicted chance of {name}", 44), "how often it came about")
        against_diagonal(ax, found.x, found.y, *_wilson(found.y, found.effective_rows))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percent_tick)
    return ax


def _wilson(p: Floats, n: Floats) -> tuple[Floats, Floats]:
    """(p + z²/2n ± z √(p (1 - p)/n + z²/4n²)) / (1 + z²/n)"""
    centre, reach = p + Z**2 / (2 * n), Z * np.sqrt(p * (1 - p) / n + Z**2 / (4 * n**2))
    return (centre - reach) / (1 + Z**2 / n), (centre + reach) / (1 + Z**2 / n)


def plot_importance(policy: Policy, ax: Axes | None = None) -> Axes:
    """The rise in cost, or in log loss, when each of the leading columns is shuffled."""
    found = needed(_insights(policy).importance, "importance of columns")
    rise, error = found.rise[:MOST_BARS], found.error[:MOST_BARS]
    ax = calm(ax, f"rise in {found.measure} per row")
    ax.axvline(0, color=GREY, linewidth=1)
    names = [label(name) for name in found.columns[:MOST_BARS]]
    ranked(ax, names, rise, error, (rise > Z * error).tolist())
    return ax


def plot_decision_shift(policy: Policy, ax: Axes | None = None) -> Axes:
    """How the decisions move as one cost is scaled."""
    found, table = needed(_insights(policy).sensitivity, "other costs"), _insights(policy).outcomes
    if not isinstance(table, Crosstab):
        ax = _scaled(found, ax, "mean decision")
        ax.plot(found.factors, found.decisions[:, 0], "o-", color=BLUE, markersize=4)
        return ax
    ax = _scaled(found, ax, "share of rows")
    shares: Array = found.decisions.T
    names = [label(action, 18) for action in table.actions]
    if len(names) > len(PALETTE):  # those that move most, and the rest as one
        shown = np.argsort(-np.ptp(shares, axis=1), kind="stable")[: len(PALETTE) - 1]
        names = [*(names[a] for a in shown), "the rest"]
        shares = np.vstack([shares[shown], np.delete(shares, shown, axis=0).sum(axis=0)])
    areas = ax.stackplot(found.factors, shares, colors=PALETTE, alpha=0.85, edgecolor="white")
    ax.set(xlim=found.factors[[0, -1]], ylim=(0, 1))
    ax.yaxis.set_major_formatter(percent_tick)
    key(ax, areas, names)
    return ax


def plot_cost_shift(policy: Policy, ax: Axes | None = None) -> Axes:
    """The mean cost as one cost is scaled, on deciding again and on keeping the decisions."""
    found = needed(_insights(policy).sensitivity, "other costs")
    sign, kind = signed(policy)
    ax = _scaled(found, ax, f"mean {kind} per row")
    kept = ax.plot(found.factors, sign * found.kept, "--", color=AMBER, linewidth=1.6)
    again = ax.plot(found.factors, sign * found.cost, "o-", color=BLUE, markersize=3.5)
    key(ax, again + kept, ["deciding again", "same decisions"])
    return ax


def _scaled(found: Sensitivity, ax: Axes | None, y: str) -> Axes:
    what = "cost of a unit short" if found.outcome is None else f"costs when '{found.outcome}'"
    ax = calm(ax, label(f"{what}, multiplied by", 44), y)
    ax.set_xscale("log")
    ax.set_xticks(2.0 ** np.arange(-3, 4), ["1/8", "1/4", "1/2", "1", "2", "4", "8"])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.axvline(1, color=MUTED, linewidth=0.9, linestyle=":", zorder=3)
    return ax
