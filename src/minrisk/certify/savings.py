"""The claims about savings: a rival's cost less the decisions', row by row.

A lower bound on a saving is an upper bound on the opposite, the excess. So the only limit that
matters is the most that the decisions can lose to the rival.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats
from minrisk.certify.bound import Bound
from minrisk.certify.case import Claim, Decisions, class_means, class_sums
from minrisk.certify.summaries import Summary
from minrisk.training.loss_range import Rival
from minrisk.training.scopes import RowScope

_RESERVED = 0.005  # of the chance of a miss, for each scope after the first


@dataclass(frozen=True, eq=False)
class _Compared(Claim):
    """Whichever of the `rivals` is truly best, its bound holds, and the least is no higher."""

    rivals: list[Rival]

    def compared(self, rows: Decisions) -> Decisions:
        rows = rows.labelled
        return rows.take(rows.data.has_baseline) if self.rivals[0].kind == "baseline" else rows

    def details(self, best: int) -> dict[str, object]:
        rival = self.rivals[best]
        column = rival.choice.name if rival.kind == "rule" else None
        return {"rival": rival.kind, "action": rival.action, "column": column}


class Saving(_Compared):
    """Over all rows. With no limit to the costs, what a row can lose to the rival is capped."""

    @cached_property
    def is_open(self) -> bool:
        return not (self.case.range.own_cap or np.isfinite(self.case.loss.limits()).all())

    @cached_property
    def worst(self) -> list[float]:
        """The most that a row counts as losing to each rival."""
        case, found = self.case, []
        for rival in self.rivals:
            worst = case.loss.worst_excess(rival.action, (case.range.low, case.range.high))
            if self.is_open and (tail := case.seen.excess.get(rival.key)):
                worst = min(worst, max(tail.cap(case.count), 0.0))
            found.append(worst)
        return found

    def summarise(self, rows: Decisions) -> list[tuple[Summary | None, Floats, int]] | None:
        if not len(rows := self.compared(rows)):
            return None
        case, found = self.case, []
        cap = case.range.high if case.range.own_cap else np.inf
        for rival, worst in zip(self.rivals, self.worst, strict=True):
            theirs = rows.data.cost(case.loss, rival.actions(rows.data))
            excess = rows.costs.clip(max=cap) - theirs.clip(max=cap)
            most = partial(case.loss.worst_excess, rival.action, (-np.inf, cap), None)
            least = case.range.low - case.range.rival_high
            summary = case.summary(rows, excess, least, worst, high_among=most)
            beyond = (excess - worst).clip(min=0)
            saved = -excess, beyond, theirs - rows.costs
            sums = class_sums(case.base_rate, rows.data, rows.units.weights, *saved)
            found.append((summary, sums, len(rows)))
        return found

    def conclude(
        self, found: list[tuple[Summary, Floats, int]], confidence: float
    ) -> Iterator[Bound]:
        case, estimates, lowers, needs = self.case, [], [], []
        for summary, sums, rows in found:
            # What the rows were seen to lose beyond the cap is not passed off as a saving.
            estimate, lost, in_full = class_means(case.base_rate, sums)
            estimates.append(estimate)
            lowers.append(lower := 0.0 - summary.upper(confidence) - lost)
            if lower <= 0:
                units = summary.units_to_prove(-lost, confidence) if estimate > 0 else None
                needs.append(round(units * rows / len(summary)) if units else np.inf)
        best, needed = int(np.argmin(estimates)), max(needs, default=np.inf)
        tails = [case.seen.excess.get(rival.key, case.seen.tail) for rival in self.rivals]
        if self.rivals[0].kind == "policy":  # unknown to the fit, and it may take any action
            tails += case.seen.excess.values()
        # A new policy must not pass by a cap that hides what it was seen to lose.
        undone = self.rivals[0].kind == "policy" and in_full < 0 < estimate
        details = self.details(best) | {
            "rows_needed": int(needed) if np.isfinite(needed) else None,
            "capped": "excess" if self.is_open else "costs",
            "heavy_tail": undone or (self.is_open and any(tail and tail.heavy for tail in tails)),
        }
        first = self.rivals is case.rivals[0]
        quantity = "saving" if first else f"saving over the {self.rivals[0].kind}"
        cap = self.worst[best] if self.is_open else case.range.cap
        yield Bound(quantity, case.among, min(estimates), min(lowers), None, rows, cap, details)


class ScopedSavings(_Compared):
    """In each scope, from the narrowest to the widest, with bounds that hold together.

    A saving of s is tested with the share w(s) of the chance of a miss that is left, and the rest
    passes to the next scope. Since w(0) = 1, the narrowest saving is proven as often as if it stood
    alone; and a clear one leaves enough for the others (Brannath and Schmidt, 2014).
    """

    @cached_property
    def limits(self) -> list[list[tuple[float, float]]]:
        """The least and the greatest excess, by scope and rival."""
        loss, found = self.case.loss, []
        for scope in self.case.scopes:
            low, high = held = loss.limits_within(scope.limits)
            each = (loss.worst_excess(r.action, held, scope.limits) for r in self.rivals)
            found.append([(low - high, worst) for worst in each])
        return found

    def summarise(self, rows: Decisions) -> list[tuple[list[Summary | None], int]] | None:
        if not len(rows := self.compared(rows)):
            return None
        case, found = self.case, []
        excess = [rows.costs - rows.data.cost(case.loss, r.actions(rows.data)) for r in self.rivals]
        for scope, limits in zip(case.scopes, self.limits, strict=True):
            inside = scope.holds(rows.data.cost_columns)
            each = zip(self.rivals, excess, limits, strict=True)
            own = [
                case.summary(rows, v, *ends, inside, self._most(r, scope)) for r, v, ends in each
            ]
            found.append((own, int(inside.sum())))
        return found

    def _most(self, rival: Rival, scope: RowScope) -> Callable[..., float]:
        return partial(self.case.loss.worst_excess, rival.action, (-np.inf, np.inf), scope.limits)

    def conclude(
        self, found: list[tuple[list[Summary], int]], confidence: float
    ) -> Iterator[Bound]:
        case, alpha = self.case, 1 - confidence
        left = alpha * (1 - _RESERVED * len(found))
        for k, (scope, (summaries, rows)) in enumerate(zip(case.scopes, found, strict=True)):
            left += alpha * _RESERVED
            if not rows:
                continue
            # About a standard error, though it must not depend on the rows' outcomes.
            scale = max(worst for _, worst in self.limits[k]) / (10 * np.sqrt(case.count))
            lower, left = _sequential_lower(summaries, left, scale, 1 / (len(found) - k))
            estimates = [0.0 - summary.mean for summary in summaries]
            details = self.details(int(np.argmin(estimates))) | {"rows_needed": None}
            yield Bound(
                "saving", case.among, min(estimates), lower, None, rows, None, details, scope
            )


def _sequential_lower(
    excesses: list[Summary], alpha: float, scale: float, least_share: float
) -> tuple[float, float]:
    """A lower bound on the saving over the best rival, and the part of `alpha` that it leaves."""

    def share(saving: float) -> float:
        return least_share + (1 - least_share) * float(np.exp(-saving / (scale or 1e-300)))

    @cache
    def lower(saving: float) -> float:
        return min(0.0 - each.upper(1 - alpha * share(saving)) for each in excesses)

    if (most := lower(0.0)) <= 0 or lower(most) >= most:
        return most, 0.0
    root = optimize.brentq(lambda saving: lower(saving) - saving, 0.0, most, xtol=1e-3 * most)
    bound = max(min(root, lower(root)), 0.0)  # whichever side of the root this is on
    return bound, alpha * (1 - share(bound))
