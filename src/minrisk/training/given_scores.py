"""Fitting to the scores of a model from elsewhere: what may be read, and in which direction."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.statistics.association import ranks
from minrisk.tables import Column, Schema
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import quantities
from minrisk.training.monotone import Direction
from minrisk.training.problem import Problem
from minrisk.training.score_features import score_encoder
from minrisk.training.screening import leaky_columns
from minrisk.training.train import Training


def _columns(problem: Problem, scores: tuple[str, ...]) -> list[Column]:
    return [column for column in problem.schema.columns if column.name in scores]


def _leanings(problem: Problem, columns: list[Column]) -> Floats:
    """(scores, classes): how each score's rank goes with each class."""
    outcomes, found = problem.target.columns(problem.data.outcomes), []
    for column in columns:
        known = ~np.isnan(values := quantities(problem.data.table, column).values)
        own = np.zeros(len(values))
        if known.sum() > 1:
            own[known] = ranks(values[known, None])[:, 0]
            own[known] -= own[known].mean()
        found.append(own @ outcomes)
    return np.array(found)


def on_scores(problem: Problem, scores: tuple[str, ...]) -> Problem:
    """The problem of a whole table, with the scores as its only inputs."""
    columns, classes, table = _columns(problem, scores), problem.target.classes, problem.data.table
    notes = problem.notes
    if len(columns) == len(classes) > 2:  # the rows say which is whose, so no order can swap them
        places = optimize.linear_sum_assignment(_leanings(problem, columns).T, maximize=True)[1]
        columns = [columns[place] for place in places]
        pairs = (
            f"{listing([a.name])} for {listing([b])}" for a, b in zip(columns, classes, strict=True)
        )
        notes = (*notes, f"the scores are taken as {', '.join(pairs)}")
    encoder = score_encoder(table, columns, len(classes))
    inputs = Inputs.of(table, encoder)
    inputs = replace(inputs, encoded=replace(inputs.encoded, fitting=True))
    return replace(problem.reading(encoder, inputs), schema=Schema(tuple(columns)), notes=notes)


def with_gaps_noticed(training: Training) -> Training:
    """A model that learned what a missing score means keeps to that, and still gives a caution.

    An imputer would take such a row for an ordinary one.
    """
    if (imputer := training.model.imputer) is None or not imputer.gap_shares.any():
        return training
    return replace(training, model=replace(training.model, imputer=None))


def directions(
    problem: Problem, scores: tuple[str, ...], given: tuple[Direction, ...]
) -> tuple[Direction, ...]:
    """Of two classes, the way that each score goes: as `given`, or as the fitting rows show."""
    named, columns = [each.column for each in given], _columns(problem, scores)
    if len(problem.target.classes) != 2:
        return given
    found = []
    for column, leaning in zip(columns, _leanings(problem, columns), strict=True):
        if column.name not in named:
            own = Direction(column.name, True).settled(problem)
            found.append(replace(own, rises=bool(own.sign(problem) * leaning[1] >= 0)))
    return (*given, *found)


def check_directions(given: tuple[Direction, ...], scores: tuple[str, ...]) -> None:
    if others := [each.column for each in given if each.column not in scores]:
        raise InputError(f"--monotone names {listing(others)}, and only the scores are inputs")


def caveats(problem: Problem, scores: tuple[str, ...]) -> Iterator[str]:
    """What would make a certificate of these scores false."""
    yield f"It holds only if the model behind {listing(scores)} never saw any of these rows."
    own = [feature.name for feature in problem.encoder.features if feature.column not in scores]
    encoded = problem.encoder.without(own).encode(problem.data.table)
    outcomes = problem.target.columns(problem.data.outcomes)
    if sure := leaky_columns(encoded, outcomes, problem.target.has_classes):
        yield (
            f"{listing(sure)} tells the target almost exactly, as a score does on rows that its "
            "model learned from."
        )
