from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.options import AS_FOUND, Data, Json, Reading, Sample, Scheduler, Seed
from minrisk.cli.output import progress_bar
from minrisk.cli.showing import Verbose
from minrisk.cli.structure import NOTHING, Ignore, Keep, Outputs


def cluster(
    data: Data,
    /,
    *,
    k: Annotated[
        int | None,
        Parameter(name="--k", help="The number of clusters. By default, chosen.", metavar="N"),
    ] = None,
    model: Annotated[
        str, Parameter(help="mixture, bayesian-mixture, k-means or agglomerative.", metavar="NAME")
    ] = "mixture",
    ignore: Ignore = (),
    keep: Keep = (),
    seed: Seed = 0,
    json: Json = False,
    verbose: Verbose = False,
    outputs: Outputs = NOTHING,
    sample: Sample = None,
    scheduler: Scheduler = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Find groups of similar rows, and say how many there are."""
    from minrisk import structure

    outputs = outputs.checked(data, json)
    with progress_bar() as progress, reading.parts(data).running(scheduler, progress) as parts:
        outputs.writing.check_input(outputs.rows, parts.first)
        found = structure.cluster(
            parts, k, model=model, ignore=ignore, keep=keep, seed=seed, sample=sample
        )
        outputs.write(found, parts)
    outputs.print(found, json, verbose)
