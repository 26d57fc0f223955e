import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from minrisk import words
from minrisk.answers import BOUNDS, SAVES, SURE, TO_DO, Money, cost_heading
from minrisk.cli.options import (
    AS_FOUND,
    NO_LOG,
    AtMost,
    By,
    Cap,
    Columns,
    Confidence,
    Costs,
    Data,
    GroupBy,
    Groups,
    Independent,
    Json,
    Logged,
    Reading,
    Spec,
    Target,
    Time,
    chosen_loss,
)
from minrisk.cli.output import notes, plain, print_json, print_table, say
from minrisk.cli.showing import BRIEFLY, Showing, print_answer
from minrisk.errors import InputError, listing
from minrisk.words import at_least, counted, figure, percent

if TYPE_CHECKING:
    from minrisk.certify.auditing import Audit

Tried = Annotated[
    int,
    Parameter(help="Further candidates, all fixed before any test result was seen.", metavar="M"),
]
_MOST_SHOWN = 5
_FRESH = (
    "This holds only if every candidate was fixed before any result on these rows was seen; "
    "--tried counts those not listed. A candidate tuned on these rows needs fresh rows."
)


def audit(
    data: Data,
    /,
    *,
    target: Target,
    decisions: Annotated[
        list[str],
        Parameter(help="A column for each model, rule or prompt.", consume_multiple=True),
    ],
    costs: Costs = None,
    loss: Spec = None,
    tried: Tried = 0,
    cap: Cap = None,
    confidence: Confidence = 0.95,
    at_most: AtMost = None,
    by: By = None,
    group: GroupBy = None,
    groups: Groups = None,
    time: Time = None,
    independent: Independent = False,
    json: Json = False,
    showing: Showing = BRIEFLY,
    logged: Logged = NO_LOG,
    ignore: Annotated[Columns, Parameter(help="A log's columns from after the action.")] = (),
    reading: Reading = AS_FOUND,
) -> int:
    """Bound the cost of decisions that you already have, and pick the best."""
    from minrisk.certify.auditing import audit as run

    if at_most is not None and not math.isfinite(at_most):
        raise InputError("--at-most must be a finite number")
    chosen, table = chosen_loss(costs, loss), reading.whole(data)
    found = run(
        table,
        target,
        decisions,
        chosen,
        confidence=confidence,
        tried=tried,
        cap=cap,
        by=by,
        ignore=ignore,
        **asdict(logged),
        group=group,
        groups=groups,
        time=time,
        independent=independent,
    )
    met = at_most is None or found.proves(at_most)
    remarks = [
        line for name in (target, *decisions) for line in table.labels(table.find(name)).notes
    ]
    if found.rows_without_target:
        remarks.append(
            f"left out {counted(found.rows_without_target, 'row')} with no target; the bounds "
            "are for rows like those that have one"
        )
    if found.rows_suggested:
        remarks.append(
            f"left out {counted(found.rows_suggested, 'row')} that `minrisk suggest` picked, "
            "since those are no random sample"
        )
    remarks += found.notes
    terms = [_assumption(found), _FRESH]
    notes([*remarks, *terms] if json else remarks)
    if json:
        limit = {} if at_most is None else {"at_most": at_most, "certified": met}
        print_json(plain(found) | limit | {"notes": [*table.notes, *remarks, *terms]})
        return int(not met)
    _answer(found, showing.money(), [] if at_most is None else [_verdict(found, at_most)])
    if showing.verbose:
        say()
        _describe(found)
    if found.by is not None:
        from minrisk.certify.wording import segments

        say()
        say(f"The decisions in {found.best!r}:")
        level = None if found.drift or found.doubt else found.confidence
        say(*segments(found.by, found.segments, level, found.cap, None), indent="  ")
    return int(not met)


