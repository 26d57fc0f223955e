"""How the candidates did in cross-validation."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minrisk.words import figure

if TYPE_CHECKING:
    from minrisk.training.cross_validation import CVResult
    from minrisk.training.problem import Problem


@dataclass(frozen=True)
class Entry:
    """`cv_loss` is under the user's loss; `log_loss` is the mean negative log-likelihood.

    `weight` is its share of the shipped predictive. `score` is its AIC, BIC or log evidence,
    where one of those chose the model. `rows` is how many it learned from, in a long table.
    """

    name: str
    approach: str
    cv_loss: float
    cv_se: float
    log_loss: float | None
    weight: float
    score: float | None = None
    rows: int | None = None

    @classmethod
    def of(
        cls, result: "CVResult", problem: "Problem", weight: float, score: float | None = None
    ) -> Self:
        units = problem.units.take(problem.scored)
        mean, error = units.mean_and_error(result.losses)
        scores = result.log_scores
        log_loss = None if scores is None else -float(np.average(scores, weights=units.weights))
        return cls(result.name, result.approach, mean, error, log_loss, weight, score, result.rows)


@dataclass(frozen=True)
class Leaderboard:
    """The candidates, best first, and `shipped`: the one model or the average that decides."""

    entries: tuple[Entry, ...]
    shipped: Entry

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, key: int | str) -> Entry:
        """By place or by name."""
        return {e.name: e for e in self.entries}[key] if isinstance(key, str) else self.entries[key]

    @property
    def why_stack(self) -> str | None:
        """Why the stack is shipped, if a single model shows a lower cost."""
        best, stack = self.entries[0], self.shipped
        if stack.name != "stack" or figure(best.cv_loss) == figure(stack.cv_loss):
            return None
        if (gap := stack.cv_loss - best.cv_loss) < 0:
            return None
        reason = "the stack is weighted by log loss, so that it serves any costs"
        if gap <= max(stack.cv_se, best.cv_se):
            return f"The lower cost of {best.name} is within the standard error, and {reason}."
        return (
            f"The cost of {best.name} is lower by over a standard error, but {reason}; "
            f"--model {best.name} ships that one."
        )

    def with_entries(self, others: list[Entry]) -> "Leaderboard":
        entries = sorted((*self.entries, *others), key=lambda entry: entry.cv_loss)
        return Leaderboard(tuple(entries), self.shipped)

    def to_polars(self) -> Any:
        import polars as pl

        return pl.DataFrame([asdict(entry) for entry in self.entries])

    def rows(self, gains: bool = False) -> tuple[list[str], list[list[Any]]]:
        """A header and a row for each entry, the shipped average first."""
        average = [] if self.shipped.name in [e.name for e in self.entries] else [self.shipped]
        header = [
            "model",
            "approach",
            "gain" if gains else "cost",
            "± s.e.",
            "log loss",
            "weight",
            "score",
            "rows",
        ]
        body = [
            [
                e.name,
                e.approach,
                -e.cv_loss if gains else e.cv_loss,
                e.cv_se,
                e.log_loss,
                round(e.weight, 2) or None,
                e.score,
                e.rows,
            ]
            for e in (*average, *self.entries)
        ]
        shown = [
            j for j in range(8) if j in (0, 1, 2, 3, 5) or any(row[j] is not None for row in body)
        ]
        return [header[j] for j in shown], [[row[j] for j in shown] for row in body]

    def __repr__(self) -> str:
        header, body = self.rows()
        cells = [[figure(c) if isinstance(c, float) else str(c or "") for c in row] for row in body]
        widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
        return "\n".join(
            "  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *cells)
        )
