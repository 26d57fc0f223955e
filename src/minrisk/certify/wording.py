"""A certificate's bounds in plain words."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from minrisk.certify import log_wording
from minrisk.certify.bound import Bound
from minrisk.certify.segments import Interval, Segment, gaps_of
from minrisk.errors import listing
from minrisk.training.scopes import RowScope
from minrisk.words import at_least, at_most, counted, figure, percent

Certificate = Any  # which imports this module
_MOST_CLASSES = 5


def rival(kind: str, column: str | None, action: Any, best: bool = True) -> str:
    if kind == "log":
        return "what was done in the log"
    if kind == "policy":
        return "the old policy"
    if kind == "baseline":
        return f"the decisions in {listing([column])}"
    if kind == "rule":
        return f"the best rule on one column, which goes by {listing([column])}"
    name = figure(action, 6) if isinstance(action, float) else listing([action])
    return f"{'the best constant action, ' * best}always {name}"


def headline(certificate: Certificate) -> str:
    sure, gains, parts = certificate.guarantee, certificate.gains, []
    verb = "gain" if gains else "cost"
    start = f"With {percent(certificate.confidence)} confidence,"
    for bound in _all(certificate, "cost"):
        limits = [] if bound.cap is None else [f"each row's cost capped at {figure(bound.cap)}"]
        if (size := bound.details["size_limit"]) and sure:
            limits.append(size.replace(" for more than", " counting for more than"))
        amount = _bounded(bound.weakness, gains) if sure else _mean(bound.estimate, gains)
        capped = f", with {' and '.join(limits)}" if limits else ""
        each = "per row" if sure and certificate.heavy_tail else "per row on average"
        parts.append(f"{amount} {each}{_among(certificate, bound)}{capped}")
    figures, scope = "; and ".join(parts), certificate.scope
    if certificate.doubt:
        return f"No guarantee, since {certificate.doubt}. These decisions should {verb} {figures}."
    if not sure:
        return f"Backtest, not a guarantee: on later rows these decisions {verb} {figures}."
    lead = "" if scope is None else f"{start} {_scope(scope, gains)}. "
    if certificate.heavy_tail:
        return (
            f"{lead}The mean cost{' of all rows' if lead else ''} can't be bounded: too much of it "
            f"comes from rare, very large costs. {start} the capped mean{' gain' * gains} is "
            f"{figures}."
        )
    return (
        f"{lead}{'Over all rows, they' if lead else f'{start} these decisions'} {verb} {figures}."
    )


def _mean(cost: float, gains: bool) -> str:
    return figure(-cost if gains else cost)


def _bounded(upper: float, gains: bool) -> str:
    return f"at least {at_least(-upper)}" if gains else f"at most {at_most(upper)}"


def rounded_up(rows: int) -> int:
    """To two significant digits."""
    step = 10 ** max(len(str(rows)) - 2, 0)
    return -(-rows // step) * step


def _scope(scope: Any, gains: bool) -> str:
    rows = f"for {RowScope(scope.limits)}, which is {_share(scope.share)} of the rows"
    claim = f"{'gain' if gains else 'cost'} {_bounded(scope.upper, gains)}"
    cost = f"{rows}, these decisions {claim} per row on average, with no cap"
    if not (saving := scope.saving) or not saving.proven:
        return cost
    saved = f"they save at least {at_least(saving.lower)} against {saving.rival}"
    if saving.rows < scope.rows:
        saved += f", on the {counted(saving.rows, 'row')} with one"
    return f"{cost}. At the same confidence, {saved}"


def _share(share: float) -> str:
    return f"{figure(100 * share, 3)}%"


def promise(certificate: Certificate, own: Any) -> str:
    upper, sure = "<=" in own.limit.rpartition(")")[2], certificate.guarantee
    limit = own.limit + _among(certificate, own)
    limit += "" if own.weight is None else f", weighted by {listing([own.weight])}"
    seen = f"It was {figure(own.estimate)} on the {counted(own.rows, 'row')} that it counts"
    seen = seen if own.rows else "It counts none of these rows"
    if own.cap is not None:
        seen += f"; no row's amount counts as {'over' if upper else 'under'} {figure(own.cap)}"
    if not sure:
        where = "in the backtest" if certificate.time else "on these rows"
        return f"{'Kept' if own.within else 'Not shown'} {where}: {limit}. {seen}."
    if own.holds:
        return f"It is certified that {limit}. {seen}."
    reach = f"as high as {at_most(own.bound)}" if upper else f"as low as {at_least(own.bound)}"
    return f"Not shown by these rows: {limit}. {seen}, and could be {reach}."


def interval(own: Any, unit: str = "") -> str:
    """An estimate and its ends, rounded outward. With a `unit` they are shares, out of 100."""
    if not unit:
        return f"{figure(own.estimate, 3)} ({at_least(own.lower, 3)} to {at_most(own.upper, 3)})"
    low, high = math.floor(1000 * own.lower) / 10, math.ceil(1000 * own.upper) / 10
    return f"{100 * own.estimate:.1f}{unit} ({low:g} to {high:g})"


def _negated(own: Any) -> Interval:
    return Interval(-own.estimate, -own.upper, -own.lower)


def segments(
    by: str,
    each: tuple[Segment, ...],
    confidence: float | None,
    cap: float | None,
    floor: float | None,
) -> Iterator[str]:
    """With no `confidence`, the intervals are no guarantee."""

    hold = "would hold together if nothing changed"
    hold = hold if confidence is None else f"hold together with {percent(confidence)} confidence"
    capped = "" if cap is None else f", with each row's cost capped at {figure(cap)}"
    capped += "" if floor is None else f"; no row's cost counts as below {figure(floor)}"
    yield f"By {listing([by])}, the ranges in brackets {hold}{capped}."
    gains = sum(own.rows * (own.estimate or 0) for own in each) < 0
    for own in (own for own in each if not own.too_small):
        shares = (f"; {listing([a])} {interval(share, '%')}" for a, share in own.shares.items())
        rows = counted(own.rows, "row")
        mean = f"gain {interval(_negated(own))}" if gains else f"cost {interval(own)}"
        yield f"{listing([own.name])}, {rows}: {mean} per row{''.join(shares)}."
    if small := [own.name for own in each if own.too_small]:
        yield f"Too small for a bound: {listing(small, 12)}."
    gaps = gaps_of(each)
    for gap in gaps[:2] if len(gaps) == 3 else gaps:  # two actions have the same gap
        what = "cost" if gap.action is None else f"the share of {listing([gap.action])}"
        if gains and gap.action is None:
            what = "gain"
            gap = replace(gap, lowest=gap.highest, highest=gap.lowest, shown=gap.shown[::-1])
        size = interval(gap, "" if gap.action is None else " points")
        yield (
            f"The widest gap in {what} is {size}{'' if gap.lower else ', and may be chance'}. Here "
            f"{listing([gap.lowest])} was lowest and {listing([gap.highest])} highest."
            + (
                f" {listing(gap.shown[:1])} is shown to be above {listing(gap.shown[1:])}."
                if gap.shown
                else ""
            )
        )


def influence(by: str, own: Any) -> Iterator[str]:
    if own is None:
        yield f"The decisions don't read {listing([by])}, though other columns may stand in for it."
        return
    size = f", by {figure(own.shift, 3)} on average" if own.shift else ""
    yield (
        f"The decisions read {listing([by])}: another value there would change {own.changed:,} of "
        f"{counted(own.rows, 'decision')} ({_share(own.changed / own.rows)}){size}."
    )


def mix(certificate: Certificate) -> Iterator[str]:
    """The mix of classes that the bounds are for."""
    if not (shares := certificate.class_shares) or not certificate.guarantee:
        return
    each = [f"{_share(share)} {listing([label])}" for label, share in shares[:_MOST_CLASSES]]
    said = f"It is for a mix of {', '.join(each)}{' and others' * (len(shares) > len(each))}"
    if certificate.base_rate:
        yield f"{said}, by the base rate. Each class's rows must be a random sample of that class."
    else:
        yield f"{said}, as in these rows. If classes were sampled unevenly, give --base-rate."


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
    if certificate.heavy_tail and certificate.guarantee and certificate.share_over_cap is not None:
        share = at_most(100 * certificate.share_over_cap)
        yield f"At most {share}% of rows cost more than the cap. {_heavy_tail(certificate)}"
    if (scopes := certificate.scopes) and certificate.guarantee and not certificate.scope:
        yield f"At the same confidence, {_scope(scopes[len(scopes) // 2], certificate.gains)}."
    if certificate.unlabelled_rows:
        said = (
            f"{counted(certificate.unlabelled_rows, 'row')} had no target, so this covers only "
            "rows like the labelled ones."
        )
        if worst := certificate.bound("worst cost"):
            said += f" With unlabelled rows at their worst cost, the bound is {_upper(worst)}."
        yield said


def _cost(certificate: Certificate, cost: Bound) -> Iterator[str]:
    rows, sure, details = counted(cost.rows, "row"), certificate.guarantee, cost.details
    among = _among(certificate, cost)
    gains = certificate.gains
    mean = "capped " * certificate.heavy_tail + ("mean gain" if gains else "mean cost")
    textbook = details["hoeffding_upper"]
    mean += " over all rows" * (certificate.scope is not None)
    if certificate.log:
        yield from log_wording.basis(certificate, cost, among)
    elif sure:
        yield (
            f"Their {mean}{among} was {_mean(cost.estimate, gains)} on {rows} that the model never "
            "learned from. The bound adds a margin for the luck of the sample, by Gaffke's method; "
            f"Hoeffding's, the looser textbook one, gives "
            f"{at_least(-textbook) if gains else at_most(textbook)} as a cross-check."
        )
    else:
        yield (
            f"The figure{among} is from {rows}, decided by a model that never learned from them. "
            f"If they were independent and nothing changed, the {'gain' if gains else 'cost'} "
            f"would be {_bounded(cost.weakness, gains)} "
            f"({percent(certificate.confidence)} confidence)."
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


def _heavy_tail(certificate: Certificate) -> str:
    if certificate.scopes:
        return "A scope needs no cap; or limit the costs themselves, as in min(amount, 10000)."
    if certificate.loss == "squared":
        return "A loss that grows more slowly would suit: --loss absolute, or under=4,over=1."
    return "Decide on the target's logarithm, unless the cap is the most that a row can truly cost."


def savings(certificate: Certificate) -> list[str]:
    bounds = (b for b in certificate.bounds if b.is_saving and b.scope is None)
    each = [_saving(certificate, bound) for bound in bounds]
    free = ["The rivals need not keep the limits."] * bool(each and certificate.limits)
    return [*each, *free] or [f"No saving is given: {certificate.saving_withheld}."]


def _saving(certificate: Certificate, bound: Bound) -> str:
    cost, lower, own = certificate.bound("cost", bound.among), -bound.weakness, bound.details
    some = f", on the {counted(bound.rows, 'row')} with one" if bound.rows < cost.rows else ""
    some = some.replace("with one", "where that was tried") if certificate.log else some
    some = some or ", over all rows" * (certificate.scope is not None)
    column = own["column"] or certificate.baseline
    start = (
        f"Against {rival(own['rival'], column, own['action'], not certificate.log)}{some}, they "
    )
    per_row, capped = f"per row{_among(certificate, bound)}", ""
    if certificate.log and (floor := cost.details["floor"]) is not None:
        top = "" if bound.cap is None else f" and up to {figure(bound.cap)}"
        capped = f", with costs counted from {figure(floor)}{top}"
    elif bound.cap is not None and own["capped"] == "costs":
        per_row += f" (both costs capped at {figure(bound.cap)})"
    elif bound.cap is not None:
        capped = f", if no row counts as losing more than {figure(bound.cap)} to it"
    if certificate.log and not bound.estimate:
        return f"{start}are the same decisions on these rows."
    if own["rival"] == "policy" and not bound.estimate:
        return f"{start}cost the same {per_row}: no saving is shown."
    if bound.estimate <= 0:
        return f"{start}cost {figure(-bound.estimate)} more {per_row}: no saving is shown."
    start += (
        f"{'would have saved' if certificate.log else 'saved'} {figure(bound.estimate)} {per_row}"
    )
    if not certificate.guarantee:
        return f"{start}.{log_wording.hidden_cause(own.get('hidden_cause'))}"
    if own.get("heavy_tail"):
        return f"{start}. That is not proven, since rare, very large costs could undo it."
    if lower > 0:
        return f"{start}; the saving is at least {at_least(lower)}, at the same confidence{capped}."
    needed = "no practical number of rows would prove it"
    if rows := own["rows_needed"]:
        needed = f"it would take about {rounded_up(rows):,} rows to certify on, in all"
    return f"{start}. That is not proven (the lower bound is {at_least(lower)}); {needed}."


def _all(certificate: Certificate, quantity: str) -> list[Bound]:
    return [b for b in certificate.bounds if b.quantity == quantity and b.scope is None]


def _upper(bound: Bound) -> str:
    return at_most(bound.weakness)


def _among(certificate: Certificate, bound: Bound) -> str:
    return "" if bound.among == "all" else f" for a {bound.among} {listing([certificate.unit])}"
