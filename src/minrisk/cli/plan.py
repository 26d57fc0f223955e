import math
from typing import Annotated, Any

from cyclopts import Parameter

from minrisk.cli.audit import Tried
from minrisk.cli.options import Confidence, Json
from minrisk.cli.output import print_json, print_table, say
from minrisk.cli.showing import Verbose
from minrisk.errors import InputError
from minrisk.words import counted, figure, percent


def plan(
    *,
    margin: Annotated[
        float | None, Parameter(help="The gap allowed, as a share of the loss's range.")
    ] = None,
    rows: Annotated[int | None, Parameter(help="The rows in the test set.")] = None,
    candidates: Annotated[int, Parameter(help="The rules to choose from.", metavar="M")] = 1,
    tried: Tried = 0,
    error_rate: Annotated[
        float | None, Parameter(help="The error rate that you expect, for a tighter answer.")
    ] = None,
    confidence: Confidence = 0.95,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Find the test rows needed for a margin, or the margin that some rows give."""
    from minrisk import bounds
    from minrisk.bounds.checks import whole

    rules = whole(candidates, "--candidates", 1) + whole(tried, "--tried", 0)

    def sides(solve: Any, *given: float) -> dict[str, float]:
        two, one = (solve(*given, rules=rules, two_sided=both) for both in (True, False))
        return {"two_sided": two, "one_sided": one}

    binomial = None
    if margin is not None and rows is not None:
        if error_rate is not None:
            raise InputError("with --error-rate, give --margin or --rows, not both")
        unknown, hoeffding = "probability", sides(bounds.hoeffding_probability, margin, rows)
        title = f"The most that the chance of a gap over {margin:g} can be, on {rows:,} rows"
    elif margin is not None:
        unknown, hoeffding = "rows", sides(bounds.hoeffding_rows, margin, confidence)
        title = f"Rows needed for a margin of {margin:g} at {percent(confidence)} confidence"
        if error_rate is not None:
            binomial = sides(bounds.binomial_rows, margin, error_rate, confidence)
    elif rows is not None:
        unknown, hoeffding = "margin", sides(bounds.hoeffding_margin, rows, confidence)
        title = f"The margin from {counted(rows, 'row')} at {percent(confidence)} confidence"
        if error_rate is not None:
            binomial = sides(bounds.binomial_margin, rows, error_rate, confidence)
    else:
        raise InputError("give --margin or --rows")

    if json:
        result = {"rows": rows, "margin": margin, "probability": round(1 - confidence, 15)}
        result[unknown] = hoeffding["two_sided"]
        asked = {"solved_for": unknown, "candidates": rules, "error_rate": error_rate}
        print_json(result | asked | {"hoeffding": hoeffding, "binomial": binomial})
        return
    found = binomial or hoeffding
    either, worse = (
        f"{n:,}" if isinstance(n := found[side], int) else _shown(n)
        for side in ("two_sided", "one_sided")
    )
    say(
        f"{title}, with {counted(rules, 'candidate')}: {either}.",
        f"If you only need an upper limit on the cost, as a certificate does: {worse}.",
    )
    if error_rate is None and unknown != "probability":
        say("For right-or-wrong decisions, --error-rate gives a tighter answer.")
    if not verbose:
        return
    say()
    answers = {"Hoeffding, for any loss": hoeffding}
    if binomial is not None:
        answers[f"exact, if the error rate is {error_rate:g}"] = binomial
    body = [[name, *map(_shown, answer.values())] for name, answer in answers.items()]
    print_table(["bound", "two-sided", "one-sided"], body)


def _shown(answer: float) -> int | str:
    return answer if isinstance(answer, int) else figure(answer, 5, math.ceil)
