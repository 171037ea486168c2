"""Excel workbooks. Every sheet with a table is read, and a sheet named after a split fills that split."""

import warnings
from pathlib import Path

from intent_model.data.collector import SPLIT_NAMES, Collector, ReadOptions
from intent_model.data.readers.archives import open_zip
from intent_model.data.readers.grids import TITLE_ROWS, Row, filled, grid_records, header_index
from intent_model.data.readers.records import cell_text, read_records
from intent_model.errors import InputError


def read_excel(path: Path, collector: Collector) -> None:
    sheets = load_sheets(path)
    file_split = collector.split
    tables = table_sheets(sheets, collector.options, need_label=True)
    for name, rows in sheets.items():
        source = f"{path} [{name}]" if len(sheets) > 1 else str(path)
        if name in tables:
            collector.split = SPLIT_NAMES.get(name.strip().lower(), file_split) if len(tables) > 1 else file_split
            read_records(grid_records(rows, source, collector.options, collector.note), source, collector)
        else:
            collector.note("Sheets with no text and label columns are not used", source)
    collector.split = file_split


def table_sheets(sheets: dict[str, list[Row]], options: ReadOptions, need_label: bool) -> list[str]:
    """The sheets that have a header or, where none has, the longest."""
    headed = [name for name, rows in sheets.items() if header_index(rows, options, need_label) is not None]
    return headed or sorted(sheets, key=lambda name: -len(sheets[name]))[:1]


def load_sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each sheet that has any."""
    from openpyxl import load_workbook

    sheets: dict[str, list[Row]] = {}
    with open_zip(path), path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and validation rules, which do not matter here
        try:
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
                rows = enumerate((list(map(cell_text, cells)) for cells in sheet.values), 1)
                sheets[sheet.title] = [(row, cells) for row, cells in rows if filled(cells)]
        # SyntaxError is the base of the XML parsers' errors.
        except (LookupError, SyntaxError, TypeError) as error:
            raise InputError(f"{path}: not an Excel workbook, or a damaged one ({error}).") from error
    # A sheet leaves out the empty cells at a row's end. Widen the header, since a remark beyond it is no fault.
    for table in sheets.values():
        width = max((len(cells) for _, cells in table), default=0)
        table[:TITLE_ROWS] = [(row, [*cells, *[""] * (width - len(cells))]) for row, cells in table[:TITLE_ROWS]]
    return {name: table for name, table in sheets.items() if table}
