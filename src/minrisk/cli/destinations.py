"""Where a command's outputs go, and the checks on that before any long work."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from minrisk.atomic import is_stream, rehearse
from minrisk.cli.urls import revealed
from minrisk.errors import InputError
from minrisk.passwords import SCHEME, masked

if TYPE_CHECKING:
    from minrisk.tables import Parts, Table


@Parameter(name="*", group=Group("Writing to a database", sort_key=8))
@dataclass(frozen=True)
class Writing:
    into: Annotated[
        str | None, Parameter(help="The table to write, in the database of -o.", metavar="NAME")
    ] = None
    if_exists: Annotated[
        str, Parameter(help="If that table is there: fail, append or replace.", metavar="WHAT")
    ] = "fail"

    def check(self, output: str | None, data: str, *others: str | None) -> None:
        """As `check_output`, for a table, which may go into the database that it came from."""
        from minrisk.tables.folders import check_apart
        from minrisk.tables.sql import Destination
        from minrisk.tables.write import table_format

        if destination := Destination.of(revealed(output), self.into, self.if_exists):
            destination.check()
        elif output is not None and output != "-":
            check_output(output, data, *others)
            table_format(output)
            if os.path.isdir(data):
                check_apart(output, Path(data).resolve())

    def check_input(self, output: str | None, table: "Table") -> None:
        """Once the input is open: it is not read from the table that is to be replaced."""
        from minrisk.tables.sql import Destination

        destination = Destination.of(revealed(output), self.into, self.if_exists)
        if destination and table.source.queried and self.if_exists == "replace":
            destination.check(table.source.queried)

    def whole(self, table: "Table", output: str | None) -> None:
        from minrisk.tables import write_table

        write_table(table, revealed(output), **asdict(self))

    def blocks(self, tables: Iterable["Table"], output: str | None, parts: "Parts") -> None:
        from minrisk.tables import write_blocks

        write_blocks(tables, revealed(output), parts.path, **asdict(self))

    def json(self, output: str | None) -> dict[str, str | None]:
        """Where the table went, for --json."""
        return {"output": output} | ({} if self.into is None else {"into": self.into})

    def place(self, output: str) -> str:
        """Where the table went, for a note."""
        return output if self.into is None else f"table {self.into!r} in {output}"


TO_A_FILE = Writing()


def check_output(output: str | None, *others: str | None) -> None:
    """Before any long work: the output can be written, and is none of the other files named."""
    if output is None:
        return
    if SCHEME.match(output):
        raise InputError(f"can't write {masked(output)!r}: this output must be a file")
    folder = os.path.dirname(os.path.abspath(output))
    if os.path.isdir(output) or not os.path.isdir(folder):
        fault = "it is a folder" if os.path.isdir(output) else "its folder does not exist"
        raise InputError(f"can't write {masked(output)!r}: {fault}")
    if "-" in others and os.path.isfile(output) and os.path.samestat(os.fstat(0), os.stat(output)):
        raise InputError(f"the output {output!r} would replace the input; choose another name")
    for other in filter(None, others):
        other = _file_of(other, output)
        both = os.path.exists(output) and os.path.exists(other)
        if (
            os.path.samefile(output, other)
            if both
            else os.path.abspath(other) == os.path.abspath(output)
        ):
            raise InputError(f"the output {output!r} would replace {other!r}; choose another name")
    try:
        rehearse(output)
    except OSError as error:
        raise InputError(f"can't write {output!r}: {error.strerror}") from error


def check_model_output(output: str | None, *others: str | None) -> None:
    """As `check_output`, for a model, which may replace only another model."""
    check_output(output, *others)
    if output is not None:
        from minrisk.storage import check_replaceable

        check_replaceable(output)
        check_replaceable(f"{output}.private")


def check_report(report: str | None, *others: str | None) -> None:
    """As `check_output`, for a report, which may replace only another page."""
    check_output(report, *others)
    # `/dev/stdout` may lead to a log that is being appended to.
    if report is None or not os.path.isfile(report) or is_stream(report):
        return
    if Path(report).resolve().suffix.lower() not in (".html", ".htm"):
        with open(report, "rb") as stream:
            start = stream.read(64)
        if start and not start.startswith(b"<!doctype html"):
            raise InputError(
                f"{report!r} exists and is not a report, so it is not replaced; "
                "choose another name, such as one that ends in .html"
            )


def check_plot(plot: str | None, *others: str | None) -> None:
    """As `check_output`, for a picture."""
    check_output(plot, *others)
    if plot is not None:
        from minrisk.report.pictures import picture_format

        picture_format(plot)


def _file_of(name: str, output: str) -> str:
    """The file that a SQLite URL names, or else the name. Refuses an output within a glob."""
    from minrisk.tables.folders import Glob, check_apart
    from minrisk.tables.sql import Address

    if SCHEME.match(name):
        address = Address.of(name)
        return str(address.file) if address and address.file else name
    if output != "-":
        check_apart(output, Glob.of(name))
    return name
