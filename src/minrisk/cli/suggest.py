from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.destinations import TO_A_FILE, Writing
from minrisk.cli.options import (
    AS_FOUND,
    Costs,
    Data,
    Json,
    Model,
    Reading,
    Seed,
    Spec,
    TableOutput,
    chosen_loss,
)
from minrisk.cli.output import note, print_json
from minrisk.words import counted


def suggest(
    model: Model,
    pool: Data,
    /,
    *,
    rows: Annotated[int, Parameter(help="How many rows to pick.")] = 20,
    output: TableOutput = None,
    costs: Costs = None,
    loss: Spec = None,
    seed: Seed = 0,
    json: Json = False,
    writing: Writing = TO_A_FILE,
    reading: Reading = AS_FOUND,
) -> None:
    """Pick a varied batch of the rows most worth labelling."""
    from minrisk.files import load_fitted
    from minrisk.policy.policy import as_policy

    writing.check(output, pool, model, costs)
    policy, table = as_policy(load_fitted(model, "suggest"), "suggest"), reading.whole(pool)
    writing.check_input(output, table)
    picked = policy.suggested(table, rows, chosen_loss(costs, loss), seed)
    if output is not None or not json:
        writing.whole(picked, output)
    if json:
        listed = None if output else {name: picked.series(name).to_list() for name in picked.names}
        print_json(
            {"rows": len(picked), "pool": len(table), **writing.json(output), "columns": listed}
        )
    note(
        f"Picked {counted(len(picked), 'row')} of {len(table):,}. Label them and add them to your "
        f"table with their {picked.added[0]} column, which keeps them out of every certificate."
    )
