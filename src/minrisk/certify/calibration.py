"""How far the predictions may be from the outcomes: the limits that a watch holds them to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats
from minrisk.certify.bound import Bound
from minrisk.certify.case import Claim, Decisions
from minrisk.certify.summaries import Summary
from minrisk.errors import listing
from minrisk.labels import label_array
from minrisk.rules.deciding import Decider
from minrisk.tables.sampling import uniform
from minrisk.training.data import LabelledData
from minrisk.training.predictor import Stack

_ROWS = 3000  # more would set limits so near that any trifle passed them
_MOST_CLASSES = 10
_TAIL = 0.1


class Check(NamedTuple):
    """A value for each row, from `low` to `high`, whose mean rises if the predictions go wrong."""

    values: Floats
    low: float
    high: float


def calibration_checks(
    decider: Decider, data: LabelledData, classes: int | None = None
) -> dict[str, Check]:
    """The checks on these rows and the commonest `classes`, by the words for what a rise means."""
    model, y = decider.main, data.outcomes
    if not isinstance(model.predictor, Stack):
        return {}
    dist, target = decider.predict(data.table), model.predictor.target
    if not target.has_classes:
        above, below = dist.cdf(np.nextafter(y, -np.inf)) > 1 - _TAIL, dist.cdf(y) < _TAIL
        return {
            "outcomes are high more often than predicted": Check(above.astype(float), 0, 1),
            "outcomes are low more often than predicted": Check(below.astype(float), 0, 1),
        }
    if not (shares := model.class_shares):
        return {}
    chances = dist.pdf(label_array(target.classes)[:, None]).T
    surprise = target.columns(y) - chances
    checks = {
        f"{listing([target.classes[k]])} is more common than predicted": Check(
            surprise[:, k], -1, 1
        )
        for k in np.argsort(shares)[::-1][:classes]
    }
    # Outcomes that no longer follow the inputs go against each row's departure from the usual.
    # That is held to half a standard deviation, since a narrow range gives a near bound.
    most = float(np.sqrt(max(shares) * (1 - max(shares)))) / 2
    against = -np.sum(surprise * np.clip(chances - shares, -most, most), axis=1)
    return checks | {"the inputs tell less than predicted": Check(against, -2 * most, 2 * most)}


class Calibration(Claim):
    """An upper bound on the mean of each check, from a sample of the rows."""

    @property
    def error_share(self) -> float:
        return 1.0  # no choice of decisions bears on the predictions

    def summarise(self, rows: Decisions) -> tuple[dict[str, Summary | None], int] | None:
        case, rows = self.case, rows.labelled
        rows = rows.take(uniform(rows.data.table.places, 0, 6) * case.count < _ROWS)
        if not len(rows):
            return None
        checks = calibration_checks(case.decider, rows.data, _MOST_CLASSES)
        return {name: case.summary(rows, *check) for name, check in checks.items()}, len(rows)

    def conclude(self, found: tuple[dict[str, Any], int], confidence: float) -> Iterator[Bound]:
        (summaries, rows), among = found, self.case.among
        for name, summary in summaries.items():
            upper = summary.upper(1 - (1 - confidence) / len(summaries))
            details = {"calibration": [summary.low, summary.high]}
            yield Bound(name, among, summary.mean, None, upper, rows, None, details)
