"""Where rows and reports go, and how an earlier one is told from a user's file."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from intent_model.errors import InputError
from intent_model.model.files import CONFIG_FILE, TOKENIZER_FILE
from intent_model.schema import Prediction
from intent_model.storage.tables import TABLE_SUFFIXES, write_table
from intent_model.storage.writing import explaining_failure, require_replaceable, reserved, whole_file

REPORT_DATA, REPORT_PAGE = "report.json", "report.html"
_LINE_SUFFIXES = (".jsonl", ".ndjson", "")
_PAGE_POLICY = b"""content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">\n<title>"""


@contextmanager
def rows_to(
    name: str | Path | None, inputs: Sequence[object], *, overwrite: bool, is_ours: Callable[[Any], bool] | None = None
) -> Iterator[Callable[[Iterable[dict[str, Any]]], None]]:
    """Gives a function that writes rows: to the file, in the format of its suffix, to the screen for "-", or nowhere.

    A JSON Lines file is replaced unasked if `is_ours` holds for each of its rows. A table may have been worked on.
    """
    path = Path(name or "-").expanduser()
    if name is None:
        yield lambda rows: None
    elif str(path) == "-":
        yield partial(_write_lines, file=sys.stdout.buffer)
    elif path.is_char_device() or path.is_fifo() or str(path) == "/dev/stdout":
        with explaining_failure(path), path.open("ab") as stream:
            yield partial(_write_lines, file=stream)
    elif (suffix := path.suffix.lower()) not in (*_LINE_SUFFIXES, *TABLE_SUFFIXES):
        raise InputError(f"{name}: the name must end in .jsonl, {', '.join(TABLE_SUFFIXES)}.")
    else:
        with reserved(path.resolve()):
            require_replaceable(path, partial(_holds, is_ours), inputs, overwrite=overwrite, flag="--overwrite")
            with whole_file(path) as file:
                yield (
                    partial(write_table, file=file, suffix=suffix)
                    if is_table(name)
                    else partial(_write_lines, file=file)
                )


def is_table(name: str | Path | None) -> bool:
    return Path(name or "").suffix.lower() in TABLE_SUFFIXES


def is_prediction(row: dict[str, Any]) -> bool:
    """One that the user has corrected or added to is the user's."""
    return row["intent"] == row["ranking"][0]["intent"] and row.keys() <= set(Prediction.__slots__)


def beside_prediction(record: dict[str, Any], prediction: dict[str, Any]) -> dict[str, Any]:
    """A table's row with our columns after its own. One of its own that has the name of ours gets a prefix."""
    ours = {name: value for name, value in prediction.items() if name != "text"}
    row = {}
    for key, value in record.items():
        name = str(key)
        while name in ours or (name != key and name in record):
            name = f"input_{name}"
        row[name] = value
    return row | ours


def _write_lines(rows: Iterable[dict[str, Any]], file: BinaryIO) -> None:
    on_screen = file.isatty()
    for row in rows:
        # A lone surrogate becomes a JSON escape.
        file.write(json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
        if on_screen:
            file.flush()


@contextmanager
def report_folder(name: str | Path | None, inputs: Iterable[object], *, overwrite: bool) -> Iterator[Path | None]:
    if name is None:
        yield None
        return
    folder, inputs = Path(name).expanduser(), list(inputs)
    for outer in (folder.resolve(), *folder.resolve().parents):
        if (outer / CONFIG_FILE).exists() and (outer / TOKENIZER_FILE).exists():
            raise InputError(
                f"{name} is inside a model's folder, which may be shared, and the report holds your texts. "
                "Choose another --output_dir."
            )
    with reserved(folder / REPORT_DATA):
        for file, is_ours in (REPORT_DATA, _holds_report), (REPORT_PAGE, _is_report_page):
            require_replaceable(folder / file, is_ours, inputs, overwrite=overwrite, flag="--overwrite_output_dir")
        yield folder


def _holds(is_ours: Callable[[Any], bool] | None, path: Path) -> bool:
    with path.open("rb") as file:
        try:
            return is_ours is not None and all(map(is_ours, map(json.loads, file)))
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            return False


def _holds_report(path: Path) -> bool:
    try:
        return json.loads(path.read_bytes()).keys() >= {"title", "metrics", "confusions", "reliability", "errors"}
    except ValueError, AttributeError, RecursionError:
        return False


def _is_report_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _PAGE_POLICY in file.read(1024).replace(b"\r", b"")
