"""What a watch checks besides the cost of all rows: the certificate's other bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.bounds import Bets
from minrisk.certify.calibration import calibration_checks
from minrisk.certify.certificate import Certificate
from minrisk.certify.issuing import CertificateSpec
from minrisk.certify.promises import ValueRange
from minrisk.errors import listing
from minrisk.rules.deciding import Decider
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import Limits, quoted
from minrisk.training.data import LabelledData
from minrisk.training.scopes import RowScope
from minrisk.words import at_most


@dataclass(frozen=True, eq=False)
class Checks:
    """The first `bets` on each check, under the words for what passing its bound means.

    Those in `covered` are on the cost of some of the rows, and the others on `promises` and on
    calibration.
    """

    bets: dict[str, Bets]
    covered: dict[str, Callable[[LabelledData], Mask]]
    promises: Limits | None = None

    @classmethod
    def of(cls, certificate: Certificate, spec: CertificateSpec, decider: Decider) -> Self:
        limits: dict[str, tuple[float, float, float]] = {}
        covered: dict[str, Callable[[LabelledData], Mask]] = {}
        for scope in certificate.scopes:
            rows = RowScope(scope.limits)
            name = f"for {rows}, the mean cost has exceeded its bound of {at_most(scope.upper)}"
            limits[name] = scope.upper, *spec.loss.limits_within(scope.limits)
            covered[name] = partial(_in_scope, rows)
        if decider.pooled and (known := certificate.known) and known is not certificate.cost:
            name = f"for a known {listing([decider.unit])}, the mean cost has exceeded its bound"
            counted = spec.range(decider.main, known.rows)
            high = counted.high if known.cap is None else known.cap
            limits[name] = known.weakness, counted.low, high
            covered[name] = lambda data: decider.knows(data.table)
        for bound in sorted(certificate.bounds, key=lambda b: b.weakness):  # the highest stays
            if ends := bound.details.get("calibration"):
                limits[bound.quantity] = bound.weakness, ends[0], ends[1]
        promises = decider.promises(spec.loss)
        for limit in promises:
            own = ValueRange.of(limit, promises, decider.models[-1])
            limits[_broken(limit)] = limit.sign * limit.value, own.low, own.high
        passable = {name: own for name, own in limits.items() if own[1] < own[0] < own[2]}
        return cls({name: Bets.against(*own) for name, own in passable.items()}, covered, promises)

    def values(
        self, decider: Decider, data: LabelledData, actions: Array, costs: Floats
    ) -> dict[str, Floats]:
        """What each check reads from these rows: NaN for one that it doesn't cover."""
        values = {name: np.where(rows(data), costs, np.nan) for name, rows in self.covered.items()}
        if promises := self.promises:
            each = promises.observed(data.table, actions, data.outcomes)
            for limit, (value, among) in zip(promises, each, strict=True):
                counted = np.broadcast_to(among, len(data)) > 0
                values[_broken(limit)] = np.where(counted, limit.sign * value, np.nan)
        if self.bets.keys() - values.keys():
            values |= {name: own.values for name, own in calibration_checks(decider, data).items()}
        return values


def _broken(limit: Limit) -> str:
    return f"the promise {quoted([limit])} is broken"


def _in_scope(scope: RowScope, data: LabelledData) -> Mask:
    return scope.holds(data.cost_columns)
