"""The arguments that several commands share, so that each has one name and one meaning."""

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
    from minrisk.losses import Loss
    from minrisk.tables import Parts, Table

Data = Annotated[
    str,
    Parameter(
        help="A CSV, Parquet, xlsx or JSON Lines file; a folder or a quoted glob of them; a "
        "database's URL; or - for standard input.",
        converter=lambda _, tokens: revealed(tokens[0].value),
        allow_leading_hyphen=True,
    ),
]
Model = Annotated[str, Parameter(help="A model file.")]
Target = Annotated[str, Parameter(help="The column that holds the outcome.", metavar="COL")]
Costs = Annotated[
    str | None,
    Parameter(
        help="A cost file: a row for each action, a column for each outcome.", metavar="FILE"
    ),
]
Spec = Annotated[
    str | None, Parameter(help="zero-one, squared, absolute or under=4,over=1.", metavar="SPEC")
]
Confidence = Annotated[float, Parameter(help="The chance that a bound holds.")]
Cap = Annotated[
    float | None, Parameter(help="A row that costs more counts as costing this.", metavar="COST")
]
Baseline = Annotated[
    str | None,
    Parameter(help="A column of today's decisions, to prove a saving against.", metavar="COL"),
]
BaseRate = Annotated[
    tuple[str, ...],
    Parameter(
        help="A class's true share, such as bad=0.03, if the table was rebalanced; or as-is.",
        show_default=False,
        metavar="CLASS=SHARE",
    ),
]
Independent = Annotated[
    bool,
    Parameter(
        help="Take the rows as independent: look for no groups or drift.", show_default=False
    ),
]
GroupBy = Annotated[
    str | None, Parameter(help="Rows that share this value are one case.", metavar="COL")
]
Groups = Annotated[
    str | None, Parameter(help="none: look for no groups. Or a column, as --group.", metavar="COL")
]
Time = Annotated[
    str | None,
    Parameter(help="The rows drift along this column; or none: look for no drift.", metavar="COL"),
]
RowId = Annotated[
    str | None,
    Parameter(help="The rows' IDs, by which certify knows fitted rows; or none.", metavar="COL"),
]
AllNew = Annotated[
    bool,
    Parameter(
        help="Your word that the model never learned from these rows, if it can't tell.",
        show_default=False,
    ),
]
AtMost = Annotated[
    float | None,
    Parameter(help="Exit with status 1 unless this cost per row is certified.", metavar="COST"),
]
Limits = Annotated[
    tuple[str, ...],
    Parameter(
        name="--limit",
        help='A promise for future rows, such as "share(decision=review) <= 0.05". Repeatable.',
        show_default=False,
        metavar="LIMIT",
        json_list=False,
    ),
]
By = Annotated[
    str | None,
    Parameter(help="Bound the cost and the decisions for each value of this.", metavar="COL"),
]
Plot = Annotated[str | None, Parameter(help="Draw to a .png, .svg or .pdf file.", metavar="FILE")]
Columns = Annotated[
    tuple[str, ...], Parameter(consume_multiple=True, show_default=False, metavar="COL")
]
Report = Annotated[
    str | None, Parameter(help="A report to write, as one HTML page.", metavar="PAGE.html")
]
TableOutput = Annotated[
    str | None,
    Parameter(
        alias="-o",
        help="A CSV, xlsx, Parquet or JSON Lines file, or a database's URL with --into. "
        "By default, CSV on standard output.",
        metavar="OUT",
    ),
]
_LARGE = Parameter(group=Group("Large tables", sort_key=5))
Scheduler = Annotated[
    str | None, _LARGE, Parameter(help="Run on this Dask scheduler.", metavar="ADDRESS")
]
Sample = Annotated[
    int | None,
    _LARGE,
    Parameter(help="The most rows to work on in memory. By default, 200,000.", metavar="ROWS"),
]
Memory = Annotated[
    float,
    _LARGE,
    Parameter(help="Gigabytes for the further rows that boosted trees learn from.", metavar="GB"),
]
Seed = Annotated[int, Parameter(help="Fixes every random choice.")]
Json = Annotated[bool, Parameter(help="Print one JSON object.", show_default=False)]


