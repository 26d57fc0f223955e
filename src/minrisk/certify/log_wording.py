"""What a certificate says of a log, in plain words."""

from collections.abc import Iterator
from typing import Any

from minrisk.certify.bound import Bound
from minrisk.errors import listing
from minrisk.words import at_least, at_most, counted, figure

Certificate = Any  # which imports this module


def basis(certificate: Certificate, cost: Bound, among: str) -> Iterator[str]:
    own, log = cost.details, certificate.log
    sign, kind = (-1, "gain") if certificate.gains else (1, "cost")
    yield (
        f"Their mean {kind}{among} is put at {figure(sign * cost.estimate)}, from "
        f"{counted(cost.rows, 'row')} that the model never learned from. On {own['matched']:,} of "
        "them the log took the same action, and those correct the model's own figure (the doubly "
        "robust estimate)."
    )
    chosen = (f"{listing([o['action']])} {_share(o['chosen'])}" for o in own["overlap"])
    yield f"The decisions are {', '.join(chosen)}."
    if certificate.guarantee:
        textbook = (at_most if sign > 0 else at_least)(sign * own["hoeffding_upper"])
        yield (
            "The bound is by Gaffke's method; Hoeffding's on the weighted costs, the looser "
            f"textbook one, gives {textbook}."
        )
    for each in own["overlap"] if not log.randomised else ():
        name, untried = listing([each["action"]]), 1 - each["tried"]
        said = (
            f"{name} was taken on {_share(each['logged'])} of the rows, with an estimated chance "
            f"of {each['low']:.0%} to {each['high']:.0%} on nine rows in ten. "
        ) * log.observational
        if untried:
            how = "seldom or never" if log.observational else "never"
            said += f"{_share(untried)} of the rows are of a kind that {how} got {name}."
        yield from [said.strip()] * bool(said)
    if own["untried"]:
        yield (
            f"On {counted(own['untried'], 'row')}, this log could not have taken the same action, "
            "so those count at the worst cost."
        )


def hidden_cause(factor: float | None) -> str:
    if factor is None:
        return ""
    if factor == float("inf"):
        return " No hidden cause that changed the odds of an action up to 20-fold would undo that."
    return (
        " A hidden cause of the outcome could undo that if it changed the odds of an action "
        f"{figure(factor, 3)}-fold, among rows that look alike."
    )


def assumption(certificate: Certificate) -> Iterator[str]:
    if (log := certificate.log) is None:
        return
    others = "no row's action changed another's outcome"
    if log.randomised:
        yield f"It assumes that every row had the same chances of each action, and that {others}."
    elif log.propensity is not None:
        yield (
            f"It assumes that the chances in {listing([log.propensity])} are right and were fixed "
            f"before any outcome was seen, that none of a chosen action is below "
            f"{figure(certificate.cost.details['least_chance'], 2)}, and that {others}."
        )
    yield "Every input must be known before the action is taken."


def _share(share: float) -> str:
    return f"{figure(100 * share, 3)}%"
