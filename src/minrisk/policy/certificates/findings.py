"""What some of a certificate's rows show. The findings of a table's parts merge."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.labels import label_array
from minrisk.policy.cases import Cases
from minrisk.policy.certificates.amounts import Binned, Totals
from minrisk.policy.layout import Units
from minrisk.policy.ledgers.marks import marked

if TYPE_CHECKING:
    from minrisk.policy.certificates.certifying import Terms


class Rivalry(NamedTuple):
    """The saving over one rival. `real` has no floor: its weighted sum, then the weight."""

    saved: Totals | Binned
    real: Floats
    floored: int
    rows: int


class Findings(NamedTuple):
    """`unlabelled` and `picked` count rows of the whole table. `sums` are weighted: of the cost
    under the cap, of the whole cost, and of 1."""

    unlabelled: int
    picked: int
    worst: Totals | Binned | None = None
    rows: int = 0
    cost: Totals | Binned | None = None
    sums: Floats | None = None
    over_cap: int = 0
    gains: int = 0
    rivals: dict[int, Rivalry] | None = None


def find(
    terms: "Terms", table: Cases, rows: Mask, actions: Array, units: Units, large: bool
) -> Findings:
    """For `actions` taken on `rows` of the table. `units` is for the whole table."""
    found = Findings(
        int(np.sum(~table.labelled)), int(np.sum(marked(table.table) & table.labelled))
    )
    if not rows.any():
        return found
    every, all_units = table.take(rows), units.take(rows)
    known, low, high = every.labelled, terms.range.low, terms.range.high
    binned = large and not (terms.layout.grouped or terms.layout.weight)

    def amounts(values: Floats, units: Units, upward: bool) -> Totals | Binned:
        return Binned.of(values, upward) if binned else Totals.of(values, units)

    if not known.any():
        return found._replace(worst=amounts(terms.worst(every, actions), all_units, True))
    cases, units = every.take(known), all_units.take(known)
    losses = cases.cost(terms.loss, actions[known])
    worst = cost = amounts(np.clip(losses, low, high), units, True)
    if not known.all():
        costs = terms.worst(every, actions)
        costs[known] = np.clip(losses, low, high)
        worst = amounts(costs, all_units, True)

    def against(action: Any, own: Any) -> Rivalry:
        some, ours, weights = cases.take(own), losses[own], units.weights[own]
        theirs = some.baseline if action is None else label_array([action])
        rival, top = some.cost(terms.loss, theirs), terms.range.saving_high
        saved = np.clip(rival, low, top) - np.clip(ours, low, top)
        real = np.minimum(rival, top) - np.minimum(ours, top)
        return Rivalry(
            amounts(np.clip(saved, *terms.saving_limits(action)), units.take(own), False),
            np.array([weights @ real, weights.sum()]),
            int(np.sum(rival < low)),
            len(some),
        )

    own = slice(None) if terms.baseline is None else cases.has_baseline
    rivals = {k: against(action, own) for k, action in enumerate(terms.rivals) if len(losses[own])}
    w = units.weights
    return found._replace(
        worst=worst,
        rows=len(cases),
        cost=cost,
        sums=np.array([w @ np.minimum(losses, high), w @ losses, w.sum()]),
        over_cap=int(np.sum(losses > high)),
        gains=int(np.sum(losses < 0)),
        rivals=rivals,
    )
