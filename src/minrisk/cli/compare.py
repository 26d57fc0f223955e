from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from minrisk.cli.options import AS_FOUND, Confidence, Data, GroupBy, Independent, Json, Reading
from minrisk.cli.output import notes, plain, print_json, print_table, say
from minrisk.cli.showing import Verbose
from minrisk.errors import listing
from minrisk.words import figure, percent

if TYPE_CHECKING:
    from minrisk.sequential import Experiment

_MOST_SHOWN = 30


def compare(
    data: Data,
    /,
    *,
    arm: Annotated[str, Parameter(help="The column that names each row's arm.", metavar="COL")],
    outcome: Annotated[
        str,
        Parameter(help="Yes or no, a count or an amount. With --trials, a total.", metavar="COL"),
    ],
    trials: Annotated[
        str | None, Parameter(help="How many trials each row sums up.", metavar="COL")
    ] = None,
    sd: Annotated[
        str | None,
        Parameter(help="For totals of amounts: the deviation of single ones.", metavar="COL"),
    ] = None,
    kind: Annotated[
        str | None, Parameter(help="rate, count or amount. By default, inferred.")
    ] = None,
    success: Annotated[
        str | None, Parameter(help="The outcome whose rate is compared.", metavar="LABEL")
    ] = None,
    lower_is_better: Annotated[
        bool, Parameter(help="For errors, costs or waiting times.", show_default=False)
    ] = False,
    limits: Annotated[
        tuple[float, float] | None,
        Parameter(help="Hold outcomes to this range, chosen beforehand.", metavar="LOW HIGH"),
    ] = None,
    pool: Annotated[
        bool | None,
        Parameter(negative="--no-pool", help="Partly pool the arms. By default, many small ones."),
    ] = None,
    group: GroupBy = None,
    independent: Independent = False,
    confidence: Confidence = 0.95,
    json: Json = False,
    verbose: Verbose = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Compare the arms of an A/B test, with a verdict that survives any number of looks."""
    from minrisk import sequential

    result = sequential.compare(
        reading.whole(data),
        arm,
        outcome,
        trials=trials,
        sd=sd,
        kind=kind,
        success=success,
        lower_is_better=lower_is_better,
        limits=limits,
        pool=pool,
        group=group,
        independent=independent,
        confidence=confidence,
    )
    notes(result.notes)
    if json:
        return print_json(plain(result) | {"verdict": result.verdict})
    say(result.verdict, *result.assumptions, "")
    _print_arms(result, verbose)
    if not result.stop and max(each.p_best for each in result.arms) > 0.9:
        say(
            "",
            "The chance of being best is no rule for stopping: among equal arms it too gets high.",
        )


def _print_arms(result: "Experiment", verbose: bool) -> None:
    what = "Rate" if result.kind == "rate" else f"Mean {result.kind}"
    side = "lower" if result.lower_is_better else "higher"
    pooled = " Small arms are drawn towards the average; see --no-pool." if result.pooled else ""
    say(f"{what} of {listing([result.outcome])}; {side} is better.{pooled}")
    arms = sorted(result.arms, key=lambda arm: (arm.name != result.best, arm.expected_loss))
    shown = arms[:_MOST_SHOWN]
    columns: dict[str, list[object]] = {
        "arm": [arm.name for arm in shown],
        "rows": [arm.n for arm in shown],
        "missing": [arm.missing for arm in shown],
        "observed": [arm.observed for arm in shown],
        "best guess": [arm.mean for arm in shown],
        f"{percent(result.confidence)} range": [
            f"{figure(arm.low)} to {figure(arm.high)}" for arm in shown
        ],
        "% chance best": [round(100 * arm.p_best, 2) for arm in shown],
        "expected loss": [arm.expected_loss for arm in shown],
    }
    if not any(arm.missing for arm in arms):
        del columns["missing"]
    if not verbose:
        del columns["best guess"], columns["expected loss"]
    print_table(list(columns), zip(*columns.values(), strict=True))
    if len(arms) > len(shown):
        say(f"and {len(arms) - len(shown):,} more, which --json lists", indent="  ")
