"""One file: its suffix picks the reader."""

from collections.abc import Callable
from pathlib import Path

from intent_model.data.collector import Collector
from intent_model.data.decoding import stream_lines
from intent_model.data.limits import MAX_FILE_BYTES, require_within
from intent_model.data.readers.arrow import parquet_records
from intent_model.data.readers.bio import read_bio
from intent_model.data.readers.delimited import delimited_rows
from intent_model.data.readers.dialogflow import read_dialogflow_zip
from intent_model.data.readers.excel import read_excel
from intent_model.data.readers.fasttext import is_fasttext, read_fasttext
from intent_model.data.readers.grids import grid_records
from intent_model.data.readers.json_documents import read_json
from intent_model.data.readers.json_values import json_lines
from intent_model.data.readers.rasa import read_rasa_yaml
from intent_model.data.readers.records import read_records
from intent_model.errors import InputError, did_you_mean


def _read_lines(path: Path, collector: Collector) -> None:
    if path.suffix.lower() != ".csv" and is_fasttext(path):
        read_fasttext(path, collector)
    else:
        rows = delimited_rows(path, collector.options)
        read_records(grid_records(rows, str(path), collector.options, collector.note), str(path), collector)


def _read_json_lines(path: Path, collector: Collector) -> None:
    if next(stream_lines(path), "").lstrip().startswith("["):  # one list, saved under this suffix
        read_json(path, collector)
    else:
        read_records(json_lines(path), str(path), collector)


def _read_parquet(path: Path, collector: Collector) -> None:
    read_records(parquet_records(path), str(path), collector)


READERS: dict[str, Callable[[Path, Collector], None]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".ft", ".train", ".valid", ".test"), _read_lines),
    **dict.fromkeys((".jsonl", ".ndjson"), _read_json_lines),
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".yml", ".yaml"), read_rasa_yaml),
    ".json": read_json,
    ".parquet": _read_parquet,
    ".zip": read_dialogflow_zip,
    ".in": read_bio,
}


def read_file(path: Path, collector: Collector) -> None:
    require_within(path.stat().st_size, MAX_FILE_BYTES, "bytes in one file", path)
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path}: not a kind of file that can be read. Save it as one of {', '.join(READERS)}.")
    READERS[path.suffix.lower()](path, collector)


def existing_path(name: str | Path, known_names: tuple[str, ...] = ()) -> Path:
    path = Path(name).expanduser()
    try:
        if name != "" and path.exists():
            return path
        neighbours = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}).") from error
    raise InputError(f"{name}: no such file or folder.{did_you_mean(path.name, [*neighbours, *known_names])}")
