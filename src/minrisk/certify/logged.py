"""The claims about a log: what the decisions would have cost there, and saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.bounds import hoeffding_margin
from minrisk.certify.bound import Bound
from minrisk.certify.case import Claim, Decisions
from minrisk.certify.scores import Scores
from minrisk.labels import label_array, matching_positions
from minrisk.training.loss_range import Rival

_EDGES = np.linspace(0, 1, 101)


class _Scored(Claim):
    def scores(self, rows: Decisions, clipped: bool, **rival: Any) -> Scores | None:
        case, log, options = self.case, rows.log, rows.options
        assert log is not None and options is not None
        seen = rows.data.cost(case.loss, options.space.decoded(log.taken))
        ends = case.range.low, case.range.high
        if not clipped:  # as far as the user's own cap allows
            high = ends[1] if case.range.own_cap else max(ends[1], seen.max())
            ends = min(ends[0], seen.min()), high
        own = rows.codes, seen, options.losses, ends, rows.units, case.heaviest
        return log.scores(*own, within=case.seen.expected, **rival)

    @cached_property
    def heavy_tail(self) -> bool:
        seen, open_below = self.case.seen, not np.isfinite(self.case.loss.limits()[0])
        tails = [seen.tail] * (self.case.range.capped and not self.case.range.own_cap)
        return any(
            tail and tail.heavy for tail in (*tails, *[seen.excess.get("gains")] * open_below)
        )


class LoggedCost(_Scored):
    """The cost per row, with how well the log covers the decisions."""

    budget = "cost"

    def summarise(self, rows: Decisions) -> tuple[Scores | None, Scores | None, Floats, Floats]:
        log, limits = rows.log, self.case.range
        assert log is not None
        matched, untried = log.taken == rows.codes, ~log.tried[np.arange(len(rows)), rows.codes]
        counts = [
            len(rows),
            matched.sum(),
            untried.sum(),
            np.sum(rows.costs[matched] > limits.high),
        ]
        actions = np.arange(log.tried.shape[1])
        spread = np.array([np.histogram(own, _EDGES)[0] for own in log.likely.clip(0, 1).T])
        each = [np.sum(codes[:, None] == actions, axis=0) for codes in (log.taken, rows.codes)]
        by_action = np.column_stack([*each, log.tried.sum(axis=0), spread])
        return self.scores(rows, True), self.scores(rows, False), np.array(counts), by_action

    def conclude(
        self, found: tuple[Scores, Scores, Any, Floats], confidence: float
    ) -> Iterator[Bound]:
        (scores, whole, counts, by_action), case = found, self.case
        (rows, matched, untried, over), limits = counts.tolist(), case.range
        upper, width = scores.upper(confidence), limits.high - limits.low
        margin = hoeffding_margin(len(scores), confidence) * width / max(scores.least_chance, 1e-9)
        shown = not limits.own_cap and whole.mean > upper
        heavy = bool(shown or (case.seen.tail and case.seen.tail.heavy))
        details = {
            "hoeffding_upper": min(scores.mean + margin, limits.high),
            "own_cap": limits.own_cap,
            "uncapped_estimate": whole.mean,
            "rows_over_cap": over,
            "heavy_tail": limits.capped and heavy,
            "floor": limits.low if limits.low > case.loss.limits()[0] else None,
            "size_limit": case.size_limit,
            "over_size_limit": 0,
            "matched": matched,
            "untried": untried,
            "least_chance": scores.least_chance,
            "overlap": [
                _overlap(*each, rows) for each in zip(case.loss.choices, by_action, strict=True)
            ],
        }
        yield Bound("cost", case.among, scores.mean, None, upper, rows, limits.cap, details)


def _overlap(action: Any, counts: Floats, rows: int) -> dict[str, Any]:
    """An action's share in the log and in the decisions, the share of the rows that it was tried
    on, and the chances between which nine rows in ten lie."""
    low, high = np.searchsorted(np.cumsum(counts[3:]), [0.05 * rows, 0.95 * rows])
    shares = dict(zip(("logged", "chosen", "tried"), (counts[:3] / rows).tolist(), strict=True))
    return {"action": action, **shares, "low": float(_EDGES[low]), "high": float(_EDGES[high + 1])}


@dataclass(frozen=True, eq=False)
class LoggedSaving(_Scored):
    """Over what was done, or any other rival, on the rows where its action was tried."""

    rival: Rival

    def summarise(self, rows: Decisions) -> tuple[Scores | None, Scores | None, int]:
        assert rows.log is not None
        against: dict[str, Any] = {"rival": "log", "covered": np.ones(len(rows), bool)}
        if self.rival.kind != "log":
            actions = label_array(self.case.loss.choices)
            theirs = np.broadcast_to(
                matching_positions(self.rival.actions(rows.data), actions), len(rows)
            )
            covered = rows.log.tried[np.arange(len(rows)), theirs]
            given = rows.data.has_baseline | (self.rival.kind != "baseline")
            against = {"rival": theirs, "covered": covered & given}
        each = (self.scores(rows, clipped, **against) for clipped in (True, False))
        return next(each), next(each), int(against["covered"].sum())

    def conclude(self, found: tuple[Scores, Scores, int], confidence: float) -> Iterator[Bound]:
        (scores, whole, rows), case, rival = found, self.case, self.rival
        if not rows:
            return
        # What the rows were seen to lose beyond the costs' range is not passed off as a saving.
        estimate, lost = 0.0 - whole.mean, max(whole.mean - scores.mean, 0.0)
        lower = 0.0 - scores.upper(confidence) - lost
        units = scores.units_to_prove(-lost, confidence) if lower <= 0 < estimate else None
        assert case.logging is not None
        details = {
            "rival": rival.kind,
            "action": rival.action,
            "column": case.logging.log.action if rival.kind == "log" else None,
            "rows_needed": units and max(round(units * rows / len(scores)), rows + 1),
            "capped": "costs",
            "heavy_tail": self.heavy_tail,
            "hidden_cause": whole.hidden_cause() if case.logging.log.observational else None,
        }
        if rival.kind == "policy":  # a saving on some rows is no reason to replace it on all
            details["partial"] = rows < case.count
        first = "policy" if case.rivals[0][0].kind == "policy" else "log"
        quantity = "saving" if rival.kind == first else f"saving over {rival.key}"
        yield Bound(quantity, case.among, estimate, lower, None, rows, case.range.cap, details)
