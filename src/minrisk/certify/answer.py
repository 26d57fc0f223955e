"""A certificate's answer, for a reader who is no statistician. `wording` has the details."""

import math
from collections.abc import Iterator

from minrisk.answers import BOUNDS, CARE, SAVES, SURE, Money, cost_heading, mix, share
from minrisk.certify import log_wording, wording
from minrisk.certify.bound import Bound
from minrisk.certify.certificate import Certificate, Saving, Scope
from minrisk.errors import listing
from minrisk.training.scopes import RowScope
from minrisk.words import counted, figure, percent

_MOST_RIVALS = 3  # of a log's actions, each taken on every row

# How the assumptions of an ordinary certificate start. Any other remark is a warning.
_ROUTINE = (
    *("This assumes", "For a known", "The rows are ordered", "The decisions were chosen"),
    *("Means are weighted", "The segments' figures", "The saved model was then"),
)


def answer(certificate: Certificate, money: Money) -> dict[str, list[str]]:
    """The sentences under each heading."""
    routine = [each for each in certificate.assumptions if each.startswith(_ROUTINE)]
    return {
        CARE: [*_beaten(certificate), *(a for a in certificate.assumptions if a not in routine)],
        cost_heading(certificate.gains): list(_costs(certificate, money)),
        SAVES: list(_savings(certificate, money)),
        "Limits": certificate.limit_sentences(),
        SURE: [*_sureness(certificate), *log_wording.assumption(certificate), *routine],
        "Decisions": list(_decisions(certificate)),
    }


def as_promised(new: Certificate, stored: Certificate | None, money: Money) -> list[str]:
    """A line if new rows cost no more than the stored bounds. A remark says if they cost more."""
    costs = [bound for bound in new.bounds if bound.quantity == "cost" and bound.scope is None]
    if stored is None or not stored.guarantee:
        return []
    promised = [(stored.bound("cost", bound.among) or stored.cost).weakness for bound in costs]
    if any(bound.estimate > most for bound, most in zip(costs, promised, strict=True)):
        return []
    most = max(promised)
    claim = (
        f"a gain of at least {money.at_least(-most)}"
        if most < 0
        else f"a cost of at most {money.at_most(most)}"
    )
    return [f"these rows keep to what the fit promised: {claim} {money.rate()}."]


def _beaten(certificate: Certificate) -> Iterator[str]:
    rivals = (saving for saving in certificate.savings if saving.against != "policy")
    if (
        best := min(rivals, key=lambda saving: saving.estimate, default=None)
    ) and best.estimate < 0:
        yield f"In the test, {_rival(best)} did better than these decisions."


def _rival(saving: Saving) -> str:
    if saving.against == "rule":
        return f"going by {listing([saving.column])} alone"
    return wording.rival(saving.against, saving.column, saving.action, False)


def qualifications(certificate: Certificate, cap: float | None, money: Money) -> str:
    """What a verdict on the certificate is limited to, as the end of a sentence."""
    said = "" if cap is None else f", under a cap of {money.amount(cap)} a row"
    if (certificate.known is None) != (certificate.new is None):
        said += f", only for a {certificate.cost.among} {listing([certificate.unit])}"
    return said + ", on rows like the labelled ones" * bool(certificate.unlabelled_rows)


def _scope(certificate: Certificate) -> Scope | None:
    """The narrower claim, where it proves a saving that the one over all rows does not."""
    return None if (saving := certificate.saving) and saving.proven else certificate.scope


def _among(certificate: Certificate, bound: Bound) -> str:
    """The opening of a sentence on a bound that has no scope."""
    if bound.among != "all":
        return f"for a {bound.among} {listing([certificate.unit])}: "
    return "" if _scope(certificate) is None else "over all rows: "


