"""The page's sentences and headline figures."""

from datetime import date
from typing import NamedTuple

from minrisk.answers import Money
from minrisk.errors import listing
from minrisk.insights import Coverage
from minrisk.losses import Loss, UnderOver, expression
from minrisk.policy import Policy, Saving
from minrisk.training.predictor import Rule
from minrisk.words import counted, figure, percent, rounded_percent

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


def prices(loss: Loss | None) -> dict[str, str]:
    """A standard loss, spelt out."""
    if isinstance(loss, UnderOver):
        costs = (c if isinstance(c, str) else figure(c, 6) for c in (loss.under, loss.over))
        return dict(zip(("too low", "too high"), (f"{c} a unit" for c in costs), strict=True))
    return _PRICES.get(loss and loss.statistic, {})


def loss_sentence(loss: Loss | None, gains: bool) -> str:
    if loss and loss.to_dict():
        if gains:
            return "What each decision gains under each outcome. Below 0, it is a loss."
        return "What each decision costs under each outcome. A negative cost is a gain."
    if loss and loss.statistic:
        return _MEANINGS[loss.statistic]
    return f"The costs come from {loss or 'a function, which the model file does not hold'}."


def tiles(policy: Policy, money: Money) -> list[Tile]:
    certificate, gains = policy.certificate, policy.shows_gains
    mean = f"{'Gain' if gains else 'Cost'} {money.rate()}"

    def about(cost: float) -> str:
        return money.about(-cost if gains else cost)

    def bound(upper: float) -> str:
        return money.at_least(-upper) if gains else money.at_most(upper)

    if certificate is None:
        shipped = policy.leaderboard.shipped
        doubt = f"give or take {money.about(2 * shipped.cv_se)}, in trials on the fitted rows"
        return [Tile(f"Estimated {mean.lower()}", about(shipped.cv_loss), doubt)]
    sure, side = certificate.guarantee, "at least" if gains else "at most"
    capped = "" if certificate.cap is None else ", with a cap on each row"
    title = f"Capped mean {side}" if certificate.heavy_tail else f"Certified {side}"
    if certificate.known and certificate.new:
        return [
            Tile(
                f"{title if sure else mean}, for a {cost.among} {certificate.unit}",
                bound(cost.weakness) if sure else about(cost.estimate),
                f"the mean was {about(cost.estimate)} on {cost.rows:,} rows{capped}",
            )
            for cost in (certificate.known, certificate.new)
        ]
    rows = f"on {certificate.rows:,} {'later' if certificate.time else 'test'} rows"
    made = [Tile(mean, about(certificate.estimate), rows + capped)]
    if sure:
        level = f"with {percent(certificate.confidence)} confidence{capped}"
        made.append(Tile(title, bound(certificate.upper), level))
    return [*made, *(_saving_tile(each, sure, money) for each in certificate.savings[:1])]


def _saving_tile(saving: Saving, sure: bool, money: Money) -> Tile:
    title = f"Saving {money.rate()}"
    if saving.estimate <= 0:
        return Tile(title, "none", f"against {saving.rival}")
    proof = f"at least {money.at_least(saving.lower)}" if saving.proven else "not proven"
    detail = proof if sure else "an estimate only"
    return Tile(title, money.about(saving.estimate), f"{detail}; against {saving.rival}")


def shown_cost(cell: float | str, gains: bool) -> str:
    """A cell of the costs, or the gain that it is."""
    if not isinstance(cell, str):
        return figure(-cell if gains else cell, 10)
    return expression.negated(cell) if gains else cell


def today() -> str:
    return f"{(now := date.today()).day} {now:%B %Y}"


def source(policy: Policy) -> str:
    """Which rows the charts rest on."""
    if gains := policy.gains:
        return (
            f"The charts rest on {counted(gains.rows, 'row')} held back from fitting, and are "
            "not certified."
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
        half, most = (rounded_percent(coverage.below[-1 - k] - coverage.below[k]) for k in (4, 0))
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
