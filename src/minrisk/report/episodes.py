"""Learning curves of runs in an environment. `plot_regret` draws their regret."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from minrisk.errors import InputError, listing
from minrisk.report.drawing import MUTED, PALETTE, calm, key, label, mean_line
from minrisk.sequential.mdp import Model, Run, plan

Runs = Run | Mapping[str, Run | Sequence[Run]]
_STRETCHES = 25


def plot_returns(runs: Runs, ax: Axes | None = None) -> Axes:
    """What was earned while learning, exploration included.

    That is the mean total of an episode, terminated or truncated; or the reward per step, if that
    was the aim or too few episodes finished. Several runs under a name give a mean ± 1 s.e.
    """
    groups = list(_groups(runs))
    by_step = any(
        run.policy.discount == "average" or len(run.episodes()[0]) < _STRETCHES
        for _, group, _ in groups
        for run in group
    )
    ax = calm(ax, "steps", "reward per step" if by_step else "total reward of an episode")
    for name, group, colour in groups:
        steps = len(group[0].rewards)
        edges = np.linspace(0, steps, min(_STRETCHES, steps) + 1)
        middles, curves = (edges[1:] + edges[:-1]) / 2, []
        for run in group:
            ends, totals = (np.arange(steps) + 1, run.rewards) if by_step else run.episodes()
            stretch = np.searchsorted(edges, ends) - 1
            counts, sums = np.bincount(stretch), np.bincount(stretch, totals)
            filled = np.flatnonzero(counts)
            curves.append(np.interp(middles, middles[filled], sums[filled] / counts[filled]))
        mean_line(ax, middles, np.array(curves), name, colour)
    key(ax, *ax.get_legend_handles_labels())
    return ax


def plot_values(runs: Runs, model: Model, ax: Axes | None = None) -> Axes:
    """The exact value of the policy learned so far, under the best possible in `model`."""
    groups = list(_groups(runs))
    aims = {run.policy.discount for _, group, _ in groups for run in group}
    if len(aims) > 1:
        raise InputError(f"values under different discounts don't compare: {listing(aims)}")
    [discount] = aims
    worth = "average reward" if discount == "average" else "value"
    ax = calm(ax, "steps", f"{worth} of the policy so far")
    for name, group, colour in groups:
        curves = np.array([run.values(model) for run in group])
        mean_line(ax, np.array(list(group[0].checkpoints)), curves, name, colour)
    best = plan(model, discount).value or 0.0
    ax.axhline(best, color=MUTED, linestyle="--", linewidth=1, label="best possible")
    key(ax, *ax.get_legend_handles_labels())
    return ax


def _groups(runs: Runs) -> Iterator[tuple[str, list[Run], str]]:
    named = {runs.method: runs} if isinstance(runs, Run) else runs
    if not (isinstance(named, Mapping) and named):
        raise InputError("give a run, or a dict from names to runs")
    for (name, some), colour in zip(named.items(), cycle(PALETTE)):
        group = [some] if isinstance(some, Run) else list(some)
        if len({len(run.rewards) for run in group}) != 1:
            raise InputError(f"{listing([name])} needs one or more runs, of equal steps")
        yield label(name, 24, 1), group, colour