@Parameter(name="*", group=Group("Columns", sort_key=2))
@dataclass(frozen=True)
class Using:
    task: Annotated[
        str | None, Parameter(help="classification, regression or count. By default, inferred.")
    ] = None
    ignore: Annotated[Columns, Parameter(help="Columns not to use: --ignore A B, after DATA.")] = ()
    categorical: Annotated[Columns, Parameter(help="Columns of numbers that are categories.")] = ()
    text: Annotated[Columns, Parameter(help="Columns of free text that look like names.")] = ()
    weight: Annotated[str | None, Parameter(help="How much each row matters.", metavar="COL")] = (
        None
    )
    group: GroupBy = None
    groups: Groups = None
    time: Time = None
    independent: Independent = False


@Parameter(name="*", group=Group("Logs, whose actions changed the outcomes", sort_key=3))
@dataclass(frozen=True)
class Logged:
    action: Annotated[str | None, Parameter(help="What was done to each row.", metavar="COL")] = (
        None
    )
    propensity: Annotated[
        str | None, Parameter(help="The chance with which that was done.", metavar="COL")
    ] = None
    randomised: Annotated[
        bool,
        Parameter(alias="--randomized", help="All rows had the same chances.", show_default=False),
    ] = False


NoEffect = Annotated[
    bool,
    Parameter(
        help="A column of the costs' actions did not change the outcomes.", show_default=False
    ),
]


@Parameter(name="*", group=Group("Reading, where the file leaves it open", sort_key=9))
@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, Parameter(help="A workbook's sheet.")] = None
    encoding: Annotated[str | None, Parameter(help="Such as cp1251 or shift_jis.")] = None
    separator: Annotated[str | None, Parameter(help="One character, or tab.")] = None
    decimal: Annotated[str | None, Parameter(help="The decimal mark: . or ,")] = None
    dayfirst: Annotated[
        bool | None, Parameter(negative="--monthfirst", help="The order in 01/02/2024.")
    ] = None
    header: Annotated[int | None, Parameter(help="The line with the column names; 0 if none.")] = (
        None
    )
    skip: Annotated[tuple[int, ...] | None, Parameter(help="A line to leave out.")] = None
    totals: Annotated[str | None, Parameter(help="drop or keep the rows of totals.")] = None
    missing: Annotated[tuple[str, ...] | None, Parameter(help="A spelling of a missing label.")] = (
        None
    )
    query: Annotated[
        str | None, Parameter(help="The SELECT that gives a database's rows.", metavar="SQL")
    ] = None
    table: Annotated[
        str | None, Parameter(help="The database's table or view to read.", metavar="NAME")
    ] = None

    def whole(self, data: str) -> "Table":
        from minrisk.cli.output import notes
        from minrisk.passes import step
        from minrisk.tables import ReadOptions, read_table

        with step("reading"):
            table = read_table(data, ReadOptions(**asdict(self)))
        notes(table.notes)
        return table

    def parts(self, data: str) -> "Parts":
        from minrisk.cli.output import notes
        from minrisk.passes import step
        from minrisk.tables import ReadOptions, open_table

        with step("reading"):
            parts = open_table(data, ReadOptions(**asdict(self)))
        notes(parts.notes)
        return parts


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
AS_FOUND = Reading()
AS_THEY_COME = Using()
NO_LOG = Logged()


def chosen_loss(costs: str | None, loss: str | None) -> "Loss | None":
    from minrisk.losses import CostMatrix, as_loss

    if costs is not None and loss is not None:
        raise InputError("give --costs or --loss, not both")
    if costs is not None:
        return CostMatrix.read(costs)
    return None if loss is None else as_loss(loss)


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
