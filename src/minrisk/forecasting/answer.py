"""A forecast's answer, in a few plain lines."""

from collections.abc import Iterator
from typing import Any

from minrisk.answers import SAVES, SURE, TO_DO, Answer, Money, cost_heading, mix, share
from minrisk.forecasting.backtest import Backtest
from minrisk.words import counted, figure

Forecast = Any  # which imports this module
_DECISION, _EXPECTED_LOSS = -6, -5  # by place, since a series' column may have taken the name


def answer(forecast: Forecast, money: Money) -> Answer:
    backtest: Backtest | None = forecast.backtest
    total = float(_column(forecast, _EXPECTED_LOSS).drop_nans().sum())
    ahead = f"They are expected to {'gain' if total < 0 else 'cost'} {money.amount(abs(total))}."
    parts = {TO_DO: [f"{_to_do(forecast)} {ahead}"]}
    if backtest is None:
        parts[SURE] = ["unknown: there are too few past values to try these decisions on."]
    else:
        gains = backtest.cost < 0
        free = "without the limits, " * bool(forecast.allocation and forecast.allocation.changed)
        parts[cost_heading(gains)] = [
            f"{free}{money.cost(backtest.cost, None, gains, 'decision')}."
        ]
        parts[SAVES] = [free + line for line in _savings(forecast, backtest, money)]
        parts[SAVES] += backtest.baseline_caveat()
        first, last = (str(time) for time in backtest.rows["time"].sort().gather([0, -1]))
        parts[SURE] = [
            f"no guarantee. This is how {counted(len(backtest.rows), 'such decision')} would have "
            f"done from {first} to {last}.",
            f"{share(backtest.coverage)} of those outcomes fell in the forecast's likely range, "
            f"where {share(backtest.expected_coverage)} should.",
        ]
    parts["Limits"] = forecast.limit_sentences()
    return Answer(parts)


def _column(forecast: Forecast, place: int) -> Any:
    return forecast.table.series(forecast.table.names[place])


def _to_do(forecast: Forecast) -> str:
    decisions = _column(forecast, _DECISION).drop_nulls()
    step = forecast.step if forecast.step.isalpha() else "step"
    ahead = f"the next {counted(forecast.horizon, step) if forecast.horizon > 1 else step}"
    which = f"{counted(len(decisions), 'decision')} for {ahead}"
    which += f", over {forecast.series:,} series" * (forecast.series > 1)
    if decisions.dtype.is_numeric():
        return f"follow the {which}. They come to {figure(float(decisions.sum()))} in all."
    shares = {action: count / len(decisions) for action, count in decisions.value_counts().rows()}
    return f"follow the {which}: {mix(dict(sorted(shares.items())))}."


def _savings(forecast: Forecast, backtest: Backtest, money: Money) -> Iterator[str]:
    naive = f"a simple forecast that repeats the last {'season' if forecast.seasons else 'value'}"
    rivals = {naive: backtest.naive_cost - backtest.cost}
    if backtest.baseline_cost is not None and backtest.cost_with_baseline is not None:
        given, baseline = backtest.rows["baseline_cost"].count(), "the baseline"
        baseline += f" (on the {given:,} that have one)" * (given < len(backtest.rows))
        rivals = {baseline: backtest.baseline_cost - backtest.cost_with_baseline} | rivals
    for rival, saving in rivals.items():
        amount = f"{money.about(abs(saving))} {money.rate('decision')}"
        if saving > 0:
            yield f"about {amount} against {rival}."
        else:
            how = f"{amount} better" if saving else "as well"
            yield f"no saving: {rival} did {how}."
