"""The page's sentences and headline figures."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from minrisk.errors import listing
from minrisk.insights import Coverage
from minrisk.losses import Loss, UnderOver
from minrisk.losses.base import cheapest
from minrisk.policy import Policy, Saving
from minrisk.training.predictor import Rule
from minrisk.training.scopes import RowScope
from minrisk.words import at_least, at_most, counted, figure, percent

_PRICES: dict[object, dict[str, str]] = {
    "mode": {"right": "0", "wrong": "1"},
    "mean": {"too low": "the miss, squared", "too high": "the miss, squared"},
}
_MEANINGS = {
    "mode": "So the mean cost is the share of mistakes.",
    "mean": "So one large miss counts for more than many small ones.",
    "quantile": "A decision that matches the outcome costs nothing.",
}


class Tile(NamedTuple):
    title: str
    value: str
    detail: str


def _share(share: float) -> str:
    return f"{figure(100 * share, 3 if share < 0.99 else 6)}%"


def decision_rule(policy: Policy) -> str:
    loss, name = policy.loss, listing([policy.target.name])
    if isinstance(policy.predictor, Rule):
        return "Each row's decision comes from a linear rule, fitted to keep these costs low."
    if policy.log and not policy.promises:
        vary = any(model.effects and model.effects.vary for model in policy.decider.models)
        return (
            "For each row, take the action that is expected to cost least, given what it does to "
            f"{name}." + " No difference in that was found between rows." * (not vary)
        )
    if (own := policy.decider.prices) and any(own.prices):
        return (
            "For each row, take the decision that is expected to cost least, counting a price for "
            "what it adds to each limit."
        )
    if loss is None or not (loss.statistic or loss.to_dict()):
        return "For each row, choose the amount with the least expected cost."
    if slopes := loss.slopes:
        return (
            f"For each row, choose the amount that should be enough to cover {name} "
            f"{_share(slopes[0] / sum(slopes))} of the time."
        )
    if loss.statistic == "quantile":
        return (
            f"For each row, choose the amount that should be enough to cover {name} a share "
            f"under / (under + over) of the time, by the row's own {listing(loss.columns)}."
        )
    if loss.statistic:
        best = "likeliest" if loss.statistic == "mode" else "predicted mean of"
        return f"For each row, choose the {best} {name}."
    if len(policy.target.classes) == 2 and not loss.columns:
        return _thresholds(policy, loss)
    given = f" and the row's {listing(loss.columns)}" if loss.columns else ""
    return (
        f"For each row, take the decision ({listing(loss.choices)}) that is expected to cost "
        f"least, given the chance of each outcome{given}."
    )


def _thresholds(policy: Policy, loss: Loss) -> str:
    """Each action's expected cost is a line in the chance of one class; the lowest line wins."""
    classes, table = policy.target.classes, loss.tabulate(policy.target.classes)
    k = int(np.argmax(np.ptp(table, axis=0)))
    start, slope = table[:, 1 - k], table[:, k] - table[:, 1 - k]
    pairs = [(a, b) for a, b in combinations(range(len(table)), 2) if slope[a] != slope[b]]
    crossings = {round((start[b] - start[a]) / (slope[a] - slope[b]), 12) for a, b in pairs}
    ends = {}
    for low, high in pairwise([0, *sorted(p for p in crossings if 0 < p < 1), 1]):
        ends[listing([loss.choices[cheapest(start + slope * (low + high) / 2)]])] = high
    *earlier, last = ends
    if not earlier:
        return f"Always choose {last}: with these costs, nothing else is ever cheaper."
    first, *middle = earlier
    return (
        f"Choose {first} when the chance of {listing([classes[k]])} is below {_share(ends[first])}"
        + "".join(f", {action} from there to {_share(ends[action])}" for action in middle)
        + f", and {last} above that."
    )


def prices(loss: Loss | None) -> dict[str, str]:
    """A standard loss, spelt out."""
    if isinstance(loss, UnderOver):
        costs = (c if isinstance(c, str) else figure(c, 6) for c in (loss.under, loss.over))
        return dict(zip(("too low", "too high"), (f"{c} a unit" for c in costs), strict=True))
    return _PRICES.get(loss and loss.statistic, {})


def loss_sentence(loss: Loss | None) -> str:
    if loss and loss.to_dict():
        return "What each decision costs under each outcome. A negative cost is a gain."
    if loss and loss.statistic:
        return _MEANINGS[loss.statistic]
    return f"The costs come from {loss or 'a function, which the model file does not hold'}."


