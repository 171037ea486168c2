"""Rows that each hold an intent and a list of its texts."""

import ast
from collections.abc import Iterator
from typing import Any

from intent_model.data.collector import ReadOptions
from intent_model.data.readers.columns import label_columns, text_columns
from intent_model.data.readers.json_values import member


def list_in_cell(cell: str) -> Any:
    """A list as JSON or pandas writes it into a CSV cell. Anything else, such as "[other]", stays as it is."""
    try:
        value = ast.literal_eval(cell.strip())
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return cell
    # NumPy writes ['a' 'b'], which Python would read as the one label "ab".
    if "' '" in cell:
        return list_in_cell(cell.replace("' '", "','"))
    return value if isinstance(value, list) else cell


def column_of_lists(head: list[Any], names: list[str], options: ReadOptions) -> str | None:
    """The text column, if it holds lists. Single words under labels that repeat are one text's tokens, not texts."""
    if len(found := text_columns(names, options)) != 1 or not isinstance(_listed(head[0][1].get(found[0])), list):
        return None
    cells = [_listed(record.get(found[0])) or [] for _, record in head]
    if not all(isinstance(cell, list) for cell in cells):
        return None
    labels = {str([record.get(name) for name in label_columns(names, options)]) for _, record in head}
    has_phrases = any(isinstance(text, dict) or " " in str(text).strip() for cell in cells for text in cell)
    return found[0] if has_phrases or len(labels) == len(head) or found[0] in ("texts", "patterns") else None


def one_text_a_row(records: Any, column: str, source: str, options: ReadOptions) -> Iterator[tuple[int, Any]]:
    for row, record in records:
        place = f"{source}, row {row}"
        texts = _listed(member(record, column, object, place, [])) or []
        if "name" in record and not label_columns(list(record), options):
            record = {"intent" if key == "name" else key: value for key, value in record.items()}
        for text in texts if isinstance(texts, list) else [texts]:
            yield row, record | (_example(text, column, place) if isinstance(text, dict) else {column: text})


def _listed(cell: Any) -> Any:
    return list_in_cell(cell) if isinstance(cell, str) and cell.startswith(("['", '["', "[]")) else cell


def _example(example: dict[str, Any], column: str, place: str) -> dict[str, Any]:
    """Watson calls its spans mentions."""
    slots = [
        {"entity": mention.get("entity"), **dict(zip(("start", "end"), bounds, strict=False))}
        for mention in member(example, "mentions", list, place, [])
        for bounds in [member(mention, "location", list, place)]
    ]
    return {
        column: member(example, "text", str, place),
        "slots": slots or example.get("slots") or example.get("entities"),
    }
