from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.destinations import check_output
from minrisk.cli.options import AS_FOUND, Data, Json, Reading, Sample, Scheduler, Seed
from minrisk.cli.output import note, progress_bar
from minrisk.cli.showing import Verbose
from minrisk.cli.structure import NOTHING, Ignore, Keep, Outputs, check_table
from minrisk.errors import InputError


def reduce(
    data: Data,
    /,
    *,
    k: Annotated[
        int | None,
        Parameter(name="--k", help="The number of coordinates. By default, chosen.", metavar="N"),
    ] = None,
    model: Annotated[
        str | None,
        Parameter(
            help="pca, probabilistic-pca, fisher or random. By default pca; with a target, fisher.",
            metavar="NAME",
        ),
    ] = None,
    target: Annotated[
        str | None, Parameter(help="The column that holds the outcome.", metavar="COL")
    ] = None,
    ignore: Ignore = (),
    keep: Keep = (),
    loadings: Annotated[
        str | None, Parameter(help="Write the loadings as a table.", metavar="FILE")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
    verbose: Verbose = False,
    outputs: Outputs = NOTHING,
    sample: Sample = None,
    scheduler: Scheduler = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Sum up many columns in a few coordinates."""
    from minrisk import structure
    from minrisk.tables import read_table, write_table

    outputs = outputs.checked(data, json)
    if loadings == "-":
        raise InputError("--loadings needs a file; --json prints them")
    if loadings is not None:
        check_table(loadings, "loadings")
        check_output(loadings, data, outputs.rows, outputs.save, outputs.plot)
    with progress_bar() as progress, reading.parts(data).running(scheduler, progress) as parts:
        outputs.writing.check_input(outputs.rows, parts.first)
        found = structure.reduce(
            parts, k, model=model, target=target, ignore=ignore, keep=keep, seed=seed, sample=sample
        )
        outputs.write(found, parts)
    outputs.print(found, json, verbose)
    if loadings is not None:
        columns = dict(zip(found.coordinates, found.loadings, strict=True))
        write_table(read_table({"column": found.columns, **columns}), loadings)
        note(f"Wrote {loadings}")
