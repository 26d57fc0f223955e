"""Whether a table given as a plain one may be a log, whose actions changed the outcomes."""

from dataclasses import replace

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.labels import TRUTHS, label_array, label_key, matching_positions, positions
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.training.logging_policy import predicted
from minrisk.training.problem import Problem

_FEWEST = 100  # rows with an action
_BY_CHANCE = 0.02  # of the action's variance, up to which the inputs tell nothing of it
_FALSE_ALARMS = 1e-3
_BANDS = 5  # of a numeric outcome


def check_not_a_log(problem: Problem, baseline: str | None, only_baseline: bool = False) -> None:
    """Stop if a column holds the costs' actions, and was random or bears on the outcome."""
    if not problem.loss.is_table:
        return
    table, actions = problem.data.table, tuple(problem.loss.choices)
    # Decisions that name the outcome are guesses. Many a column has numbers or truths by chance.
    guesses = bool(np.all(matching_positions(actions, problem.target.classes) >= 0))
    keys = [label_key(action) for action in actions]
    plain = guesses or all(key in TRUTHS or not any(map(str.isalpha, key)) for key in keys)
    names = [table.find(baseline or problem.target.name)] if plain or only_baseline else table.names
    for name in (name for name in names if name != table.find(problem.target.name)):
        if (taken := _taken(table, name, actions)) is None:
            continue
        random, telling = _signs(problem, name, taken)
        if (random and telling) if guesses else (random or telling):
            sign = f"still predicts {listing([problem.target.name])}, given the other columns"
            raise InputError(
                f"the column {listing([name])} holds the costs' actions, and "
                f"{'looks randomised' if random else sign}. If what was done changed the outcome, "
                f"no saving can be read off this table as it is: give --action {name}, with "
                "--randomised or --propensity. If an action changes only what an outcome costs, "
                "give --no-effect"
            )


def _taken(table: Table, name: str, actions: tuple[object, ...]) -> Ints | None:
    """Each row's action, or -1; None unless the column has two or more of them."""
    some = table.take(slice(None, None, len(table) // 200 + 1)).texts(name)
    if np.sum(matching_positions(np.array(some, object), actions) >= 0) < 2:
        return None
    labels = table.labels(name)
    places = matching_positions(np.array(labels.values, object), actions)
    taken = np.append(places, -1)[labels.codes]
    counts = np.bincount(taken[taken >= 0])
    return taken if counts.sum() >= _FEWEST and np.sum(counts >= 10) >= 2 else None


def _signs(problem: Problem, name: str, taken: Ints) -> tuple[bool, bool]:
    """Whether the inputs fail to predict the action; and whether what they leave of it goes with
    what they leave of the outcome (Shah and Peters, 2020)."""
    rows = np.flatnonzero(taken >= 0)[:20_000]
    own = [f.name for f in problem.encoder.features if problem.data.table.find(f.column) == name]
    encoder, data, units = (
        problem.encoder.without(own),
        problem.data.take(rows),
        problem.units.take(rows),
    )
    problem = replace(
        problem,
        encoder=encoder,
        data=data,
        inputs=Inputs.of(data.table, encoder),
        units=units,
        folds=replace(units, times=None).folds(5, taken[rows], problem.seed),
        time=None,
    )
    y = problem.y
    if not problem.target.has_classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, _BANDS) / _BANDS), y)
    actions, outcomes = (_left(problem, codes) for codes in (taken[rows], y))
    whole = 1 - np.sum((np.bincount(taken[rows]) / len(rows)) ** 2)
    random = np.sum(actions**2) / len(rows) > (1 - _BY_CHANCE) * whole
    if not problem.target.has_classes:  # a rise or fall through the bands is the likeliest sign
        outcomes = np.column_stack([outcomes, outcomes @ np.arange(outcomes.shape[1])])
    # A rule of the inputs is never predicted quite exactly, so only departures from it count.
    if np.sum(actions**2) / len(rows) < 0.15 * whole:
        actions = actions * (departs := np.abs(actions).max(axis=1, keepdims=True) > 0.8)
        if departs.sum() < 10:
            return False, False
    scored = units.take(problem.scored)
    each = [scored.mean_and_error(a * b) for a in actions.T for b in outcomes.T]
    z = max(abs(mean) / error for mean, error in each if error) if any(e for _, e in each) else 0
    return bool(random), bool(z > scipy.stats.norm.isf(_FALSE_ALARMS / (2 * len(each))))


def _left(problem: Problem, codes: Ints) -> Floats:
    """Each value's indicator, less its chance out of fold."""
    values = tuple(np.unique(codes).tolist())
    if len(values) < 2:
        return np.zeros((len(codes), 1))
    chances = predicted(problem, "", label_array(codes), values, "low")[1]
    return np.eye(len(values))[positions(codes, values)][problem.scored] - chances