def _costs(certificate: Certificate, money: Money) -> Iterator[str]:
    sure, gains, scope = certificate.guarantee, certificate.gains, _scope(certificate)
    for bound in (b for b in certificate.bounds if b.quantity == "cost" and b.scope is None):
        among = _among(certificate, bound)
        if certificate.loss == "zero-one" and bound.cap is None and money == Money():
            most = f", and at most {figure(100 * bound.weakness, 3, math.ceil)}% on average" * sure
            yield f"{among}about {figure(100 * bound.estimate, 3)}% of decisions are wrong{most}."
        else:
            yield f"{among}{money.cost(bound.estimate, bound.upper if sure else None, gains)}."
        yield from _counting(bound, money, sure)
    if certificate.heavy_tail and sure:
        yield "A few rows cost so much that nothing can be promised of the full average."
    if scope is not None:
        rows = f"for {RowScope(scope.limits)} ({share(scope.share)} of rows)"
        only = qualifications(certificate, None, money)
        yield f"{rows}, counted in full: {money.cost(scope.estimate, scope.upper, gains)}{only}."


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
        limits.append(own["size_limit"])
    if limits:
        full = ""
        if own["rows_over_cap"]:
            mean = own["uncapped_estimate"]
            full = f" In full, the {'gain' if mean < 0 else 'cost'} was {money.about(abs(mean))}."
        yield f"That counts {', and '.join(limits)}.{full}"


def _savings(certificate: Certificate, money: Money) -> Iterator[str]:
    quantities = dict.fromkeys(b.quantity for b in certificate.bounds if b.is_saving)
    bounds = [bound for bound in map(certificate.bound, quantities) if bound]
    if not (savings := list(zip(certificate.savings, bounds, strict=False))):
        yield f"unknown: {certificate.saving_withheld}."
        return
    # Besides the user's own rivals, the nearest is worth a line if it may do as well.
    nearest = min(savings[1:], key=lambda pair: pair[0].estimate, default=savings[0])[0]
    for k, (saving, bound) in enumerate(savings):
        close = saving.lower <= 0 or (certificate.guarantee and not saving.proven)
        own = not k or saving.against == "baseline" or (certificate.log and k <= _MOST_RIVALS)
        if own or (saving is nearest and close):
            rows = (certificate.bound("cost", bound.among) or bound).rows
            yield _among(certificate, bound) + _saving(certificate, saving, rows, money)
    if (scope := _scope(certificate)) and scope.saving:
        within = _saving(certificate, scope.saving, scope.rows, money)
        yield f"for {RowScope(scope.limits)}: {within}"


def _saving(certificate: Certificate, saving: Saving, rows: int, money: Money) -> str:
    rival = _rival(saving)
    if saving.rows < rows:
        rival += f" (on the {counted(saving.rows, 'row')} where that is known)"
    if saving.estimate <= 0:
        less = f"{money.about(-saving.estimate)} {money.rate()} better"
        return f"no saving: {rival} did {less if saving.estimate else 'as well'}."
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
            capped = f", counting up to {money.amount(saving.cap)} on a row where that did better"
        return f"{said}, and at least {money.at_least(saving.lower)}{capped}."
    if saving.lower > 0:
        return f"{said}, but that is not proven; --verbose says why."
    more = (
        f" A proof would take about {wording.rounded_up(saving.rows_needed):,} test rows in all."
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
        whence = "the base rate says" if certificate.base_rate else "in this table"
        yield f"It assumes outcomes of {mix(dict(certificate.class_shares))}, as {whence}."
    if certificate.unlabelled_rows:
        lacking = counted(certificate.unlabelled_rows, "row")
        yield f"{lacking} had no outcome, so this covers only rows like those that had one."


def _decisions(certificate: Certificate) -> Iterator[str]:
    among = _among(certificate, certificate.cost) * (certificate.cost.among != "all")
    if certificate.actions:
        yield f"{among}{mix(certificate.actions)}."
    elif (mean := certificate.cost.details.get("mean_decision")) is not None:
        yield f"{among}they average {figure(mean)}."
