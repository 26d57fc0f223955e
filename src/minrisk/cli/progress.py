"""A progress bar that names the step that is running."""

from collections.abc import Callable
from datetime import timedelta
from threading import get_ident
from time import monotonic

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from minrisk.passes import running_steps

_UNNAMED = "working", None


class StepBar(Live):
    """One line on standard error, which is gone when it stops."""

    def __init__(self, printable: Callable[[str], str]) -> None:
        self._printable, self._caller, self._began = printable, get_ident(), monotonic()
        self._reported: tuple[str, float | None] = _UNNAMED
        super().__init__(
            console=Console(stderr=True),
            get_renderable=self.line,
            refresh_per_second=10,
            transient=True,
            redirect_stdout=False,
        )

    def report(self, step: str, done: int, total: int) -> None:
        """Once a step is complete, neither its name nor its share says what is running."""
        self._reported = (step, done / total) if done < total else _UNNAMED

    def line(self) -> Table:
        name, share = self._reported
        line = Table.grid(*(Column(no_wrap=True) for _ in range(4)), padding=(0, 1))
        line.add_row(
            ProgressBar(None if share is None else 1, share or 0, width=20),
            Text("    " if share is None else f"{share:4.0%}", "progress.percentage"),
            Text(str(timedelta(seconds=int(monotonic() - self._began))), "progress.elapsed"),
            Text(self._printable(", ".join(running_steps(self._caller)) or name)[:44]),
        )
        return line
