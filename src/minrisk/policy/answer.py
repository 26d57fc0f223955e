"""A policy's answer: how it decides, then what its certificate says."""

from itertools import combinations, pairwise
from typing import Any

import numpy as np

from minrisk.answers import CARE, SURE, TO_DO, Answer, Money, cost_heading, mix
from minrisk.certify.answer import answer as certified
from minrisk.errors import listing
from minrisk.insights import Crosstab
from minrisk.losses import Loss
from minrisk.losses.base import cheapest
from minrisk.training.predictor import Rule
from minrisk.words import rounded_percent

Policy = Any  # which imports this module


def answer(policy: Policy, money: Money) -> Answer:
    parts = {TO_DO: [decision_rule(policy)], CARE: list(policy.caveats)}
    if policy.certificate is not None:
        parts |= certified(policy.certificate, money)
        parts[CARE] = list(dict.fromkeys([*policy.caveats, *parts[CARE]]))
    else:
        cost = money.cost(policy.leaderboard.shipped.cv_loss, None, policy.shows_gains)
        parts[cost_heading(policy.shows_gains)] = [
            f"{cost}, in trials on the rows it was fitted to."
        ]
        parts[SURE] = [f"no guarantee: {policy.why_no_certificate}."]
    if policy.log and (inputs := policy.encoder.inputs):
        parts[CARE].append(
            f"It reads {listing(inputs, 20)}. --ignore any that was measured after the action."
        )
    if policy.holds_rows:
        parts[CARE].append("This model holds training rows, and so does its file.")
    table = policy.insights and policy.insights.outcomes
    if not parts.get("Decisions") and isinstance(table, Crosstab):
        shares = table.shares.sum(axis=1) / table.shares.sum()
        parts["Decisions"] = [f"{mix(dict(zip(table.actions, shares, strict=True)))}."]
    return Answer(parts)


def decision_rule(policy: Policy) -> str:
    loss, name = policy.loss, listing([policy.target.name])
    best = "gain most" if policy.shows_gains else "cost least"
    if isinstance(policy.predictor, Rule):
        return "Each row's decision comes from a linear rule, fitted to keep these costs low."
    if policy.log and not policy.promises:
        if policy.certificate and 1 in (shares := policy.certificate.actions).values():
            only = listing([max(shares, key=shares.get)])
            return f"Give {only} to every row like the tested ones."
        vary = any(model.effects and model.effects.vary for model in policy.decider.models)
        return (
            f"For each row, take the action that is expected to {best}, given what it does to "
            f"{name}." + " No difference in that was found between rows." * (not vary)
        )
    if (own := policy.decider.prices) and any(own.prices):
        return (
            f"For each row, take the decision that is expected to {best}, counting a price for "
            "what it adds to each limit."
        )
    if loss is None or not (loss.statistic or loss.to_dict()):
        return "For each row, choose the amount with the least expected cost."
    if slopes := loss.slopes:
        return (
            f"For each row, choose the amount that should be enough to cover {name} "
            f"{rounded_percent(slopes[0] / sum(slopes))} of the time."
        )
    if loss.statistic == "quantile":
        return (
            f"For each row, choose the amount that should be enough to cover {name} a share "
            f"under / (under + over) of the time, by the row's own {listing(loss.columns)}."
        )
    if loss.statistic:
        guess = "likeliest" if loss.statistic == "mode" else "predicted mean of"
        return f"For each row, choose the {guess} {name}."
    if len(policy.target.classes) == 2 and not loss.columns:
        return _thresholds(policy, loss)
    given = f" and the row's {listing(loss.columns)}" if loss.columns else ""
    return (
        f"For each row, take the decision ({listing(loss.choices)}) that is expected to "
        f"{best}, given the chance of each outcome{given}."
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
    (first, *middle), outcome = earlier, f"{policy.target.name} = {listing([classes[k]])}"
    return (
        f"Choose {first} when the chance of {outcome} is below {rounded_percent(ends[first])}"
        + "".join(f", {action} from there to {rounded_percent(ends[action])}" for action in middle)
        + f", and {last} above that."
    )
