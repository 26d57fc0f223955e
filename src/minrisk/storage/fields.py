"""A dataclass's fields, as read from a file, against its annotations."""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

# Only the broad kind counts, as annotations aren't enforced on what is saved.
_KINDS: dict[Any, tuple[type, ...]] = {
    **dict.fromkeys((bool, int), (int, float)),
    float: (int, float, np.ndarray),  # one posterior may hold a number for each of a bandit's arms
    **dict.fromkeys((tuple, list), (tuple, list, np.ndarray)),
    **{kind: (kind,) for kind in (str, dict, NoneType)},
}


def check_fields(made: object) -> None:
    kind: Any = type(made)
    for name, hint, needed in _declared(kind):
        if not (_suits(vars(made)[name], hint) if name in vars(made) else not needed):
            raise ValueError(f"{kind.__name__} has no valid {name}")


@cache
def _declared(kind: Any) -> list[tuple[str, Any, bool]]:
    own = fields(kind) if is_dataclass(kind) else ()
    return [(field.name, field.type, field.default is MISSING) for field in own]


def _suits(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_suits(value, part) for part in parts)
    if isinstance(origin, type) and is_dataclass(origin):
        return isinstance(value, origin)
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if not isinstance(value, _KINDS.get(origin, object)):
        return False
    if origin is tuple and parts[1:] == (...,) and isinstance(value, tuple):
        return all(_suits(item, parts[0]) for item in value)
    return True
