"""JSON parsing and typed access, with errors that name the place."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from intent_model.errors import InputError

KIND_NAMES = {str: "text", int: "a whole number", list: "a list", dict: "an object", bool: "true or false"}


class _RepeatedKeyError(Exception):
    pass


def _without_loss(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The standard parser keeps only the last value of a repeated key. Lists are joined; other values must agree."""
    if len(members := dict(pairs)) == len(pairs):
        return members
    members = {}
    for key, value in pairs:
        first = members.setdefault(key, value)
        if first is not value and isinstance(first, list) and isinstance(value, list):
            first += value
        elif first != value:
            raise _RepeatedKeyError(key, first, value)
    return members


# Decimals stay as typed, so that the labels 1.1 and 1.10 differ.
DECODER = json.JSONDecoder(parse_float=str, strict=False, object_pairs_hook=_without_loss)


def parse_json(text: str, source: object, first_row: int = 1) -> Any:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        row = first_row + error.lineno - 1
        raise InputError(f"{source}, row {row}: not valid JSON ({error.msg}, column {error.colno}).") from error
    except _RepeatedKeyError as error:
        key, first, second = error.args
        place = f"{source}, row {first_row}" if "\n" not in text.strip() else source
        raise InputError(
            f'{place}: one object has "{key[:60]}" twice, as {first!r:.60} and as {second!r:.60}. Remove one.'
        ) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}, row {first_row}: the JSON is nested too deeply, or has a huge number.") from error


def json_lines(lines: Iterable[str], source: object) -> Iterator[tuple[int, Any]]:
    for row, line in enumerate(lines, 1):
        if content := line.strip():
            yield row, parse_json(content, source, row)


def member[Value](parent: object, key: str, kind: type[Value], place: object, default: Value | None = None) -> Value:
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
