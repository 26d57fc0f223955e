"""Passwords are taken out of the arguments before these are parsed, so no message can repeat one.

Only what opens a database asks for the real URL.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from minrisk.passwords import SCHEME, masked

Name = TypeVar("Name", str, str | None)

_ARGUMENT = re.compile(rf"(--[\w-]+=|-\w=?)?({SCHEME.pattern}.*)", re.DOTALL)
_real: ContextVar[dict[str, str]] = ContextVar("urls")


@contextmanager
def hidden(arguments: Sequence[str]) -> Iterator[list[str]]:
    """The arguments with each URL's password masked, which `revealed` undoes within the block."""
    real: dict[str, str] = {}
    shown = []
    for argument in arguments:
        if found := _ARGUMENT.fullmatch(argument):
            url = masked(found[2])
            while real.setdefault(url, found[2]) != found[2]:  # they differ only in what is hidden
                url = url.replace("***", "****", 1) if "***" in url else url + "***"
            argument = (found[1] or "") + url
        shown.append(argument)
    token = _real.set(real)
    try:
        yield shown
    finally:
        _real.reset(token)


def revealed(name: Name) -> Name:
    return name if name is None else _real.get({}).get(name, name)
