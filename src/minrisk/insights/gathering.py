"""All of a policy's insights, from the rows that judge it best."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minrisk.insights.bins import FEWEST_ROWS, Bins
from minrisk.insights.decided_rows import DecidedRows
from minrisk.insights.importance import Importance
from minrisk.insights.sensitivity import Sensitivity
from minrisk.insights.tallies import Comparison, Coverage, Crosstab
from minrisk.labels import label_array, positions
from minrisk.training.model import Model

if TYPE_CHECKING:
    from minrisk.training.problem import Problem


@dataclass(frozen=True, eq=False)
class Insights:
    """From `rows` of the held-back rows, or else of the out-of-fold results. None is certified.

    `outcomes` sets them against actions, and `costs` sets realised cost against expected cost.
    For classes, `calibration` is of the chance of `calibrated_class`, or if that is None of each
    row's likeliest class. What the policy can't show is None.
    """

    held_back: bool
    rows: int
    comparison: Comparison | None
    outcomes: Crosstab | Bins | None
    costs: Bins | None
    calibration: Bins | Coverage | None
    calibrated_class: Any
    sensitivity: Sensitivity | None
    importance: Importance | None


def gather(
    problem: "Problem", model: Model, sample: DecidedRows, held_back: bool, fair: bool
) -> Insights | None:
    """The insights from these rows. `fair` says that they can show what rivals would have cost."""
    classes, rng = problem.target.classes, np.random.default_rng([problem.seed, 3])
    if len(sample) < FEWEST_ROWS:
        return None
    named = bool(classes) or problem.loss.is_table
    constants = problem.loss.actions(classes).tolist() if named else [problem.constant]
    calibration: Bins | Coverage | None = None
    sensitivity = calibrated = None
    if sample.dists and classes:
        sensitivity = Sensitivity.of_classes(sample, classes)
        calibrated = sensitivity.outcome if len(classes) == 2 else None
        calibration = _reliability(sample, classes, calibrated)
    elif sample.dists:
        sensitivity = None if named else Sensitivity.of_numbers(sample)
        calibration = Coverage.of(sample, rng)
    outcomes: Crosstab | Bins | None = Crosstab.of(sample, classes) if classes else None
    if not named:
        outcomes = Bins.of(sample.actions, sample.data.outcomes, sample.units)
    return Insights(
        held_back=held_back,
        rows=len(sample),
        comparison=Comparison.of(sample, constants, model.rule if held_back else None)
        if fair
        else None,
        outcomes=outcomes,
        costs=_costs(sample) if sample.dists else None,
        calibration=calibration,
        calibrated_class=calibrated,
        sensitivity=sensitivity,
        importance=Importance.of(sample, problem, model.predictor, rng)
        if problem.encoder.features
        else None,
    )


def _costs(sample: DecidedRows) -> Bins | None:
    """None where tails are so heavy that an expected cost is infinite."""
    expected = sample.each(
        lambda dist, rows: sample.loss.expected(
            sample.actions[rows], dist, sample.data.take(rows).cost_columns
        )
    )
    return Bins.of(expected, sample.losses, sample.units) if np.isfinite(expected).all() else None


def _reliability(sample: DecidedRows, classes: tuple[Any, ...], calibrated: Any) -> Bins:
    chance = sample.each(lambda dist, _: dist.pdf(label_array(classes)[:, None]).T)
    k = chance.argmax(axis=1) if calibrated is None else classes.index(calibrated)
    happened = positions(sample.data.outcomes, classes) == k
    return Bins.of(chance[np.arange(len(sample)), k], happened.astype(float), sample.units)
