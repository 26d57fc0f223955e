from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.options import AS_FOUND, Data, Json, Reading, Seed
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
    outputs: Outputs = NOTHING,
    reading: Reading = AS_FOUND,
) -> None:
    """Find groups of similar rows, and say how many there are."""
    from minrisk import structure

    outputs, table = outputs.checked(data, json), reading.table(data)
    found = structure.cluster(table, k, model=model, ignore=ignore, keep=keep, seed=seed)
    outputs.write(found, table, json)
