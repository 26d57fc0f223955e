"""Objects to JSON, arrays and text, and back. Only what a schema declares is written or built."""

import io
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from minrisk.errors import InputError
from minrisk.storage.fields import check_fields


class Record(NamedTuple):
    """A type that a file may hold, and the fields that it may have there."""

    kind: type
    fields: tuple[str, ...]


Schema = Callable[[str], Record | None]
"""Gives the record with a name, if there is one."""

Migrations = Mapping[str, Callable[..., Any]]
"""For the types of an older format, by name: what makes today's object from their fields."""

_LONG_TEXT = 4096


class Packer:
    """`pack` gives strict JSON, and leaves arrays and long texts in `members`."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.members: dict[str, bytes] = {}

    def _member(self, pattern: str, content: bytes) -> str:
        name = pattern.format(len(self.members))
        self.members[name] = content
        return name

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, str) and len(value) > _LONG_TEXT:
            return {"text": self._member("texts/{}.txt", value.encode())}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.pack(list(value))}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: self.pack(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
            return {"labels": self.pack(value.tolist())}
        if isinstance(value, np.ndarray) and value.dtype != object:
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": self._member("arrays/{}.npy", buffer.getvalue())}
        kind = vars(type(value)).get("stands_for", type(value))  # as an estimator's subclass does
        if (record := self.schema(kind.__name__)) is None or record.kind is not kind:
            raise InputError(
                f"a model file holds plain data only, and can't hold a {kind.__name__}"
            )
        own = vars(value)
        for name in own.keys() - set(record.fields):
            if own[name] is not None and not isinstance(getattr(kind, name, None), cached_property):
                raise InputError(f"a model file has no place for the {name} of a {kind.__name__}")
        fields = {name: self.pack(own[name]) for name in record.fields if name in own}
        return {"type": kind.__name__, "fields": fields}


def unpack(node: Any, members: Mapping[str, bytes], schema: Schema, migrations: Migrations) -> Any:
    """The reverse of `Packer.pack`. No constructor runs, and no code from the file."""

    def build(part: Any) -> Any:
        match part:
            case list():
                return [build(item) for item in part]
            case {"float": str(text)}:
                return float(text)
            case {"text": str(name)}:
                return members[name].decode()
            case {"tuple": list(items)}:
                return tuple(build(items))
            case {"dict": dict(items)}:
                return {key: build(item) for key, item in items.items()}
            case {"labels": list(items)}:
                return np.fromiter(build(items), object, len(items))
            case {"array": str(name)}:
                return np.lib.format.read_array(io.BytesIO(members[name]), allow_pickle=False)
            case {"type": str(name), "fields": dict(fields)}:
                own = build({"dict": fields})
                if name in migrations:
                    return migrations[name](**own)
                if (record := schema(name)) is None or not own.keys() <= set(record.fields):
                    raise ValueError(f"the type {name}, or a field of it, is not of this format")
                made: object = object.__new__(record.kind)
                vars(made).update(own)
                check_fields(made)
                return made
            case dict():
                raise ValueError("an entry of no known kind")
        return part

    return build(node)
