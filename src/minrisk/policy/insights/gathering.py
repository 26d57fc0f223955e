"""All of a policy's insights, from the rows that judge it best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Array
from minrisk.labels import label_array, positions
from minrisk.passes import one_thread
from minrisk.policy.certificates.certificate import Certificate
from minrisk.policy.insights.bins import FEWEST_ROWS, Bins
from minrisk.policy.insights.importance import Importance
from minrisk.policy.insights.sample import Sample
from minrisk.policy.insights.sensitivity import Sensitivity
from minrisk.policy.insights.tallies import Comparison, Coverage, Crosstab
from minrisk.policy.learning.predictor import Rule, Stack
from minrisk.policy.learning.trials import Trial
from minrisk.policy.preparing import Plan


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
    outcomes: Crosstab | Bins
    costs: Bins | None
    calibration: Bins | Coverage | None
    calibrated_class: Any
    sensitivity: Sensitivity | None
    importance: Importance | None


def gather(
    plan: Plan,
    predictor: Stack | Rule,
    shipped: Trial,
    constant: float | None,
    certified: tuple[Certificate, Array] | None,
) -> Insights | None:
    """`certified` is the certificate, and the actions on its rows. Nothing here alters either."""
    problem, classes = plan.problem, plan.problem.target.classes
    rng = np.random.default_rng([problem.seed, 3])
    with one_thread():
        if certified:
            sample = Sample.held_back(plan, predictor, certified[1])
            fair = certified[0].saving is not None
        else:
            sample = Sample.out_of_fold(problem, shipped)
            # Today's decisions may be what left some rows without an outcome.
            fair = plan.cases.baseline is None or bool(plan.cases.labelled.all())
        if len(sample) < FEWEST_ROWS:
            return None
        constants = problem.loss.actions(classes).tolist() if classes else [constant]
        calibration: Bins | Coverage | None = None
        sensitivity = calibrated = None
        if sample.dists and classes:
            sensitivity = Sensitivity.of_classes(sample, classes)
            calibrated = sensitivity.outcome if len(classes) == 2 else None
            calibration = _reliability(sample, classes, calibrated)
        elif sample.dists:
            sensitivity, calibration = Sensitivity.of_numbers(sample), Coverage.of(sample, rng)
        return Insights(
            held_back=certified is not None,
            rows=len(sample),
            comparison=Comparison.of(sample, constants) if fair else None,
            outcomes=Crosstab.of(sample, classes)
            if classes
            else Bins.of(sample.actions, sample.cases.outcomes, sample.units),
            costs=_costs(sample) if sample.dists else None,
            calibration=calibration,
            calibrated_class=calibrated,
            sensitivity=sensitivity,
            importance=Importance.of(sample, problem, predictor, rng)
            if plan.encoder.features
            else None,
        )


def _costs(sample: Sample) -> Bins | None:
    """None where tails are so heavy that an expected cost is infinite."""
    expected = sample.each(
        lambda dist, rows: sample.loss.expected(
            sample.actions[rows], dist, sample.cases.take(rows).cost_columns
        )
    )
    return Bins.of(expected, sample.losses, sample.units) if np.isfinite(expected).all() else None


def _reliability(sample: Sample, classes: tuple[Any, ...], calibrated: Any) -> Bins:
    chance = sample.each(lambda dist, _: dist.pdf(label_array(classes)[:, None]).T)
    k = chance.argmax(axis=1) if calibrated is None else classes.index(calibrated)
    happened = positions(sample.cases.outcomes, classes) == k
    return Bins.of(chance[np.arange(len(sample)), k], happened.astype(float), sample.units)
