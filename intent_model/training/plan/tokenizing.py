"""Examples become a `datasets.Dataset`, which is tokenized with `map`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import datasets
import numpy as np
from datasets import Dataset
from scipy.sparse import csr_array

from intent_model.model.configuration_intent import MULTI_INTENT
from intent_model.model.losses import NO_TAG
from intent_model.runtime.spans import tag_words
from intent_model.schema import Example, Slot
from intent_model.text.tokenizing import TokenReader
from intent_model.text.words import find_words
from intent_model.training.plan.labels import UNKNOWN_INTENT
from intent_model.training.plan.made_up_rows import MADE_UP
from intent_model.training.processes import say

IGNORED = -100
_ROWS_AT_ONCE = 4096


def tokenize(examples: Sequence[Example], reader: TokenReader, settings: Mapping[str, Any]) -> Dataset:
    """`settings` are the model's. With several intents, `labels` holds a list of indices for each row."""

    def encode(batch: dict[str, list], rows: list[int]) -> dict[str, list]:
        if not settings["slots"]:
            return {"input_ids": reader.ids(batch["text"])}
        tagged = list(_tag_tokens([examples[row] for row in rows], reader, settings))
        return {"input_ids": [ids for ids, _, _ in tagged], "slot_tags": [tags for _, tags, _ in tagged]}

    labels_of = _label_lists if settings["problem_type"] == MULTI_INTENT else label_indices
    columns = {
        "text": [example.text for example in examples],
        "labels": labels_of(examples, settings["label2id"]),
        "out_of_scope": [example.out_of_scope for example in examples],
    }
    return map_batches(Dataset.from_dict(columns), encode, "Tokenizing")


def map_batches(dataset: Dataset, change: Callable, title: str, **options: Any) -> Dataset:
    """With a progress bar only for long work. A fingerprint of our own spares hashing `change`; nothing is cached."""
    had_bars = datasets.is_progress_bar_enabled()
    if len(dataset) < 100_000:
        datasets.disable_progress_bars()
    try:
        options |= {"batch_size": _ROWS_AT_ONCE, "new_fingerprint": title, "desc": title}
        return dataset.map(change, batched=True, with_indices=True, **options)
    finally:
        if had_bars:
            datasets.enable_progress_bars()


def flat_column(dataset: Dataset, name: str) -> np.ndarray:
    column = dataset.data[name].combine_chunks()
    return (column.flatten() if hasattr(column, "offsets") else column).to_numpy()


def label_indices(examples: Sequence[Example], label2id: Mapping[str, int]) -> np.ndarray:
    """For data of one intent a row."""
    unknown = label2id.get(UNKNOWN_INTENT, IGNORED)
    return np.array([label2id.get(row.intents[0], unknown) if row.intents else IGNORED for row in examples], np.int64)


def label_matrix(examples: Sequence[Example], label2id: Mapping[str, int]) -> csr_array:
    """(rows, intents), with a 1 for each of a row's intents."""
    columns = _label_lists(examples, label2id)
    flat, ends = [column for row in columns for column in row], np.cumsum([0, *map(len, columns)])
    return csr_array((np.ones(len(flat), np.float32), flat, ends), shape=(len(examples), len(label2id)))


def _label_lists(examples: Sequence[Example], label2id: Mapping[str, int]) -> list[list[int]]:
    unknown = label2id.get(UNKNOWN_INTENT, IGNORED)
    return [sorted({label2id.get(intent, unknown) for intent in row.intents} - {IGNORED}) for row in examples]


def report_inexact_slots(examples: Sequence[Example], reader: TokenReader, settings: Mapping[str, Any]) -> None:
    inexact = []
    with_slots = (example for example in examples if example.slots) if settings["slots"] else ()
    for part in batched(with_slots, _ROWS_AT_ONCE, strict=False):
        for example, (_, _, slots) in zip(part, _tag_tokens(part, reader, settings), strict=True):
            inexact += [f"\n  {example.place}: {slot.value!r} ({slot.name})" for slot in slots]
    if inexact:
        say(
            f"{len(inexact)} slot spans cut a word, overlap another span or lie past max_length. "
            f"Each is learned as the whole free words that it touches, if any:{''.join(inexact[:10])}"
        )


def _tag_tokens(
    examples: Sequence[Example], reader: TokenReader, settings: Mapping[str, Any]
) -> Iterator[tuple[list[int], list[int], list[Slot]]]:
    kinds = {(name, role): index for index, (name, role) in enumerate(settings["slots"])}
    for example, encoding in zip(examples, reader.encode([row.text for row in examples], offsets=True), strict=True):
        words = find_words(example.text, encoding.offsets, settings["slot_edges"])
        word_tags, inexact = tag_words(
            words, [slot for slot in example.slots if (slot.name, slot.role) in kinds], kinds
        )
        tags = [NO_TAG] * len(encoding)
        if example.slots_known and example.source != MADE_UP:
            for word, tag in zip(words, word_tags, strict=True):
                tags[word.token] = tag
        yield encoding.ids, tags, inexact
