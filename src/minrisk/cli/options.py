"""The arguments that several commands share, so that each has one name and one meaning."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from minrisk.cli.urls import revealed
from minrisk.errors import InputError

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
