"""A certificate's bounds in plain words."""

from collections.abc import Iterator
from typing import Any

from minrisk.certify.bound import Bound
from minrisk.errors import listing
from minrisk.words import at_least, at_most, counted, figure, percent

Certificate = Any  # which imports this module


def rival(column: str | None, action: Any) -> str:
    if column is not None:
        return f"the decisions in {listing([column])}"
    name = figure(action, 6) if isinstance(action, float) else listing([action])
    return f"the best constant action, always {name}"


def headline(certificate: Certificate) -> str:
    sure, parts = certificate.guarantee, []
    for bound in _all(certificate, "cost"):
        limits = [] if bound.cap is None else [f"each row's cost capped at {figure(bound.cap)}"]
        if (size := bound.details["size_limit"]) and sure:
            limits.append(size.replace(" for more than", " counting for more than"))
        amount = f"at most {_upper(bound)}" if sure else figure(bound.estimate)
        capped = f", with {' and '.join(limits)}" if limits else ""
        parts.append(f"{amount} per row on average{_among(certificate, bound)}{capped}")
    start = f"With {percent(certificate.confidence)} confidence,"
    if not sure:
        start = "Backtest, not a guarantee: on later rows"
    return f"{start} these decisions cost {'; and '.join(parts)}."


def basis(certificate: Certificate) -> Iterator[str]:
    """What the headline rests on, case by case."""
    for cost in _all(certificate, "cost"):
        yield from _cost(certificate, cost)
        if groups := certificate.bound("group cost", cost.among):
            yield (
                f"The bound is over {counted(groups.details['count'], 'group')} "
                f"({groups.details['by']}). The figures above are per row. Per group, each "
                f"counting once, the mean cost was {figure(groups.estimate)} and the bound is "
                f"{_upper(groups)}."
            )
        if over := cost.details["over_size_limit"]:
            yield (
                f"{counted(over, 'group' if groups else 'row')} here exceeded that limit on size. "
                "The mean counts them in full, and whatever that adds to it is added to the bound."
            )
    if worst := certificate.bound("worst cost"):
        yield (
            f"{counted(certificate.unlabelled_rows, 'row')} had no target, so this covers only "
            "rows like the labelled ones. With unlabelled rows at their worst cost, the bound is "
            f"{_upper(worst)}."
        )


def _cost(certificate: Certificate, cost: Bound) -> Iterator[str]:
    rows, sure, details = counted(cost.rows, "row"), certificate.guarantee, cost.details
    among = _among(certificate, cost)
    if sure:
        yield (
            f"Their mean cost{among} was {figure(cost.estimate)} on {rows} that the model never "
            "learned from. The bound adds a margin for the luck of the sample, by Gaffke's method; "
            f"Hoeffding's, the looser textbook one, gives {at_most(details['hoeffding_upper'])} as "
            "a cross-check."
        )
    else:
        yield (
            f"The figure{among} is from {rows}, decided by a model that never learned from them. "
            "If they were independent and nothing changed, the cost would be at most "
            f"{_upper(cost)} ({percent(certificate.confidence)} confidence)."
        )
    if certificate.loss == "zero-one" and cost.cap is None:
        bound = f", and the bound is {at_most(100 * cost.weakness)}% wrong" * sure
        wrong = figure(100 * cost.estimate)
        yield f"A mistake costs 1, so {wrong}% of those decisions were wrong{bound}."
    if cost.cap is not None:
        over = "No row exceeded the cap"
        if details["rows_over_cap"]:
            over = (
                f"{counted(details['rows_over_cap'], 'row')} exceeded the cap; the uncapped mean "
                f"was {figure(details['uncapped_estimate'])}"
            )
        yield f"{over}. Nothing is promised of costs beyond the cap."
    if details["floor"] is not None:
        yield f"In the bounds, no row's cost is counted below {figure(details['floor'])}."


def saving(certificate: Certificate) -> str:
    each = [_saving(certificate, bound) for bound in _all(certificate, "saving")]
    return " ".join(each) or f"No saving is given: {certificate.saving_withheld}."


def _saving(certificate: Certificate, bound: Bound) -> str:
    cost, lower, capped = certificate.bound("cost", bound.among), -bound.weakness, ""
    if bound.cap is not None:
        higher = cost.cap is not None and figure(bound.cap) != figure(cost.cap)
        why = ", a higher cap that also covers the alternative's costs" if higher else ""
        capped = f" (both costs capped at {figure(bound.cap)}{why})"
    some = f", on the {counted(bound.rows, 'row')} with one" if bound.rows < cost.rows else ""
    start = f"Against {rival(certificate.baseline, bound.details['action'])}{some}, they "
    per_row = f"per row{_among(certificate, bound)}{capped}"
    if bound.estimate <= 0:
        return f"{start}cost {figure(-bound.estimate)} more {per_row}: no saving is shown."
    start += f"saved {figure(bound.estimate)} {per_row}"
    if not certificate.guarantee:
        return start + "."
    if lower > 0:
        return f"{start}; the saving is at least {at_least(lower)}, at the same confidence."
    needed = "no practical number of rows would prove it"
    if rows := bound.details["rows_needed"]:
        step = 10 ** max(len(str(rows)) - 2, 0)  # up to two significant digits
        needed = f"it would take about {-(-rows // step) * step:,} rows to certify on, in all"
    return f"{start}. That is not proven (the lower bound is {at_least(lower)}); {needed}."


def _all(certificate: Certificate, quantity: str) -> list[Bound]:
    return [bound for bound in certificate.bounds if bound.quantity == quantity]


def _upper(bound: Bound) -> str:
    return at_most(bound.weakness)


def _among(certificate: Certificate, bound: Bound) -> str:
    return "" if bound.among == "all" else f" for a {bound.among} {listing([certificate.unit])}"
