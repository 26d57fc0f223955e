"""A certificate's figures, and the same in plain words."""

from dataclasses import dataclass, replace
from typing import Any

from minrisk.errors import InputError, listing
from minrisk.words import at_least, at_most, counted, figure, percent


@dataclass(frozen=True)
class Saving:
    """How much less than a rival the decisions cost, row by row.

    The rival is the baseline `column`, or else always taking `action`. `lower` holds at the
    certificate's confidence, on its own. `rows_needed` forecasts how many rows in all would prove
    a saving that is not yet proven; it is None if there is no saving to prove.
    """

    column: str | None
    action: Any
    estimate: float
    lower: float
    proven: bool
    rows: int
    rows_needed: int | None
    cap: float | None

    @property
    def rival(self) -> str:
        if self.column is not None:
            return f"the decisions in {listing([self.column])}"
        action = (
            figure(self.action, 6) if isinstance(self.action, float) else listing([self.action])
        )
        return f"the best constant action, always {action}"


@dataclass(frozen=True)
class Groups:
    """The same figures with every group counting once, whatever its rows."""

    by: str
    count: int
    estimate: float
    upper: float


@dataclass(frozen=True)
class Certificate:
    """With probability `confidence`, the expected cost of a new row is at most `upper`.

    Costs are counted up to `cap`, where there is one. When `method` is "backtest" the rows change
    over time, and the figures describe a past period: they are no guarantee.
    """

    estimate: float
    upper: float
    hoeffding_upper: float
    confidence: float
    rows: int
    method: str
    cap: float | None
    loss: str
    own_cap: bool  # the user gave the cap
    uncapped_estimate: float
    rows_over_cap: int
    floor: float | None  # gains are counted down to here, if they have no limit of their own
    unlabelled_rows: int  # in the whole table
    worst_case_upper: float | None  # with unlabelled rows at their worst cost
    saving: Saving | None
    saving_withheld: str | None
    groups: Groups | None
    time: str | None
    size_limit: str | None  # in words: the most that a group or a weighted row counts for
    assumptions: tuple[str, ...]

    @property
    def guarantee(self) -> bool:
        return self.method != "backtest"

    def proves(self, limit: float) -> bool:
        """Whether the cost per row is certified to be at most `limit`."""
        if self.cap is not None and not self.own_cap:
            raise InputError(
                "this loss has no upper limit, so a limit on its mean can only be certified under "
                "a cap on one row's cost; give your own with --cap"
            )
        return self.guarantee and self.upper <= limit

    def covering(self, other: "Certificate") -> "Certificate":
        """These figures, with bounds that hold even if `other`'s rows are the honest ones."""
        saving = self.saving
        if saving and other.saving and other.saving.lower < saving.lower:
            weaker = other.saving
            saving = replace(
                saving, lower=weaker.lower, proven=weaker.proven, rows_needed=weaker.rows_needed
            )
        worst = [c.worst_case_upper for c in (self, other) if c.worst_case_upper is not None]
        groups = self.groups
        if groups and other.groups:
            groups = replace(groups, upper=max(groups.upper, other.groups.upper))
        doubt = (
            "This table has every row of the original, which with so few distinct rows may be "
            "chance. The bounds hold either way."
        )
        return replace(
            self,
            upper=max(self.upper, other.upper),
            hoeffding_upper=max(self.hoeffding_upper, other.hoeffding_upper),
            worst_case_upper=max(worst, default=None),
            saving=saving,
            groups=groups,
            assumptions=(*self.assumptions, doubt),
        )

    @property
    def headline(self) -> str:
        limits = [] if self.cap is None else [f"each row's cost capped at {figure(self.cap)}"]
        if self.size_limit and self.guarantee:
            limits.append(self.size_limit.replace(" for more than", " counting for more than"))
        capped = f", with {' and '.join(limits)}" if limits else ""
        if self.guarantee:
            return (
                f"With {percent(self.confidence)} confidence, these decisions cost at most "
                f"{at_most(self.upper)} per row on average{capped}."
            )
        return (
            f"Backtest, not a guarantee: on later rows these decisions cost "
            f"{figure(self.estimate)} per row on average{capped}."
        )

    @property
    def saving_sentence(self) -> str:
        if (saving := self.saving) is None:
            return f"No saving is given: {self.saving_withheld}."
        capped = ""
        if saving.cap is not None:
            higher = self.cap is not None and figure(saving.cap) != figure(self.cap)
            why = ", a higher cap that also covers the alternative's costs" if higher else ""
            capped = f" (both costs capped at {figure(saving.cap)}{why})"
        some = f", on the {counted(saving.rows, 'row')} with one" if saving.rows < self.rows else ""
        start = f"Against {saving.rival}{some}, they "
        if saving.estimate <= 0:
            return (
                f"{start}cost {figure(-saving.estimate)} more per row{capped}: no saving is shown."
            )
        start += f"saved {figure(saving.estimate)} per row{capped}"
        if not self.guarantee:
            return start + "."
        if saving.proven:
            return (
                f"{start}; the saving is at least {at_least(saving.lower)}, at the same confidence."
            )
        needed = (
            f"it would take about {_roughly(saving.rows_needed)} rows to certify on, in all"
            if saving.rows_needed
            else "no practical number of rows would prove it"
        )
        return (
            f"{start}. That is not proven (the lower bound is {at_least(saving.lower)}); {needed}."
        )

    def sentences(self) -> list[str]:
        rows = f"{counted(self.rows, 'row')} that the model never learned from"
        if self.guarantee:
            basis = (
                f"Their mean cost was {figure(self.estimate)} on {rows}. The bound adds a margin "
                "for the luck of the sample, by Gaffke's method; Hoeffding's, the looser textbook "
                f"one, gives {at_most(self.hoeffding_upper)} as a cross-check."
            )
        else:
            basis = (
                f"That is on {rows}. If they were independent and nothing changed, the cost "
                f"would be at most {at_most(self.upper)} ({percent(self.confidence)} confidence)."
            )
        lines = [self.headline, basis]
        if self.loss == "zero-one" and self.cap is None:
            bound = f", and the bound is {at_most(100 * self.upper)}% wrong" * self.guarantee
            lines.append(
                f"A mistake costs 1, so {figure(100 * self.estimate)}% of those decisions were "
                f"wrong{bound}."
            )
        if self.cap is not None:
            over = "No row exceeded the cap"
            if self.rows_over_cap:
                over = (
                    f"{counted(self.rows_over_cap, 'row')} exceeded the cap; the uncapped mean was "
                    f"{figure(self.uncapped_estimate)}"
                )
            lines.append(f"{over}. Nothing is promised of costs beyond the cap.")
        if self.floor is not None:
            lines.append(f"In the bounds, no row's cost is counted below {figure(self.floor)}.")
        if groups := self.groups:
            lines.append(
                f"The bound is over {counted(groups.count, 'group')} ({groups.by}). The figures "
                f"above are per row. Per group, each counting once, the mean cost was "
                f"{figure(groups.estimate)} and the bound is {at_most(groups.upper)}."
            )
        if self.worst_case_upper is not None:
            lines.append(
                f"{counted(self.unlabelled_rows, 'row')} had no target, so this covers only rows "
                f"like the labelled ones. With unlabelled rows at their worst cost, the bound is "
                f"{at_most(self.worst_case_upper)}."
            )
        return [*lines, self.saving_sentence, *self.assumptions]

    def __str__(self) -> str:
        return "\n".join(self.sentences())


def _roughly(count: int) -> str:
    """Rounded up to two significant digits."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // step) * step:,}"
