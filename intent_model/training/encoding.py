"""Examples become a `datasets.Dataset`, are tokenized with `map`, and end as flat arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import datasets
import numpy as np
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from intent_model.model.configuration_intent import MULTI_INTENT
from intent_model.model.losses import NO_TAG
from intent_model.runtime.spans import tag_words
from intent_model.schema import Example, Slot
from intent_model.text.words import find_words
from intent_model.training.labels import UNKNOWN_INTENT
from intent_model.training.made_up_rows import MADE_UP

IGNORED = -100
_ROWS_AT_ONCE = 4096


@dataclass(slots=True)
class EncodedRows:
    """Row r has the tokens `starts[r]:starts[r + 1]`."""

    token_ids: np.ndarray
    starts: np.ndarray
    tags: np.ndarray | None
    # An index a row, or a target for each row and intent.
    labels: np.ndarray | csr_array
    out_of_scope: np.ndarray | None
    teacher_vectors: np.ndarray | None = None

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)


def encode_rows(examples: Sequence[Example], tokenizer: Tokenizer, settings: Mapping[str, Any]) -> EncodedRows:
    """`settings` are the model's, from `labels.model_settings`."""

    def tokenize(texts: list[str], rows: list[int]) -> dict[str, list]:
        if not settings["slots"]:
            return {"input_ids": [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]}
        tagged = list(_tag_tokens([examples[row] for row in rows], tokenizer, settings))
        return {"input_ids": [ids for ids, _, _ in tagged], "tags": [tags for _, tags, _ in tagged]}

    had_bars = datasets.is_progress_bar_enabled()
    if len(examples) < 100_000:
        datasets.disable_progress_bars()
    # A fingerprint of our own spares hashing the tokenizer; nothing is cached on disk.
    table = datasets.Dataset.from_dict({"text": [example.text for example in examples]}).map(
        tokenize,
        input_columns="text",
        remove_columns="text",
        with_indices=True,
        batched=True,
        batch_size=_ROWS_AT_ONCE,
        new_fingerprint="tokenized",
        desc="Tokenizing",
    )
    if had_bars:
        datasets.enable_progress_bars()
    token_ids = table.data["input_ids"].combine_chunks()
    out_of_scope = np.array([example.out_of_scope for example in examples], np.float32)
    return EncodedRows(
        token_ids.flatten().to_numpy(),
        token_ids.offsets.to_numpy(),
        table.data["tags"].combine_chunks().flatten().to_numpy().astype(np.int16) if settings["slots"] else None,
        encode_labels(examples, settings["label2id"], settings["problem_type"] == MULTI_INTENT),
        out_of_scope if out_of_scope.any() else None,
    )


def encode_labels(examples: Sequence[Example], label2id: Mapping[str, int], multi_intent: bool) -> Any:
    unknown = label2id.get(UNKNOWN_INTENT, IGNORED)
    columns = [[label2id.get(intent, unknown) for intent in example.intents] for example in examples]
    if not multi_intent:
        return np.array([row[0] if row else IGNORED for row in columns], np.int64)
    columns = [sorted(set(row) - {IGNORED}) for row in columns]
    flat = [column for row in columns for column in row]
    ends = np.cumsum([0, *map(len, columns)])
    return csr_array((np.ones(len(flat), np.float32), flat, ends), shape=(len(examples), len(label2id)))


def inexact_slots(
    examples: Sequence[Example], tokenizer: Tokenizer, settings: Mapping[str, Any]
) -> Iterator[tuple[Example, Slot]]:
    """The spans that cut a word, overlap another span or lie past the length limit."""
    for start in range(0, len(examples), _ROWS_AT_ONCE):
        part = [example for example in examples[start : start + _ROWS_AT_ONCE] if example.slots]
        for example, (_, _, slots) in zip(part, _tag_tokens(part, tokenizer, settings), strict=True):
            yield from ((example, slot) for slot in slots)


def _tag_tokens(
    examples: Sequence[Example], tokenizer: Tokenizer, settings: Mapping[str, Any]
) -> Iterator[tuple[list[int], list[int], list[Slot]]]:
    kinds = {(name, role): index for index, (name, role) in enumerate(settings["slots"])}
    for example, encoding in zip(examples, tokenizer.encode_batch([example.text for example in examples]), strict=True):
        words = find_words(example.text, encoding.offsets, settings["slot_edges"])
        word_tags, inexact = tag_words(words, example.slots, kinds)
        tags = [NO_TAG] * len(encoding)
        if example.source != MADE_UP:  # nobody marked its slots
            for word, tag in zip(words, word_tags, strict=True):
                tags[word.token] = tag
        yield encoding.ids, tags, inexact
