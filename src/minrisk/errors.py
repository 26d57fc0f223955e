"""The error for bad input, and helpers that word it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


class NotCertified(InputError):
    """Some promises can't be certified: the `limits` in the way, and the `nearest` that could be.

    `rows_needed` forecasts how many rows to certify on would do; it is None if none would.
    """

    def __init__(
        self,
        message: str,
        limits: tuple[str, ...] = (),
        nearest: tuple[str, ...] = (),
        rows_needed: float | None = None,
    ) -> None:
        super().__init__(message)
        self.limits, self.nearest, self.rows_needed = limits, nearest, rows_needed


def listing(values: Iterable[object], most: int = 6) -> str:
    """Quote values for a message: `'a', 'b' and 3 more`. Control characters come out escaped."""
    texts = [str(value) for value in values]
    quoted = [repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most]]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(quoted) + rest


def no_such(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for an unknown name, with the nearest known ones."""
    names = [str(each) for each in known]
    near = difflib.get_close_matches(str(name).casefold(), {n.casefold() for n in names})
    nearest = [n for match in near for n in names if n.casefold() == match]
    hint = f"nearest: {listing(nearest)}" if nearest else f"choose from {listing(names, 12)}"
    return InputError(f"no {what} {listing([name])}; {hint}")
