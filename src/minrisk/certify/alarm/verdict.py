"""What a watch has found, and the same in plain words."""

from dataclasses import dataclass

from minrisk.answers import Money
from minrisk.words import counted, figure, percent

_LIMITS = {
    "certificate": "the certified bound",
    "backtest": "the backtest's bound",
    "at_most": "your limit",
}


@dataclass(frozen=True)
class Verdict:
    """`alarm` is raised for good once `evidence` has reached 1 / `false_alarm_rate`.

    `basis` says where `limit` is from. `estimate` is the mean cost of all the `rows` so far, and
    `new_estimate` that of this run's `new_rows`, both as they are counted against the limit.
    `checks` are what else is watched for, and `cause` is the one that raised the alarm, if any did.
    """

    alarm: bool
    alarm_rows: int | None
    evidence: float
    false_alarm_rate: float
    limit: float
    basis: str
    cap: float | None
    rows: int
    estimate: float | None
    new_rows: int
    new_estimate: float | None
    assumptions: tuple[str, ...]
    checks: tuple[str, ...] = ()
    cause: str | None = None

    def sentences(self, money: Money | None = None) -> list[str]:
        money = money or Money()
        capped = ""
        if self.cap is not None:
            capped = f", with each row's cost capped at {money.amount(self.cap)}"
        limit = f"{_LIMITS[self.basis]} of {money.about(self.limit)} {money.rate()}{capped}"
        needed = figure(1 / self.false_alarm_rate)
        if self.alarm:
            what = self.cause or f"the mean cost has exceeded {limit}"
            lines = [
                f"ALARM: {what}. That showed after "
                f"{counted(self.alarm_rows or 0, 'row')}, and the alarm stays raised."
            ]
        else:
            lines = [
                f"No alarm: the mean cost is not shown to have exceeded {limit}. The evidence is "
                f"{figure(self.evidence, 3)}, and an alarm takes {needed}."
            ]
        counts = "Nothing new was counted."
        if self.new_estimate is not None:
            counts = (
                f"Counted {counted(self.new_rows, 'new row')}, at a mean cost of "
                f"{money.about(self.new_estimate)}."
            )
        if self.estimate is not None and self.rows > self.new_rows:
            counts += f" So far: {counted(self.rows, 'row')}, at {money.about(self.estimate)}."
        if self.alarm and not self.cause and (self.estimate or 0) <= self.limit:
            counts += " One bad stretch is enough, though the mean of all rows is lower."
        within = "the expected cost stays within that"
        if self.checks:
            within = "the cost and the predictions' calibration stay within their bounds"
        rate = (
            f"If {within}, the chance of ever raising an alarm is at most "
            f"{percent(self.false_alarm_rate)}, however often you look."
        )
        return [*lines, counts, rate, *self.assumptions]

    def __str__(self) -> str:
        return "\n".join(self.sentences())
