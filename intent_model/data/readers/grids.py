"""Cells in rows, as in a CSV file or a sheet: find the header, or see that there is none."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from intent_model.data.collector import ReadOptions
from intent_model.data.readers.columns import LABEL_NAMES, TEXT_NAMES, candidates, require_columns
from intent_model.data.readers.records import peek
from intent_model.errors import InputError

Row = tuple[int, Sequence[str]]
TITLE_ROWS = 30


def header_index(head: Sequence[Row], options: ReadOptions, need_label: bool) -> int | None:
    for index, (_, cells) in enumerate(head[:TITLE_ROWS]):
        names = [cell.strip() for cell in cells]
        has_label = not need_label or candidates(names, options.label_column, [*LABEL_NAMES, "outofscope"])
        if has_label and candidates(names, options.text_column, TEXT_NAMES):
            return index
    return None


def filled(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def grid_records(
    rows: Iterable[Row], source: str, options: ReadOptions, note: Callable[[str, str], None], need_label: bool = True
) -> Iterator[tuple[int, dict[str, str]]]:
    head, rows = peek(row for row in rows if "".join(row[1]).strip())
    if not head:
        return
    index = header_index(head, options, need_label)
    if index is None:
        first_row, header = _watson_header(head, options, source, need_label)
        note(f"With no header, the columns are read as {' and '.join(filled(header))}", source)
    else:
        first_row, header = head[index][0] + 1, head[index][1]
    names = [cell.strip() for cell in header]
    while not names[-1]:
        names.pop()
    require_columns(names, options, source, need_label)
    for row, cells in rows:
        # The header comes again where files were pasted together.
        if index is not None and cells[0] == header[0] and filled(cells) == filled(header):
            continue
        if row < first_row:
            if index is None or len(filled(cells)) > 1 or len(names) == 1:  # it may be more than a title
                note("Rows above the table are left out", f"{source}, row {row}")
        elif len(cells) > len(header) and filled(cells[len(header) :]):
            raise InputError(
                f"{source}, row {row}: {len(cells)} cells, but the table has {len(names)} columns. "
                "Put quotes around a text that holds the separator, and give each column a name."
            )
        else:
            yield row, dict(zip(names, cells, strict=False))


def _watson_header(head: Sequence[Row], options: ReadOptions, source: str, need_label: bool) -> Row:
    """The first row and the column names of a table of bare (text, intent) pairs, in either order."""
    widest = max((cells for _, cells in head[:TITLE_ROWS]), key=lambda cells: len(filled(cells)))
    pairs = [(row, filled(cells)) for row, cells in head if len(filled(cells)) == 2]
    named = options.text_column is not None or options.label_column is not None
    if named or (len(filled(widest)) > 2 and len(pairs) < 0.8 * len(head)) or not pairs:
        require_columns(filled(widest), options, source, need_label)
    first_row, first_pair = pairs[0]
    texts, labels = zip(*(pair for _, pair in pairs), strict=True)
    names = ["text", "intent"]
    if " ".join(labels).count(" ") > " ".join(texts).count(" ") and len(set(labels)) >= len(set(texts)):
        texts, labels, names = labels, texts, names[::-1]
    if _looks_like_header(texts[0], labels):
        require_columns(first_pair, options, source, need_label)
    first_cells, unplaced = dict(head)[first_row], iter(names)
    return first_row, [next(unplaced) if cell.strip() else "" for cell in first_cells]


def _looks_like_header(text: str, labels: Sequence[str]) -> bool:
    """Whether the first pair is a header with unusual names, which must not be learned as an intent."""
    first, others = labels[0], labels[1:]
    if first in others:
        return False
    if len(text.split()) <= 2 and candidates([*text.split(), *first.split()], None, TEXT_NAMES + LABEL_NAMES):
        return True
    odd_case = first[0].isupper() and not any(label[0].isupper() for label in others)
    odd_space = " " in first and not any(" " in label for label in others)
    return odd_case or odd_space or (" " not in text and len(set(others)) < len(others))
