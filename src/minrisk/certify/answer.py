"""A certificate's answer, for a reader who is no statistician. `wording` has the details."""

import math
from collections.abc import Iterator, Sequence

from minrisk.answers import BOUNDS, CARE, SAVES, SURE, Money, cost_heading, mix, share
from minrisk.certify import log_wording, wording
from minrisk.certify.bound import Bound
from minrisk.certify.certificate import Certificate, Saving
from minrisk.errors import listing
from minrisk.training.scopes import RowScope
from minrisk.words import counted, figure, percent


def answer(
    certificate: Certificate, money: Money, caveats: Sequence[str] = ()
) -> dict[str, list[str]]:
    """The sentences under each heading. The `caveats` among its assumptions come first."""
    assumed = [*log_wording.assumption(certificate), *certificate.assumptions]
    return {
        CARE: [each for each in assumed if each in caveats],
        cost_heading(certificate.gains): list(_costs(certificate, money)),
        SAVES: list(_savings(certificate, money)),
        "Limits": certificate.limit_sentences(),
        SURE: [*_sureness(certificate), *(each for each in assumed if each not in caveats)],
        "Decisions": list(_decisions(certificate)),
    }


def _costs(certificate: Certificate, money: Money) -> Iterator[str]:
    sure, gains, scope = certificate.guarantee, certificate.gains, certificate.scope
    if scope is not None:
        rows = f"for {RowScope(scope.limits)}, which is {share(scope.share)} of the rows"
        yield f"{rows}: {money.cost(scope.estimate, scope.upper, gains)}."
        return
    for bound in (b for b in certificate.bounds if b.quantity == "cost" and b.scope is None):
        among = f"for a {bound.among} {listing([certificate.unit])}: " * (bound.among != "all")
        if certificate.loss == "zero-one" and bound.cap is None and money == Money():
            most = f", and at most {figure(100 * bound.weakness, 3, math.ceil)}% on average" * sure
            yield f"{among}about {figure(100 * bound.estimate, 3)}% of decisions are wrong{most}."
        else:
            yield f"{among}{money.cost(bound.estimate, bound.upper if sure else None, gains)}."
        yield from _counting(bound, money, sure)
    if certificate.heavy_tail and sure:
        yield "A few rows cost so much that nothing can be promised of the full average."


def _counting(bound: Bound, money: Money, sure: bool) -> Iterator[str]:
    """How the figures count a very large cost, gain or group."""
    own, limits = bound.details, []
    if bound.cap is not None:
        limits.append(f"no row as costing over {money.amount(bound.cap)}")
    if sure and (floor := own["floor"]) is not None:
        limits.append(
            f"no row as gaining over {money.amount(-floor)}"
            if floor < 0
            else f"no row as costing under {money.amount(floor)}"
        )
    if sure and own["size_limit"]:
        limits.append(own["size_limit"].replace(" for more than", " as more than"))
    if limits:
        full = ""
        if own["rows_over_cap"]:
            mean = own["uncapped_estimate"]
            full = f" In full, the {'gain' if mean < 0 else 'cost'} was {money.about(abs(mean))}."
        yield f"That counts {', and '.join(limits)}.{full}"


def _savings(certificate: Certificate, money: Money) -> Iterator[str]:
    if not (savings := certificate.savings):
        yield f"unknown: {certificate.saving_withheld}."
        return
    if (scope := certificate.scope) is not None and scope.saving is not None:
        yield f"on those rows, {_saving(certificate, scope.saving, scope.rows, money)}"
    else:
        yield _saving(certificate, savings[0], certificate.rows, money)
    # Another rival is worth a line only if it may do as well.
    nearest = min(savings[1:], key=lambda each: each.estimate, default=None)
    if nearest and (nearest.lower <= 0 or (certificate.guarantee and not nearest.proven)):
        among = "" if scope is None else "over all rows, "
        yield among + _saving(certificate, nearest, certificate.rows, money)


def _saving(certificate: Certificate, saving: Saving, rows: int, money: Money) -> str:
    rival = wording.rival(saving.against, saving.column, saving.action, False)
    if saving.against == "rule":
        rival = f"going by {listing([saving.column])} alone"
    if saving.rows < rows and certificate.known is None:
        rival += f" (on the {counted(saving.rows, 'row')} where that is known)"
    if saving.estimate <= 0:
        less = f"{money.about(-saving.estimate)} {money.rate()} better"
        return f"nothing against {rival}, which did {less if saving.estimate else 'as well'}."
    said = f"about {money.about(saving.estimate)} {money.rate()} against {rival}"
    if not certificate.guarantee:
        return f"{said}.{log_wording.hidden_cause(saving.hidden_cause)}"
    if saving.proven:
        capped = (
            ""
            if saving.cap is None
            else f", counting a row's cost up to {money.amount(saving.cap)}"
        )
        if saving.cap is not None and not certificate.own_cap and not certificate.log:
            capped = f", if no row counts as losing over {money.amount(saving.cap)} to it"
        return f"{said}, and at least {money.at_least(saving.lower)}{capped}."
    if saving.lower > 0:
        return f"{said}, but that is not proven; --verbose says why."
    more = (
        f" It would take about {wording.rounded_up(saving.rows_needed):,} test rows."
        if saving.rows_needed
        else ""
    )
    return f"{said}, but that could be luck.{more}"


def _sureness(certificate: Certificate) -> Iterator[str]:
    rows = counted(certificate.rows, "row")
    if certificate.doubt:
        yield f"no guarantee, since {certificate.doubt}."
    elif not certificate.guarantee:
        yield f"no guarantee. This is a backtest: how it would have done on {rows} from later on."
    else:
        level = percent(certificate.confidence)
        yield f"{level} sure of {BOUNDS}, from a test on {rows} that the model never saw."
    if certificate.class_shares and certificate.guarantee:
        whence = "by the base rate" if certificate.base_rate else "as here (see --base-rate)"
        yield f"It is for {mix(dict(certificate.class_shares))}, {whence}."
    if certificate.unlabelled_rows:
        lacking = counted(certificate.unlabelled_rows, "row")
        yield f"{lacking} had no outcome, so this covers only rows like those that had one."


def _decisions(certificate: Certificate) -> Iterator[str]:
    if certificate.actions:
        yield f"{mix(certificate.actions)}."
    elif (mean := certificate.cost.details.get("mean_decision")) is not None:
        yield f"They average {figure(mean)}."
