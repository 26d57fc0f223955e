from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from minrisk.answers import Money, share
from minrisk.cli.destinations import TO_A_FILE, Writing
from minrisk.cli.options import (
    AS_FOUND,
    By,
    Costs,
    Data,
    Json,
    Limits,
    Model,
    Reading,
    Sample,
    Scheduler,
    Spec,
    TableOutput,
    chosen_loss,
)
from minrisk.cli.output import note, print_json, progress_bar
from minrisk.cli.showing import BRIEFLY, Showing
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.tables import Table

_MOST_CAUSES = 20


def decide(
    model: Model,
    data: Data,
    /,
    *,
    output: TableOutput = None,
    costs: Costs = None,
    loss: Spec = None,
    fallback: Annotated[
        str | None, Parameter(help="The action for rows with a caution.", metavar="ACTION")
    ] = None,
    reasons: Annotated[
        int,
        Parameter(
            help="Add this many reasons for each decision, and how near the call was.",
            metavar="COUNT",
            show_default=False,
        ),
    ] = 0,
    limits: Annotated[
        Limits,
        Parameter(
            help='A limit on these rows, such as "count(decision=review) <= 200". Repeatable.'
        ),
    ] = (),
    by: Annotated[By, Parameter(help="Each limit holds within each value of this.")] = None,
    explore: Annotated[
        float | None,
        Parameter(
            help="Decide this share at random, and add a propensity column.", metavar="SHARE"
        ),
    ] = None,
    seed: Annotated[int | None, Parameter(help="Fixes the draws of --explore.")] = None,
    json: Json = False,
    sample: Sample = None,
    scheduler: Scheduler = None,
    showing: Showing = BRIEFLY,
    writing: Writing = TO_A_FILE,
    reading: Reading = AS_FOUND,
) -> None:
    """Write each row with its decision and expected loss, or its cluster or coordinates."""
    from minrisk.files import load_fitted
    from minrisk.policy.policy import Policy, as_policy
    from minrisk.rules.decision_table import DecideOptions
    from minrisk.rules.exploring import Exploration

    writing.check(output, data, model, costs)
    fitted = load_fitted(model, "decide")
    options: dict[str, Any] = {"--costs": costs, "--loss": loss, "--fallback": fallback, "--by": by}
    options |= {"--limit": limits or None, "--explore": explore, "--reasons": reasons or None}
    for option, given in options.items():
        if given is not None:
            as_policy(fitted, option)
    chosen, is_policy = chosen_loss(costs, loss), isinstance(fitted, Policy)
    asked = DecideOptions(fallback, limits, by, Exploration.of(explore, seed), reasons)
    named = is_policy and bool(fitted.decider.space(fitted.settled(chosen)).actions)
    seen = _Seen(is_policy, named, {} if json and not output else None)
    with (
        progress_bar(shown=output is not None) as progress,
        reading.parts(data).running(scheduler, progress) as parts,
    ):
        writing.check_input(output, parts.first)
        work = fitted.decided
        if is_policy:
            asked = asked.for_parts(fitted.decider, parts)
            work = partial(work, loss=chosen, options=asked)
        large, allocation = len(parts) > parts.sample_size(sample), None
        if limits or by is not None:  # each decision then depends on all the rows
            whole, allocation = fitted.allocated(parts.whole(), chosen, asked)
            tables, large = seen.through(iter([whole])), False
        else:
            blocks = parts.map(work, "deciding") if large else iter([work(parts.whole())])
            tables = seen.through(blocks)
        if output is None and json:
            for _ in tables:
                pass
        elif large:
            writing.blocks(tables, output, parts)
        else:
            writing.whole(next(tables), output)

    summary = (
        {"actions": seen.counts, "expected_loss": seen.mean, "cautions": seen.cautions}
        if is_policy
        else {}
    )
    if allocation:
        summary["allocation"] = allocation.to_dict()
    if json:
        print_json({"rows": seen.rows, **summary, **writing.json(output), "columns": seen.columns})
    elif is_policy:
        note(*seen.sentences(money := showing.money(fitted.money)))
        note(*(allocation.sentences(money) if allocation else ()))
        if seen.cautions:
            fate = (
                "--fallback ACTION would set their decision"
                if fallback is None
                else "they got the fallback"
            )
            note(f"A caution marks {counted(seen.cautions, 'row')} as unusual; {fate}.")
        for cause, count in seen.causes.most_common(_MOST_CAUSES) if showing.verbose else ():
            note(f"  {counted(count, 'row')}: {cause}")
    else:
        note(f"Placed {counted(seen.rows, 'row')}. The lower its log density, the odder a row.")
    changed = {
        "these limits": allocation and allocation.changed,
        "--fallback": fallback is not None and seen.cautions,
        "--explore": explore,
    }
    if any(changed.values()) and fitted.certificate:
        own = "its cost and its promises" if fitted.certificate.limits else "its cost"
        causes = " or ".join(filter(changed.get, changed))
        note(f"The model's certificate of {own} is for the decisions without {causes}.")
    if chosen is not None and fitted.target.settle(chosen) != fitted.loss and fitted.certificate:
        note("The model's certificate is for its own costs; `minrisk certify` gives one for these.")


@dataclass
class _Seen:
    """A summary of the blocks that pass through. `columns`, if given, collects the new ones."""

    has_decisions: bool
    has_actions: bool
    columns: dict[str, list[Any]] | None
    rows: int = 0
    decided: int = 0
    costed: int = 0
    total: float = 0.0
    causes: Counter[str] = field(default_factory=Counter)
    actions: Counter[Any] = field(default_factory=Counter)

    def through(self, tables: Iterator["Table"]) -> Iterator["Table"]:
        for table in tables:
            self.rows += len(table)
            if self.columns is not None:
                for name in table.added:
                    self.columns.setdefault(name, []).extend(table.series(name).to_list())
            if self.has_decisions:
                decisions = table.series(table.added[0]).drop_nulls()
                self.decided += len(decisions)
                costs = table.series(table.added[1]).drop_nans()
                self.total, self.costed = (
                    self.total + float(costs.sum()),
                    self.costed + costs.count(),
                )
                self.causes.update(table.series(table.added[-1]).drop_nulls().to_list())
                if self.has_actions:
                    self.actions.update(decisions.to_list())
            yield table

    def sentences(self, money: Money) -> Iterator[str]:
        counts = (self.counts or {}).items()
        each = ", ".join(f"{n:,} {action} ({share(n / self.decided)})" for action, n in counts)
        yield f"Decided {counted(self.decided, 'row')}{each and ': ' + each}."
        kind, size = "gain" if self.total < 0 else "cost", abs(self.mean)
        yield (
            f"The model expects a {kind} of {money.about(size)} {money.rate()}, and "
            f"{money.amount(abs(self.total))} for all of these."
        )

    @property
    def cautions(self) -> int:
        return self.causes.total()

    @property
    def counts(self) -> dict[Any, int] | None:
        return dict(self.actions.most_common()) if self.has_actions else None

    @property
    def mean(self) -> float:
        return self.total / self.costed
