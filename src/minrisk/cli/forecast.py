import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from minrisk.cli.destinations import TO_A_FILE, Writing, check_report
from minrisk.cli.options import (
    AS_FOUND,
    Baseline,
    By,
    Columns,
    Costs,
    Data,
    Json,
    Limits,
    Reading,
    Report,
    Seed,
    Spec,
    TableOutput,
    Target,
    chosen_loss,
)
from minrisk.cli.output import note, print_json, print_table, progress_bar, say
from minrisk.cli.showing import BRIEFLY, Showing, print_answer, source_name

if TYPE_CHECKING:
    from minrisk.forecasting import Forecast

_MOST_ROWS = 12
_HEADINGS = {"naive_cost": "seasonal naive", "baseline_cost": "baseline"}


def forecast(
    data: Data,
    /,
    *,
    target: Target,
    time: Annotated[str, Parameter(help="The column of dates, or of numbers.", metavar="COL")],
    series: Annotated[Columns, Parameter(help="The columns that tell the series apart.")] = (),
    horizon: Annotated[
        int | None,
        Parameter(help="The steps to decide. By default, the future rows, or 1.", metavar="STEPS"),
    ] = None,
    cover: Annotated[
        int | None, Parameter(help="One decision for the sum of so many steps.", metavar="STEPS")
    ] = None,
    costs: Costs = None,
    loss: Spec = None,
    output: TableOutput = None,
    report: Report = None,
    limits: Annotated[
        Limits,
        Parameter(help='Such as "total(decision) <= 500", or "share(demand > decision) <= 0.05".'),
    ] = (),
    by: Annotated[By, Parameter(help="Each limit holds within each value of this.")] = None,
    baseline: Baseline = None,
    absent: Annotated[
        str, Parameter(help="Read a time with no row as zero or as missing; or auto.")
    ] = "auto",
    season: Annotated[
        int | None,
        Parameter(
            help="The length of a season, or 1 for none. By default, found.", metavar="STEPS"
        ),
    ] = None,
    ignore: Annotated[
        Columns, Parameter(help="Columns not to use: --ignore A B, after DATA.")
    ] = (),
    seed: Seed = 0,
    json: Json = False,
    showing: Showing = BRIEFLY,
    writing: Writing = TO_A_FILE,
    reading: Reading = AS_FOUND,
) -> None:
    """Forecast series through time, decide their next steps, and backtest those decisions."""
    writing.check(output, data, costs)
    check_report(report, data, costs, output)
    with progress_bar() as progress:
        import minrisk

        chosen = chosen_loss(costs, loss)
        table = reading.whole(data)
        writing.check_input(output, table)
        result = minrisk.forecast(
            table,
            target,
            chosen,
            time=time,
            series=series,
            horizon=horizon,
            cover=cover,
            limits=limits,
            by=by,
            baseline=baseline,
            absent=absent,
            season=season,
            ignore=ignore,
            seed=seed,
            progress=progress,
        )
    if output is not None or not json:
        writing.whole(result.table, output)
    if json:
        decisions = None if output else result.table.to_polars().to_dicts()
        print_json(result.to_dict() | writing.json(output) | {"decisions": decisions})
    elif output is None or output == "-":  # standard output holds the table
        with redirect_stdout(sys.stderr):
            _print(result, showing)
    else:
        _print(result, showing)
        note(f"Wrote {writing.place(output)}")
    if report is not None:  # last, so that a failure here loses nothing else
        minrisk.report.write_forecast_page(
            result, report, data=source_name(data, reading), **asdict(showing.money())
        )
        note(f"Wrote {report}")


def _print(result: "Forecast", showing: Showing) -> None:
    print_answer(result.answer(**asdict(showing.money())))
    if not showing.verbose:
        return
    shares = (f"{name} {weight:.0%}" for name, weight in result.weights.items() if weight >= 0.005)
    say("", result.headline, f"The forecasts combine: {', '.join(shares)}.", "")
    say(*result.backtest.sentences() if result.backtest else ())
    for table in (result.backtest.by_step, result.backtest.by_series) if result.backtest else ():
        if len(table) > 1:
            by_step, more = "step" in table.columns, len(table) - _MOST_ROWS
            shown = table.gather_every(-(-len(table) // _MOST_ROWS) if by_step else 1)[:_MOST_ROWS]
            say("", "Mean cost by step" if by_step else "Mean cost by series, from the highest")
            rows = [(*row[:-1], round(100 * row[-1], 1)) for row in shown.rows()]
            print_table([*(_HEADINGS.get(n, n) for n in table.columns[:-1]), "% covered"], rows)
            if more > 0:
                say(f"--json has the other {len(table) - len(shown):,}.", indent="  ")
