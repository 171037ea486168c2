"""CSV and its relatives."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from intent_model.data.collector import ReadOptions
from intent_model.data.decoding import stream_lines
from intent_model.data.readers.grids import Row, filled, header_index
from intent_model.data.readers.records import HEAD_ROWS, peek
from intent_model.errors import InputError


def delimited_rows(path: Path, options: ReadOptions, need_label: bool = True) -> Iterator[Row]:
    """Rows are numbered as a spreadsheet shows them."""
    head, lines = peek(stream_lines(path))
    # On a tie the first wins, and a tab is far less likely than a comma to be part of a text.
    delimiter = max("\t;,|", key=lambda delimiter: _fit(head, delimiter, options, need_label))
    quoting: Literal[0, 3] = csv.QUOTE_NONE if delimiter == "\t" and _has_bare_quotes(head) else csv.QUOTE_MINIMAL
    row = 0
    try:
        for row, cells in _split(lines, delimiter, quoting, strict=True):
            yield row, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {row + 1}: a quote is left open or stands inside a cell, or the cell is too long ({error}). "
            'Put quotes around the whole cell, and write each quote inside it as "".'
        ) from error


def _split(lines: Iterable[str], delimiter: str, quoting: Literal[0, 3] = 0, strict: bool = False) -> Iterator[Row]:
    return enumerate(csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict), 1)


def _fit(head: list[str], delimiter: str, options: ReadOptions, need_label: bool) -> tuple[int, int]:
    """How well a delimiter explains the first lines: the width of the header it finds, then the rows it splits."""
    rows: list[Row] = []
    with suppress(csv.Error):  # the real pass reports it, if this delimiter wins
        rows.extend(row for row in _split(head, delimiter) if filled(row[1]))
    index = header_index(rows, options, need_label)
    if index is not None:
        return len(rows[index][1]), 0
    return 0, sum(len(cells) > 1 for _, cells in rows)


def _has_bare_quotes(head: list[str]) -> bool:
    """Spreadsheets quote the cells of a tab-separated file. Scripts do not, and there a quote is just text."""
    try:
        list(_split(head, "\t", strict=True))
    except csv.Error as error:
        return len(head) < HEAD_ROWS or "end of data" not in str(error)
    return False
