"""The result of `forecast`."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import polars as pl

from minrisk.answers import Answer, Money
from minrisk.arrays import Floats
from minrisk.forecasting.answer import answer
from minrisk.forecasting.backtest import Backtest
from minrisk.forecasting.deciding import Columns
from minrisk.forecasting.promise import Promise
from minrisk.rules.allocation import Allocation
from minrisk.tables import Table
from minrisk.words import counted


@dataclass(frozen=True, eq=False)
class History:
    """What a fan chart draws: `y` by series and tick up to `end`, and the forecasts `ahead`.

    `times` are the ticks', in seconds if `dated`.
    """

    labels: list[str]
    times: Floats
    dated: bool
    y: Floats
    end: int
    ahead: Columns


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Decisions for the next `horizon` steps of each series, or for their sum if `cover` is set.

    `weights` are the members' in the combination, and `skipped` has each series that got no
    forecast, with the cause. `backtest` is None if no past forecast had an outcome. A limit that
    reads the outcome gives a `promise`, and other limits an `allocation`.
    """

    target: str
    loss: str
    step: str
    seasons: tuple[int, ...]
    horizon: int
    cover: int | None
    series: int
    weights: dict[str, float]
    skipped: dict[str, str]
    notes: tuple[str, ...]
    backtest: Backtest | None
    promise: Promise | None
    allocation: Allocation | None
    table: Table
    history: History
    like: Any = None  # an empty frame of the caller's kind

    @cached_property
    def decisions(self) -> Any:
        """The series and time columns, `decision`, `expected_loss`, `mean`, `q05`, `q50`, `q95`."""
        frame = self.table.to_polars()
        if self.like is None or isinstance(self.like, pl.DataFrame):
            return frame
        backend = nw.from_native(self.like, eager_only=True).implementation
        plain = {
            s.name: s.to_numpy() if backend.is_pandas_like() and not _zoned(s) else s.to_list()
            for s in frame
        }
        return nw.from_dict(plain, backend=backend).to_native()

    @property
    def headline(self) -> str:
        """What was decided, in a sentence."""
        steps = counted(self.horizon, "step")
        what = f"the sum of the next {steps}" if self.cover else f"the next {steps}"
        seasons = " and ".join(map(str, self.seasons))
        cycle = f"a season is {seasons} steps" if seasons else "there is no season"
        step = f"one {self.step}" if self.step[0].isalpha() else self.step
        return f"Decided {what} of {self.series:,} series. The step is {step}, and {cycle}."

    def answer(self, unit: str = "", per: int = 1) -> Answer:
        """What to do, what it costs and saves, and how sure: in a `unit`, for `per` decisions."""
        return answer(self, Money(unit, per))

    def sentences(self) -> list[str]:
        """Return the backtest and the limits in words."""
        said = self.backtest.sentences() if self.backtest else ["Too few values for a backtest."]
        return said + self.limit_sentences()

    def limit_sentences(self) -> list[str]:
        said = []
        if self.allocation:
            said += ["The backtest is of decisions with no limits.", *self.allocation.sentences()]
        if self.promise and self.backtest:
            said.append("These costs include keeping the limit, which the rivals need not keep.")
        return said + (self.promise.sentences() if self.promise else [])

    def to_dict(self) -> dict[str, Any]:
        """Return all but the decisions and the history, as plain values."""
        kept = {
            k: v
            for k, v in vars(self).items()
            if k not in ("table", "history", "like", "decisions")
        }
        return kept | {
            "backtest": self.backtest and self.backtest.to_dict(),
            "promise": self.promise and asdict(self.promise),
            "allocation": self.allocation and self.allocation.to_dict(),
        }

    def __repr__(self) -> str:
        return str(self.answer())


def _zoned(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.Datetime) and series.dtype.time_zone is not None
