"""JSON as a table: an object to a line, or an array of objects."""

import io
import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.errors import InputError
from minrisk.tables import limits
from minrisk.tables.errors import NoRows
from minrisk.tables.frames import from_frame
from minrisk.tables.source import ReadOptions, Source

_HALF = re.compile(r"[\ud800-\udfff]")
_ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")
_LEAD = r"(?:\s|/[/*][^\r\n]*)*+"  # with comments, so that they are refused as bad JSON
_FORMS = 'a table in JSON is an array of objects, as in [{"a": 1}], or an object to a line'


def is_json(head: str) -> bool:
    return bool(re.match(_LEAD + r'((\[\s*)?\{\s*"|\[\s*\[\s*["\d-]|\[\s*\]\s*\Z)', head))


def is_array(head: str) -> bool:
    return is_json(head) and bool(re.match(_LEAD + r"\[", head))


def from_json(content: str, options: ReadOptions) -> Source:
    if comment := re.match(r"\s*/", content):
        line = comment[0].count("\n") + 1
        raise InputError(f"line {line} is a comment, which JSON can't have")
    array = is_array(content)
    unit, records = ("record", _of_array(content)) if array else ("line", _of_lines(content))
    if _ESCAPED_HALF.search(content):
        for place, record in records.items():
            if _HALF.search(json.dumps(record, ensure_ascii=False)):
                raise InputError(
                    f"{unit} {place} has half of a character, such as an emoji cut short"
                )
    limits.check_span(len(records), len(set().union(*records.values())))
    source = from_frame(list(records.values()), options)
    return replace(source, lines=np.array(list(records)), unit=unit)


def _of_array(content: str) -> dict[int, dict[str, Any]]:
    try:
        records = dict(enumerate(json.loads(content), 1))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, character {error.colno}"
        raise InputError(f"its JSON is broken at {where}: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise InputError("its JSON is nested too deeply, or has an overlong number") from error
    if not records:
        raise NoRows("its JSON array is empty")
    for place, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"record {place} is not a JSON object; {_FORMS}")
    return records


def _of_lines(content: str) -> dict[int, dict[str, Any]]:
    records = {}
    for line, text in enumerate(io.StringIO(content, newline=None), 1):
        if text.strip():
            try:
                record = json.loads(text)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(f"line {line} is not one JSON object; {_FORMS}")
            records[line] = record
    only = next(iter(records.values()))
    if len(records) == 1 and _wraps_a_table(only):
        raise InputError(f"it is one JSON object that holds lists or other objects; {_FORMS}")
    return records


def _wraps_a_table(record: dict[str, Any]) -> bool:
    """Whether no value is a plain cell, as when pandas writes a table by columns."""
    return all(isinstance(value, list | dict) for value in record.values())
