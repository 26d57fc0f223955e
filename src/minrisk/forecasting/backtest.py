"""What the decisions would have cost at earlier origins."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from minrisk.forecasting.deciding import Columns
from minrisk.words import counted, figure

_BELIEFS = ("decision", "mean", "q05", "q50", "q95")


@dataclass(frozen=True, eq=False)
class Backtest:
    """Mean costs over rolling origins, each decided from its own past. They are no guarantee.

    `coverage` is the share of outcomes from q05 to q95. `expected_coverage` is what the forecasts
    gave that, which is over 90% for small counts. `baseline_cost` is over the rows that have a
    baseline, on which the decisions cost `cost_with_baseline`. Those lack `left_out` forecasts of
    times with no sale and so no row. The tables are Polars frames: `rows` has every forecast, and
    `by_step` and `by_series` have the same figures as the whole.
    """

    cost: float
    naive_cost: float
    baseline_cost: float | None
    cost_with_baseline: float | None
    left_out: int
    coverage: float
    expected_coverage: float
    origins: int
    by_step: pl.DataFrame
    by_series: pl.DataFrame
    rows: pl.DataFrame

    @classmethod
    def of(cls, made: Columns, labels: pl.Series, times: pl.Series) -> Self:
        """Summarise scored forecasts. `labels` name the series, and `times` the ticks."""
        costs = [name for name in ("cost", "naive_cost", "baseline_cost") if name in made]
        columns: dict[str, Any] = {
            "series": labels.gather(made["series"]),
            "origin": times.gather(made["origin"]),
            "time": times.gather(made["time"]),
            "step": made["time"] - made["origin"] + 1,
        }
        for name in ("actual", *_BELIEFS, *costs):
            columns[name] = made[name].tolist() if made[name].dtype == object else made[name]
        rows = pl.DataFrame(columns, strict=False).fill_nan(None)
        covered = (made["q05"] <= made["actual"]) & (made["actual"] <= made["q95"])

        def by(name: str, codes: Any) -> pl.DataFrame:
            # NumPy's sums, since the last digits of Polars' depend on its threads.
            _, first, codes, count = np.unique(codes, True, True, True)
            found = {name: rows[name].gather(first), "rows": count}
            for key, values in ({key: made[key] for key in costs} | {"coverage": covered}).items():
                known = np.bincount(codes, ~np.isnan(values))
                found[key] = np.bincount(codes, np.nan_to_num(values)) / np.where(
                    known, known, np.nan
                )
            return pl.DataFrame(found).fill_nan(None)

        given = ~np.isnan(made.get("baseline_cost", np.nan * made["cost"]))
        theirs, ours = (
            float(made[name][given].mean()) if given.any() else None
            for name in ("baseline_cost", "cost")
        )
        return cls(
            float(made["cost"].mean()),
            float(made["naive_cost"].mean()),
            theirs,
            ours,
            int(np.sum(made.get("no_row", 0))),
            float(covered.mean()),
            float(made["chance"].mean()),
            len(np.unique(made["origin"])),
            by("step", columns["step"]),
            by("series", made["series"]).sort("cost", descending=True, maintain_order=True),
            rows,
        )

    def sentences(self) -> list[str]:
        """Return the findings in words."""
        first, last = (str(time) for time in self.rows["time"].sort().gather([0, -1]))
        said = [
            f"From {counted(self.origins, 'past origin')}, {first} to {last}, these decisions "
            f"would have cost {figure(self.cost)} each on average. Seasonal naive, with the usual "
            f"allowance for its errors, would have cost {figure(self.naive_cost)}."
        ]
        if self.baseline_cost is not None and self.cost_with_baseline is not None:
            said.append(
                f"The baseline cost {figure(self.baseline_cost)}, against "
                f"{figure(self.cost_with_baseline)} for these decisions on the same rows."
            )
        said += self.baseline_caveat()
        expected = ""
        if self.expected_coverage > 0.925:
            expected = f", where {self.expected_coverage:.0%} was expected, as their ends count too"
        said.append(f"The 90% intervals held {self.coverage:.1%} of the outcomes{expected}.")
        return [*said, "This is a record of the past, not a guarantee."]

    def baseline_caveat(self) -> list[str]:
        return [
            f"The baseline is unknown for {counted(self.left_out, 'forecast')} of times with "
            "no sale and so no row. Leaving those out flatters whichever orders more."
        ] * bool(self.left_out)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as plain values, without the single forecasts."""
        tables = {name: getattr(self, name).to_dicts() for name in ("by_step", "by_series")}
        return vars(self) | tables | {"rows": len(self.rows)}

    def __str__(self) -> str:
        return "\n".join(self.sentences())
