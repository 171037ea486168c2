"""Whatever the user gives as data becomes a `Corpus`."""

import os
from collections.abc import Mapping
from typing import Any

from intent_model.data.collector import SPLIT_NAMES, Collector, ReadOptions
from intent_model.data.hub import HUB_PREFIX, download_hub_dataset
from intent_model.data.named_sets import KNOWN_NAMES, named_set_folder
from intent_model.data.readers.arrow import dataset_records, frame_records
from intent_model.data.readers.files import existing_path, read_file
from intent_model.data.readers.folders import read_folder
from intent_model.data.readers.json_documents import document_records
from intent_model.data.readers.records import read_records
from intent_model.errors import InputError
from intent_model.schema import Corpus, Example


def load_corpus(
    data: Any,
    *,
    validation_data: Any = None,
    test_data: Any = None,
    text_column: str | None = None,
    label_column: str | None = None,
    intent_separator: str | None = None,
    out_of_scope_label: str | None = None,
) -> Corpus:
    """Read a known name, a file, a folder, a Hub data set, a `datasets` object, a data frame or a list of examples.

    `validation_data` and `test_data` take the same forms and replace that split: with their own split of that name
    where they have one, and otherwise with their training rows.
    """
    options = ReadOptions(text_column, label_column, intent_separator, out_of_scope_label)
    corpus = _load(data, options)
    for split, split_data in ("validation", validation_data), ("test", test_data):
        if split_data is not None:
            other = _load(split_data, options)
            setattr(corpus, split, getattr(other, split) or other.train or other.validation or other.test)
            corpus.multi_intent |= other.multi_intent
            corpus.notes += other.notes
    return corpus


def _load(data: Any, options: ReadOptions) -> Corpus:
    collector = Collector(options)
    if isinstance(data, str | os.PathLike):
        _read_location(data, collector)
    elif _holds_splits(data):
        for name, part in data.items():
            if split := SPLIT_NAMES.get(str(name).lower(), "train" if len(data) == 1 else None):
                collector.split = split
                _read_object(part, f"{name} split", collector)
            else:
                collector.note("Splits with other names than train, validation and test are not used", name)
    else:
        _read_object(data, "data", collector)
    corpus = collector.finish()
    if not (corpus.train or corpus.validation or corpus.test):
        name = data if isinstance(data, str | os.PathLike) else "The data"
        raise InputError(" ".join([f"{name}: no labelled examples.", *corpus.notes]))
    return corpus


def _holds_splits(data: Any) -> bool:
    return isinstance(data, Mapping) and all(
        str(name).lower() in SPLIT_NAMES or hasattr(part, "features") for name, part in data.items()
    )


def _read_location(location: Any, collector: Collector) -> None:
    if location in KNOWN_NAMES:
        path = named_set_folder(location)
    elif isinstance(location, str) and location.startswith(HUB_PREFIX):
        path = download_hub_dataset(location)
    else:
        path = existing_path(location, KNOWN_NAMES)
    (read_folder if path.is_dir() else read_file)(path, collector)


def _read_object(data: Any, source: str, collector: Collector) -> None:
    if isinstance(data, list | tuple) and all(isinstance(example, Example) for example in data):
        getattr(collector.corpus, collector.split).extend(data)
        collector.corpus.multi_intent |= any(len(example.intents) != 1 and not example.out_of_scope for example in data)
    elif hasattr(data, "with_format"):
        read_records(dataset_records(data), source, collector)
    elif hasattr(data, "itertuples") or hasattr(data, "iter_rows"):
        read_records(frame_records(data), source, collector)
    elif isinstance(data, list | dict):
        read_records(document_records(data, source, collector.options), source, collector)
    else:
        raise InputError(f"Data must be a name, a path, a Dataset, a data frame or a list, not {type(data).__name__}.")
