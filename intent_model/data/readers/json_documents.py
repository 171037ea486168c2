"""A `.json` file: its shape says whose format it is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from intent_model.data.collector import SPLIT_NAMES, Collector, ReadOptions
from intent_model.data.decoding import read_text
from intent_model.data.readers.columns import TEXT_NAMES, candidates
from intent_model.data.readers.json_values import json_lines, member, parse_json
from intent_model.data.readers.microsoft import read_clu, read_luis
from intent_model.data.readers.rasa import read_rasa_json
from intent_model.data.readers.records import Records, read_records
from intent_model.errors import InputError


def load_document(path: Path) -> Any:
    """The parsed file, or None where it is really JSON Lines, as `datasets` writes under this suffix."""
    text = read_text(path)
    first_line, _, rest = text.lstrip().partition("\n")
    if not first_line or (first_line.rstrip().endswith("}") and first_line[0] == rest.lstrip()[:1] == "{"):
        return None
    return parse_json(text, path)


def read_json(path: Path, collector: Collector) -> None:
    source, document = str(path), load_document(path)
    if document is None:
        read_records(json_lines(path), source, collector)
    elif reader := export_reader(document):
        reader(document, source, collector)
    else:
        read_records(document_records(document, source, collector.options), source, collector)


def export_reader(document: Any) -> Callable[[Any, str, Collector], None] | None:
    """The reader for a document that is more than a plain table."""
    match document:
        case {"rasa_nlu_data": _}:
            return read_rasa_json
        case {"luis_schema_version": _}:
            return read_luis
        case {"assets": _}:
            return read_clu
        case dict() if any(
            _split_of(key) and (isinstance(part, dict) or _is_rows(part)) for key, part in document.items()
        ):
            return _read_splits
        # An upload file is a bare list, and only its keys tell it from a table.
        case list():
            for utterance in document:
                match utterance:
                    case {"entities": [{"offset": _}, *_]} | {"text": _, "intent": _, "dataset": "Train" | "Test"}:
                        return read_clu
                    case {"text": _, "entities": [{"startPos": _}, *_]}:
                        return read_luis
                    case {"text": _, "intent": "None", "language": _}:
                        return read_clu
    return None


def document_records(document: Any, source: str, options: ReadOptions) -> Records:
    """The rows of a list, of an object that wraps one, of columns, or of lists of texts by intent."""
    if isinstance(document, list):
        return enumerate(map(_as_record, document), 1)
    if not isinstance(document, dict):
        raise InputError(f'{source}: expected a list of objects such as {{"text": ..., "intent": ...}}.')
    tables = [value for value in document.values() if value and _is_rows(value)]
    if len(tables) == 1:
        return document_records(tables[0], source, options)
    if not document or not all(isinstance(value, list | dict) for value in document.values()):
        return [(1, document)]
    if candidates(list(document), options.text_column, TEXT_NAMES):
        columns = [list(column.values()) if isinstance(column, dict) else column for column in document.values()]
        if len(set(map(len, columns))) > 1:
            raise InputError(f"{source}: the columns differ in length.")
        return enumerate((dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)), 1)
    pairs = ([text, intent] for intent in document for text in member(document, intent, list, source))
    return enumerate(map(_as_record, pairs), 1)


def _read_splits(document: dict[str, Any], source: str, collector: Collector) -> None:
    file_split = collector.split
    # CLINC150 keeps its out-of-scope rows apart, under oos_train and so on. They go last.
    for key in sorted(document, key=lambda key: key.startswith("oos_")):
        if split := _split_of(key):
            collector.split = split
            read_records(document_records(document[key], source, collector.options), f"{source} [{key}]", collector)
        else:
            collector.note("Parts that are not named after a split are not used", f"{source} [{key}]")
    collector.split = file_split


def _split_of(key: str) -> str | None:
    return SPLIT_NAMES.get(key.lower().removeprefix("oos_"))


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) or _as_record(row) is not row for row in value)


def _as_record(row: Any) -> Any:
    match row:
        case [str(text), label]:
            return {"text": text, "intent": label}
    return row
