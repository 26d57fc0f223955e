from typing import Annotated

from cyclopts import Parameter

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
    check_output,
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
    reading: Reading = AS_FOUND,
) -> None:
    """Pick a varied batch of the rows most worth labelling."""
    from minrisk.files import load_fitted
    from minrisk.policy.policy import as_policy
    from minrisk.tables import write_table

    check_output(output, model, pool, costs)
    policy, table = as_policy(load_fitted(model, "suggest"), "suggest"), reading.table(pool)
    picked = policy.suggested(table, rows, chosen_loss(costs, loss), seed)
    if output is not None or not json:
        write_table(picked, output)
    if json:
        listed = None if output else {name: picked.series(name).to_list() for name in picked.names}
        print_json({"rows": len(picked), "pool": len(table), "output": output, "columns": listed})
    note(
        f"Picked {counted(len(picked), 'row')} of {len(table):,}. Label them and add them to your "
        f"table with their {picked.added[0]} column, which keeps them out of every certificate."
    )
