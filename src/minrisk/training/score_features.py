"""The scores of a model from elsewhere, as the only inputs, on the scales that calibrate them.

A scale is a `Feature` with knots, which is straight between them and level beyond the ends. So
each keeps the score's order, and a probability of exactly 0 or 1 stays finite.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.tables import Column, Encoded, Encoder, Feature, Schema, Table
from minrisk.tables.encoder import title
from minrisk.tables.features import fit_number, outward
from minrisk.tables.values import quantities

_LINK = "link"  # the part of a feature that marks its column as a score
_STEP = 0.1  # between the knots of a logarithm, which is then off by at most 0.002
_SUREST = 16.0  # log odds, beyond which a float32 can't tell a probability from 1
_RANK_KNOTS, _ROWS_A_KNOT = 60, 3


def score_columns(encoder: Encoder | Encoded) -> tuple[str, ...]:
    """The scores that an encoder reads, if it was made by `score_encoder`."""
    return tuple(dict.fromkeys(f.column for f in encoder.features if f.part == _LINK))


def with_scores(schema: Schema, table: Table, scores: tuple[str, ...]) -> Schema:
    """The schema with the scores as numbers, though a rank looks like an ID or a row number."""
    own = {name: Column(name, "number", table.source.numbers(name)[1]) for name in scores}
    for name in scores:
        table.refuse(name, table.select(table.source.numbers(name)[0]).unreadable, "is no score")
    return replace(schema, columns=tuple(own.get(c.name, c) for c in schema.columns), notes=())


def score_encoder(table: Table, columns: list[Column], classes: int) -> Encoder:
    """Of the fitting rows. With a score for each of several classes, those are first in `dense`.

    A column's first feature is its own value, by which a far or shifted score is noticed.
    """
    values = {column.name: quantities(table, column).values for column in columns}
    plain = []
    for name, own in values.items():
        if (feature := fit_number(name, name, "value", own)) is None:
            raise InputError(f"the score {listing([name])} is the same, or empty, on every row")
        plain.append(feature)
    every = np.concatenate(list(values.values()))
    unit = _unit(every[~np.isnan(every)])
    if classes == len(columns) > 2:
        features = [_copy(f, "range", dummies=0) for f in plain]
        features += [*(_class_score(feature, unit) for feature in plain), *plain]
    else:
        features = [each for f in plain for each in (f, *_scales(f, values[f.column], classes))]
    # A caution is for a gap that a feature has not learned from, so these learn from none.
    features += [_copy(f, "gap", dummies=0, has_missing=False) for f in plain if f.has_missing]
    ranges = {name: outward(own) for name, own in values.items()}
    return Encoder(tuple(columns), tuple(features), ranges)


def _copy(plain: Feature, use: str, **changes: Any) -> Feature:
    return replace(plain, name=title(plain.column, use, set()), **changes)


def _unit(values: Floats) -> float | None:
    """What stands for certainty, if these may be probabilities or percentages."""
    return next((unit for unit in (1.0, 100.0) if 0 <= values.min() <= values.max() <= unit), None)


def _class_score(plain: Feature, unit: float | None) -> Feature:
    """A class's log probability, or its logit as it is."""
    name = title(plain.column, _LINK, set())
    made = Feature(name, plain.column, "number", _LINK, low=-1e3, high=1e3)
    if unit is None:
        return made
    logs = np.arange(round(-_SUREST / _STEP), 1) * _STEP
    knots = tuple((unit * np.exp(logs)).tolist())
    return replace(made, knots=knots, centre=len(logs) - 1.0, scale=1 / _STEP)


def _scales(plain: Feature, values: Floats, classes: int) -> list[Feature]:
    """For classes, the rank's log odds, and a probability's own. For a number, any logarithm."""
    present = np.sort(values[~np.isnan(values)])
    scales = {_LINK: _rank_knots(present)}
    if classes and (unit := _unit(present)):
        inner = present[(present > 0) & (present < unit)] / unit
        # Exactly 0 or 1 is mostly a rounded figure, and says little more than its neighbours.
        reach = np.abs(special.logit(inner)).max(initial=0) + 1
        steps = np.ceil(min(reach, _SUREST) / _STEP)
        scales["log odds"] = unit * special.expit(np.arange(-steps, steps + 1) * _STEP)
    elif not classes and present[0] > 0:
        low, high = np.floor(np.log(present[0])) - 3, np.ceil(np.log(present[-1])) + 3
        scales = {_LINK: np.exp(np.linspace(low, high, min(int((high - low) / _STEP), 300)))}
    made = []
    for part, knots in scales.items():
        places = np.interp(present, knots, np.arange(len(knots)))
        feature = fit_number(title(plain.column, part, set()), plain.column, part, places)
        if feature is not None:
            made.append(replace(feature, knots=tuple(knots.tolist())))
    marked = any(feature.part == _LINK for feature in made)
    return made if marked else [_copy(plain, _LINK, part=_LINK), *made]


def _rank_knots(ordered: Floats) -> Floats:
    """The values at ranks whose log odds are evenly spaced. Each is a mean of a few rows."""
    n = len(ordered)
    reach = np.log(max(n / _ROWS_A_KNOT, 2))
    middles = np.round(special.expit(np.linspace(-reach, reach, _RANK_KNOTS)) * (n - 1)).astype(int)
    knots = ordered[(middles[:, None] + np.arange(-1, 2)).clip(0, n - 1)].mean(axis=1)
    return knots if len(knots := np.unique(knots)) > 1 else np.array(outward(ordered))
