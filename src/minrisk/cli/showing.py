"""How much a command prints, and in what money."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from minrisk.answers import Answer, Money
from minrisk.cli.options import Reading
from minrisk.cli.output import say
from minrisk.passwords import SCHEME

Verbose = Annotated[
    bool, Parameter(help="After the answer, print the details.", show_default=False)
]


@Parameter(name="*", group=Group("Showing the answer", sort_key=0))
@dataclass(frozen=True)
class Showing:
    verbose: Verbose = False
    unit: Annotated[
        str | None, Parameter(help="What the costs are in, such as €. A model remembers its fit's.")
    ] = None
    per: Annotated[
        int | None, Parameter(help="Give totals for this many rows.", metavar="ROWS")
    ] = None

    def __post_init__(self) -> None:
        self.money()  # a bad one is refused before the long work

    def money(self, usual: Money | None = None) -> Money:
        return (usual or Money()).unless(self.unit, self.per)


BRIEFLY = Showing()


def print_answer(answer: Answer | Mapping[str, Iterable[str]]) -> None:
    for margin, sentence in (answer if isinstance(answer, Answer) else Answer(answer)).lines():
        say(sentence, indent=" " * len(margin), first=margin)


def source_name(data: str, reading: Reading) -> str:
    """What a report calls the data: its name, with no folder, host or login."""
    if reading.table or reading.query:
        return f"the table {reading.table}" if reading.table else "a database query"
    if data == "-" or SCHEME.match(data):
        return "standard input" if data == "-" else "a database"
    return os.path.basename(os.path.abspath(data))