def _answer(found: "Audit", money: Money, verdicts: list[str]) -> None:
    sure, gains, lead = not (found.drift or found.doubt), found.estimate < 0, found.lead
    among = f", the best of {len(found.rules)} on these rows" * (len(found.rules) > 1)
    costs = [
        f"{listing([rule.name])}: " * (len(found.rules) > 1)
        + f"{money.cost(rule.estimate, rule.upper if sure else None, gains)}."
        for rule in found.rules[:_MOST_SHOWN]
    ]
    if found.cap is not None or any(rule.clipped_rows for rule in found.rules):
        ends = " to ".join(map(money.amount, (found.low, found.high)))
        costs.append(f"That counts each row's cost only within {ends}.")
        costs += [
            f"In full, {listing([rule.name])} comes to {money.cost(rule.unclipped, None, gains)}."
            for rule in found.rules[:_MOST_SHOWN]
            if rule.clipped_rows
        ]
    saves = []
    if lead is not None:
        proof = (
            f", and at least {money.at_least(lead.lower)}"
            if lead.lower > 0
            else ", but that could be luck"
        )
        rival = f"{money.rate()} against {listing([lead.runner_up])}"
        saves.append(f"about {money.about(lead.estimate)} {rival}{proof * sure}.")
    level = f"{percent(found.confidence)} sure of {BOUNDS}, from {counted(found.rows, 'row')}."
    lacking = f"{counted(found.rows_without_target, 'row')} had no outcome, and are not covered."
    print_answer(
        {
            "Verdict": verdicts,
            TO_DO: [f"use the decisions in {listing([found.best])}{among}."] * bool(among),
            cost_heading(gains): costs,
            SAVES: saves,
            SURE: [
                level * sure,
                lacking * bool(found.rows_without_target),
                _assumption(found),
                _FRESH,
            ],
        }
    )


def _verdict(found: "Audit", at_most: float) -> str:
    capped = "capped " * (found.cap is not None)
    claim = f"a {capped}cost of at most {figure(at_most, 10)} a row"
    if not found.proves(at_most):
        return f"Not certified{', since the rows drift' * bool(found.drift)}: {claim}."
    if found.rows_without_target:
        return (
            f"Certified only for rows like those with a target: {claim}. Nothing is known of "
            f"the {counted(found.rows_without_target, 'row')} with none."
        )
    return f"Certified: {claim}."


def _assumption(found: "Audit") -> str:
    if found.doubt:
        return f"This is no guarantee: {found.doubt}."
    if found.drift:
        return (
            f"The rows drift along {listing([found.drift])}, so this is no guarantee: the bounds "
            "are what would hold if nothing changed."
        )
    noun = "groups" if found.groups else "rows"
    largest = (
        f" None may have more than {found.largest_group:,} rows, the most here."
        if found.largest_group
        else ""
    )
    return (
        f"This assumes that new {noun} resemble these, and that {noun} are independent of one "
        f"another.{largest}"
    )


def _describe(found: "Audit") -> None:
    best, up = repr(found.best), words.at_most
    groups = f" in {counted(found.groups, 'group')} ({found.grouped_by})" if found.groups else ""
    hold = "If nothing drifted, the bounds would hold" if found.drift else "The bounds hold"
    hold = "If the log were sound, the bounds would hold" if found.doubt else hold
    say(
        f"{counted(found.rows, 'row')}{groups}, {counted(found.candidates, 'candidate')}, loss: "
        f"{found.loss}. {hold} together with {percent(found.confidence)} confidence."
    )
    header = ["decisions", "mean cost", "at most", "by Hoeffding"]
    rows = [
        [
            r.name,
            r.estimate,
            _rounded_up(r.upper),
            _rounded_up(r.hoeffding_upper),
            r.clipped_rows,
            r.unclipped,
        ]
        for r in found.rules
    ]
    header += ["rows clipped", "unclipped mean"] * any(r.clipped_rows for r in found.rules)
    print_table(header, [row[: len(header)] for row in rows])
    say()
    if found.cap is not None or len(header) > 4:
        say(
            f"A row's cost is counted from {figure(found.low)} up to a cap of "
            f"{figure(found.high)}. The bounds say nothing of any cost beyond that."
        )
    say(
        f"Is the cost on the sample small? The best, {best}, costs {figure(found.estimate)} a row.",
        "Will new rows be like the sample? These rows can't say, since they drift."
        if found.drift
        else "Will new rows be like the sample? This log can't say; see below."
        if found.doubt
        else f"Will new rows be like the sample? Its expected cost is at most {up(found.gap)} "
        f"more: {up(found.upper)} a row.",
    )
    if (lead := found.lead) and not (found.drift or found.doubt):
        verdict = (
            "so it is the better" if lead.lower > 0 else "so these rows don't settle the order"
        )
        say(
            f"It saves {figure(lead.estimate)} a row against {lead.runner_up!r}. The expected "
            f"saving is from {at_least(lead.lower)} to {up(lead.upper)} (a separate "
            f"{percent(found.confidence)} claim), {verdict}."
        )


def _rounded_up(bound: float) -> float:
    """So that what the table prints still holds."""
    return float(words.at_most(bound).replace(",", ""))
