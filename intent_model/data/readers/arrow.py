"""Typed tables: Parquet files, `datasets` objects and data frames."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from intent_model.data.limits import MAX_ROWS, MAX_UNZIPPED_BYTES, require_within
from intent_model.data.readers.records import Records
from intent_model.errors import InputError

BATCH_ROWS = 4096


def parquet_records(path: Path, limited: bool = True) -> Iterator[tuple[int, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            if limited:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                size = sum(group.total_byte_size for group in groups)
                require_within(size, MAX_UNZIPPED_BYTES, "bytes unzipped", path)
                require_within(file.metadata.num_rows, MAX_ROWS, "rows", path)
            described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
            rows = (row for batch in file.iter_batches(BATCH_ROWS) for row in batch.to_pylist())
            yield from _with_class_names(rows, described.get("info", {}).get("features", {}))
    except (pyarrow.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a Parquet file, or a damaged one ({error}).") from error


def dataset_records(dataset: Any) -> Records:
    rows = (row for batch in dataset.with_format("arrow").iter(BATCH_ROWS) for row in batch.to_pylist())
    return _with_class_names(rows, dataset.features.to_dict() if dataset.features else {})


def frame_records(frame: Any) -> Iterator[tuple[int, Any]]:
    if hasattr(frame, "iter_rows"):  # Polars
        yield from enumerate(frame.iter_rows(named=True), 1)
        return
    names = [str(name) for name in frame.columns]
    cells = frame.astype(object).where(frame.notna(), None)
    for row, values in enumerate(cells.itertuples(index=False, name=None), 1):
        yield row, dict(zip(names, map(_plain_value, values), strict=True))


def _plain_value(value: Any) -> Any:
    if isinstance(value, tuple | set):
        return list(value) if isinstance(value, tuple) else sorted(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _with_class_names(rows: Iterable[dict[str, Any]], features: dict[str, Any]) -> Iterator[tuple[int, Any]]:
    """Replace the numbers of `ClassLabel` columns by their names. A number with no name, such as -1, is no label."""
    class_names = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if inner.get("_type") == "ClassLabel":
            class_names[column] = dict(enumerate(inner["names"]))
    for number, row in enumerate(rows, 1):
        for column, names in class_names.items():
            value = row.get(column)
            row[column] = list(map(names.get, value)) if isinstance(value, list) else names.get(value)  # type: ignore[arg-type]
        yield number, row
