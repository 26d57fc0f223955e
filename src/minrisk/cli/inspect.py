from minrisk.cli.options import AS_FOUND, Data, Json, Reading
from minrisk.cli.output import notes, print_json, print_table, say
from minrisk.words import counted


def inspect(data: Data, /, *, json: Json = False, reading: Reading = AS_FOUND) -> None:
    """Show how a file is read."""
    from minrisk.tables import infer_schema

    table = reading.whole(data)
    schema = infer_schema(table, table.names)
    notes(schema.notes)
    if json:
        all_notes = [*table.notes, *schema.notes]
        print_json({"rows": len(table), "columns": schema.kinds, "notes": all_notes})
        return
    say(f"{counted(len(table), 'row')}, {counted(len(table.names), 'column')}")
    print_table(["column", "read as"], schema.kinds.items())
