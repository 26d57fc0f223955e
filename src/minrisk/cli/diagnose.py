from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from minrisk.cli.destinations import check_plot
from minrisk.cli.options import (
    AS_FOUND,
    AS_THEY_COME,
    Costs,
    Data,
    Json,
    Plot,
    Reading,
    Seed,
    Spec,
    Target,
    Using,
    chosen_loss,
)
from minrisk.cli.output import note, plain, print_json, print_table, progress_bar, say
from minrisk.cli.showing import Verbose
from minrisk.words import figure

if TYPE_CHECKING:
    from minrisk.diagnosis import Diagnosis
    from minrisk.diagnosis.curves import Point

_COSTS = ["E_in", "± s.e.", "E_out", "± s.e."]


def diagnose(
    data: Data,
    /,
    *,
    target: Target,
    costs: Costs = None,
    loss: Spec = None,
    model: Annotated[
        str | None, Parameter(help="The candidate to study. By default, the best.", metavar="NAME")
    ] = None,
    effort: Annotated[str, Parameter(help="low, normal or high.")] = "normal",
    plot: Plot = None,
    seed: Seed = 0,
    json: Json = False,
    verbose: Verbose = False,
    using: Using = AS_THEY_COME,
    reading: Reading = AS_FOUND,
) -> None:
    """Is the loss bias or variance, and would more rows help?"""
    check_plot(plot, data, costs)
    with progress_bar() as progress:
        from minrisk import diagnosis

        chosen = chosen_loss(costs, loss)
        found = diagnosis.diagnose(
            reading.whole(data),
            target,
            chosen,
            model=model,
            effort=effort,
            seed=seed,
            progress=progress,
            **asdict(using),
        )
    if json:
        print_json({"cause": found.cause, "verdict": found.verdict, **plain(found)})
    else:
        say(*found.plain_verdict)
        if verbose:
            say()
            _print(found)
    if plot is not None:
        from minrisk.report.diagnosis import save_diagnosis

        save_diagnosis(found, plot)
        note(f"Wrote {plot}")


def _print(found: "Diagnosis") -> None:
    for paragraph in found.verdict:
        say(paragraph)
        say()
    others = "later rows" if found.forward else "other rows"
    say(f"E_in is the cost per row on the rows fitted to, and E_out on {others}.")
    say()
    say(f"By sample size, for {found.model}:")
    print_table(["rows", *_COSTS], ([point.rows, *_costs(point)] for point in found.by_size))
    say()
    say(f"By complexity, on {found.by_complexity[0].rows:,} rows:")
    print_table(["model", *_COSTS], ([p.model, *_costs(p)] for p in found.by_complexity))

    pairs = found.resampling
    rough = "" if pairs.exact else " (the split is exact only under squared loss)"
    say()
    say(f"By resampling, from pairs of fits to separate samples of {pairs.rows:,} rows{rough}:")
    parts = {
        "bias² + noise" if pairs.exact else "bias + noise": pairs.bias_and_noise,
        "variance": pairs.variance,
        "E_out": pairs.cost,
    }
    print_table(["part", "cost", "± s.e."], ([name, e.mean, e.se] for name, e in parts.items()))
    apart = (
        f"differ on {figure(100 * pairs.decisions_move, 2)}% of rows"
        if found.task == "classification"
        else f"differ by {figure(pairs.decisions_move, 3)} on average"
    )
    say(f"A pair's decisions {apart}, and its mean costs by about {figure(pairs.cost_moves, 2)}.")


def _costs(point: "Point") -> list[float]:
    return [point.e_in.mean, point.e_in.se, point.e_out.mean, point.e_out.se]
