"""One self-contained page about a forecast."""

import os
from typing import Any

from minrisk import __version__
from minrisk.answers import Money
from minrisk.atomic import replacing
from minrisk.forecasting import Forecast
from minrisk.report import fans
from minrisk.report.charts import image
from minrisk.report.document import template

_MOST_FANS = 4  # of each kind
_MOST_ROWS = 40


def forecast_page(
    forecast: Forecast, *, data: str | None = None, unit: str = "", per: int = 1
) -> str:
    """Return the report as HTML, with no scripts and no network requests. See `page`."""
    largest = fans.largest(forecast)[:_MOST_FANS]
    worst = fans.worst(forecast)[: _MOST_FANS if forecast.series > 2 * _MOST_FANS else 2]
    worst = worst if forecast.series > _MOST_FANS else []
    drawn = {
        name: image(lambda ax, name=name: fans.plot_fan(forecast, name, ax), 2.7)  # type: ignore[misc]
        for name in dict.fromkeys([*largest, *worst])
    }
    backtest = forecast.backtest
    several = backtest is not None and len(backtest.by_step) > 1
    return template("forecast.html").render(
        forecast=forecast,
        answer=forecast.answer(unit, per).parts,
        data=data,
        money=Money(unit, per),
        backtest=backtest,
        largest=largest,
        worst=worst,
        fans=drawn,
        steps=image(lambda ax: fans.plot_steps(forecast, ax), 3.0) if several else None,
        most_rows=_MOST_ROWS,
        version=__version__,
    )


def write_forecast_page(forecast: Forecast, path: str | os.PathLike[str], **options: Any) -> None:
    """Write the report, whole or not at all."""
    content = forecast_page(forecast, **options).encode(errors="replace")
    with replacing(path) as stream:
        stream.write(content)