def tiles(policy: Policy) -> list[Tile]:
    certificate = policy.certificate
    if certificate is None:
        shipped = policy.leaderboard.shipped
        error = f"± {figure(shipped.cv_se, 2)} (standard error), in cross-validation"
        return [Tile("Estimated cost per row", figure(shipped.cv_loss), error)]
    sure, scope = certificate.guarantee, certificate.scope
    if scope is not None and scope.saving is not None:
        among = f"for {RowScope(scope.limits)}"
        made = [
            Tile("Cost per row", figure(scope.estimate), among),
            Tile("Certified at most", at_most(scope.upper), f"{among}, with no cap"),
        ]
        return [
            *made,
            *(_saving_tile(each, sure) for each in (scope.saving, *certificate.savings[1:])),
        ]
    capped = "" if certificate.cap is None else ", capped"
    title = "Capped mean at most" if certificate.heavy_tail else "Certified at most"
    if certificate.known and certificate.new:
        return [
            Tile(
                f"{title if sure else 'Cost per row'}, for a {cost.among} {certificate.unit}",
                at_most(cost.weakness) if sure else figure(cost.estimate),
                f"the mean was {figure(cost.estimate)} on {cost.rows:,} rows{capped}",
            )
            for cost in (certificate.known, certificate.new)
        ]
    rows = f"on {certificate.rows:,} {'later' if certificate.time else 'held-back'} rows"
    made = [Tile("Cost per row", figure(certificate.estimate), rows + capped)]
    if sure:
        level = f"with {percent(certificate.confidence)} confidence{capped}"
        made.append(Tile(title, at_most(certificate.upper), level))
    savings = list(certificate.savings)
    if certificate.log:  # of the other rivals, the one that comes nearest
        savings[1:] = sorted(savings[1:], key=lambda saving: saving.estimate)[:1]
    return [*made, *(_saving_tile(saving, sure) for saving in savings)]


def _saving_tile(saving: Saving, sure: bool) -> Tile:
    if saving.estimate <= 0:
        return Tile("Saving per row", "none", f"against {saving.rival}")
    proof = f"at least {at_least(saving.lower)}" if saving.proven else "not proven"
    detail = (proof if sure else "an estimate only") + ", capped" * (saving.cap is not None)
    return Tile("Saving per row", figure(saving.estimate), f"{detail}; against {saving.rival}")


def source(policy: Policy) -> str:
    """Which rows the charts rest on."""
    if gains := policy.gains:
        return (
            f"The charts rest on {counted(gains.rows, 'row')} held back from fitting, by doubly "
            "robust estimates, and are not certified."
        )
    if (found := policy.insights) is None:
        if policy.updated or policy.tradeoffs:
            return "The decisions have changed since the fit, so its charts no longer apply."
        return "There are too few rows for charts that would show no single row."
    rows = counted(found.rows, "row")
    whence = (
        "held back from fitting"
        if found.held_back
        else "in cross-validation, each decided by models fitted to other rows"
    )
    if found.held_back and policy.decider.pooled:
        whence += f", all of a known {listing([policy.decider.unit])}"
    weighted = f", weighted by {listing([policy.design.weight])}" if policy.design.weight else ""
    drift = " Their intervals make no allowance for drift." if policy.design.time else ""
    return f"The charts rest on {rows} {whence}{weighted}, and are not certified.{drift}"


def remarks(policy: Policy) -> list[str]:
    """What a reader should know about the charts of calibration and of the columns."""
    if (found := policy.insights) is None:
        return []
    lines = []
    if isinstance(policy.predictor, Rule):
        lines.append("A linear rule gives no chances, so there are none to check.")
    if isinstance(coverage := found.calibration, Coverage):
        half, most = (_share(coverage.below[-1 - k] - coverage.below[k]) for k in (4, 0))
        lines.append(f"The 50% ranges held {half} of outcomes, and the 90% ranges held {most}.")
    if importance := found.importance:
        tried, inputs = len(importance.columns), len(policy.encoder.inputs)
        some = (
            f"The {tried} of {inputs:,} columns most correlated with the target were"
            if tried < inputs
            else "Columns were"
        )
        seen = "" if found.held_back else " that the model learned from, which overstates them"
        lines.append(f"{some} shuffled on {counted(importance.rows, 'row')}{seen}.")
        if importance.measure != "cost":
            lines.append("Log loss, the model's surprise at the outcomes, stands in for cost.")
        lines.append(
            "Columns that overlap hide one another, and one that matters need not be a cause."
        )
    return lines


def shift_sentence(policy: Policy) -> str:
    own = policy.target.has_classes or (policy.loss and policy.loss.statistic == "quantile")
    start = (
        "The dotted line marks your costs."
        if own
        else "Suppose that misses were priced by the unit, at 1 each way on the dotted line."
    )
    return f"{start} The model stays as it is. These figures are not certified."
