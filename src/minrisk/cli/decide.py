from collections import Counter

from minrisk.cli.options import (
    AS_FOUND,
    Costs,
    Data,
    Json,
    Model,
    Reading,
    Spec,
    TableOutput,
    check_output,
    chosen_loss,
)
from minrisk.cli.output import note, print_json
from minrisk.cli.structure import decide_structure
from minrisk.words import counted, figure


def decide(
    model: Model,
    data: Data,
    /,
    *,
    output: TableOutput = None,
    costs: Costs = None,
    loss: Spec = None,
    json: Json = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Write each row with its decision and expected loss, or its cluster or coordinates."""
    import minrisk
    from minrisk.opening import load_fitted
    from minrisk.policy.policy import as_policy
    from minrisk.tables import write_table

    check_output(output, model, data, costs)
    policy = load_fitted(model, "decide")
    if costs is not None or loss is not None:
        as_policy(policy, "--loss" if costs is None else "--costs")
    if not isinstance(policy, minrisk.Policy):
        return decide_structure(policy, reading.table(data), output, json)
    chosen = chosen_loss(costs, loss)
    table = policy.decided(reading.table(data), chosen)
    if output is not None or not json:
        write_table(table, output)
    new = {name: table.series(name) for name in table.added}
    decisions, expected = new[table.added[0]].drop_nulls(), new[table.added[1]].drop_nans()
    counts = dict(Counter(decisions).most_common()) if policy.target.has_classes else None
    mean = float(expected.to_numpy().mean())
    if json:
        listed = None if output else {name: series.to_list() for name, series in new.items()}
        summary = {"rows": len(table), "actions": counts, "expected_loss": mean}
        print_json(summary | {"output": output, "columns": listed})
    else:
        each = ", ".join(f"{count:,} {action}" for action, count in (counts or {}).items())
        note(
            f"Decided {counted(len(decisions), 'row')}{each and ': ' + each}. "
            f"The model expects a cost of {figure(mean)} per row."
        )
    if chosen is not None and policy.target.settle(chosen) != policy.loss:
        note("The model's certificate is for its own costs; `minrisk certify` gives one for these.")
