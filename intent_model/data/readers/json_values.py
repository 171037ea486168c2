"""JSON parsing and typed access, with errors that name the place."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from intent_model.data.decoding import stream_lines
from intent_model.errors import InputError

Value = TypeVar("Value")
KIND_NAMES = {str: "text", int: "a whole number", list: "a list", dict: "an object", bool: "true or false"}
# Decimals stay as typed, so that the labels 1.1 and 1.10 differ.
DECODER = json.JSONDecoder(parse_float=str, strict=False)


def parse_json(text: str, source: object, first_row: int = 1) -> Any:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        row = first_row + error.lineno - 1
        raise InputError(f"{source}, row {row}: not valid JSON ({error.msg}, column {error.colno}).") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}, row {first_row}: the JSON is nested too deeply, or has a huge number.") from error


def json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    for row, line in enumerate(stream_lines(path), 1):
        if content := line.strip():
            yield row, parse_json(content, path, row)


def member(parent: object, key: str, kind: type[Value], place: object, default: Value | None = None) -> Value:
    """`parent[key]`, which must be of that kind. With no default, it must also be there."""
    if not isinstance(parent, dict):
        raise InputError(f'{place}: expected an object with "{key}".')
    value = default if parent.get(key) is None else parent[key]
    if (
        kind is int and not isinstance(value, int) and re.fullmatch(r"-?\d{1,18}(\.0*)?", str(value))
    ):  # 13.0 and "13", as tables export them
        value = int(str(value).partition(".")[0])
    if not isinstance(value, kind):
        raise InputError(f'{place}: "{key}" {"is missing" if value is None else f"must be {KIND_NAMES[kind]}"}.')
    return value
