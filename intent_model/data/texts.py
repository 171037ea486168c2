"""Texts to predict on. They need no labels, and the formats that can be streamed are."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from intent_model.data.collector import ReadOptions
from intent_model.data.decoding import decode, stream_lines
from intent_model.data.hub import HUB_PREFIX
from intent_model.data.limits import MAX_LINE_CHARACTERS, require_within
from intent_model.data.loading import load_corpus
from intent_model.data.named_sets import KNOWN_NAMES
from intent_model.data.readers.arrow import parquet_records
from intent_model.data.readers.delimited import delimited_rows
from intent_model.data.readers.excel import load_sheets, table_sheets
from intent_model.data.readers.files import existing_path
from intent_model.data.readers.grids import grid_records
from intent_model.data.readers.json_documents import document_records, export_reader, load_document
from intent_model.data.readers.json_values import json_lines
from intent_model.data.readers.records import Records, record_texts


def stream_texts(path_or_dash: str, text_column: str | None = None) -> Iterator[str]:
    """The texts of a file, in its order and as typed. "-" is standard input, a text a line."""
    if path_or_dash == "-":
        return _standard_input()
    options = ReadOptions(text_column)
    if path_or_dash not in KNOWN_NAMES and not str(path_or_dash).startswith(HUB_PREFIX):
        path = existing_path(path_or_dash)
        if path.suffix.lower() in (".txt", ".in", "") and not path.is_dir() and text_column is None:
            return (line.removesuffix("\n") for line in stream_lines(path))
        if (records := _records(path, options)) is not None:
            return record_texts(records, str(path), options)
    corpus = load_corpus(path_or_dash, text_column=text_column)
    for note in corpus.notes:
        print(note, file=sys.stderr)
    return (example.text for example in chain(corpus.train, corpus.validation, corpus.test))


def _standard_input() -> Iterator[str]:
    for row, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE_CHARACTERS + 1), b""), 1):
        require_within(len(line), MAX_LINE_CHARACTERS, "bytes in a line", f"standard input, row {row}")
        yield decode(line, f"standard input, row {row}").rstrip("\r\n")


def _records(path: Path, options: ReadOptions) -> Records | None:
    """The rows of a file that is a plain table, or None where it needs a product's own reader."""
    source, text_name = str(path), options.text_column or "text"
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            rows = delimited_rows(path, options, need_label=False)
            return grid_records(rows, source, options, _warn, need_label=False)
        case ".xlsx" | ".xlsm":
            sheets = load_sheets(path)
            tables = (sheets[name] for name in table_sheets(sheets, options, need_label=False))
            return chain.from_iterable(grid_records(rows, source, options, _warn, need_label=False) for rows in tables)
        case ".parquet":
            return parquet_records(path, limited=False)
        case ".json" if (document := load_document(path)) is not None:
            if isinstance(document, list):
                document = [{text_name: row} if isinstance(row, str) else row for row in document]
            return None if export_reader(document) else document_records(document, source, options)
        case ".jsonl" | ".ndjson" | ".json":
            return json_lines(path)
    return None


def _warn(remark: str, place: str) -> None:
    print(f"{remark}: {place}.", file=sys.stderr)
