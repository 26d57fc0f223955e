"""Every way of naming a loss."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from minrisk.errors import InputError, listing
from minrisk.losses.base import Loss
from minrisk.losses.custom import Custom
from minrisk.losses.matrix import CostMatrix, is_frame
from minrisk.losses.standard import Absolute, Squared, UnderOver, ZeroOne


class Frame(Protocol):
    """A dataframe of any library."""

    @property
    def columns(self) -> Any: ...


LossLike = Loss | str | Mapping[Any, Any] | Frame | Callable[[Any, Any], Any]

_NAMED: dict[str, Callable[[], Loss]] = {
    "zero-one": ZeroOne,
    "squared": Squared,
    "absolute": Absolute,
}
_SLOPES = re.compile(r"\s*(under|over)\s*=(.*?),\s*(under|over)\s*=(.*)", re.IGNORECASE | re.DOTALL)


def as_loss(loss: LossLike) -> Loss:
    """A loss from itself, a name such as `under=4,over=1`, a table of costs or a function."""
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str | os.PathLike):
        return _from_text(os.fspath(loss))
    if isinstance(loss, Mapping) or is_frame(loss):
        return CostMatrix(loss)
    if isinstance(loss, type):
        raise InputError(f"the loss is the class {loss.__name__}; write {loss.__name__}(...)")
    if callable(loss):
        return Custom(loss)
    raise InputError("give the loss as a name, a function, a table or {action: {outcome: cost}}")


def _from_text(text: str) -> Loss:
    spec = "".join(text.lower().split()).replace("_", "-")
    if spec in _NAMED:
        return _NAMED[spec]()
    if (match := _SLOPES.fullmatch(text)) and match[1].lower() != match[3].lower():
        return UnderOver(**{match[1].lower(): match[2], match[3].lower(): match[4]})
    if os.path.isfile(text) or re.search(r"\.(csv|tsv|txt|xlsx)$", spec):
        raise InputError(
            f"the loss {listing([text])} looks like a cost file; give it with --costs, or in "
            "Python as CostMatrix.read(path)"
        )
    raise InputError(
        f"no loss {listing([text])}; choose zero-one, squared, absolute or, "
        "with your own costs, under=4,over=1"
    )
