"""Recognizing the rows that a model was trained on, which would flatter any figure or fit."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from intent_model.errors import InputError
from intent_model.schema import Example
from intent_model.storage.model_folder import TRAINED_ROWS_FILE, read_config
from intent_model.text.duplicates import duplicate_key
from intent_model.text.terminal import tell

FEWEST_ROWS_LEFT = 10


@dataclass(frozen=True, slots=True)
class TrainedRows:
    """A sorted hash for each text, blind to case, spacing and punctuation."""

    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, "<u8"))

    @classmethod
    def load(cls, folder: Path) -> TrainedRows | None:
        """None for an export, a model from the Hub and one of format 1."""
        if not (path := folder / TRAINED_ROWS_FILE).exists():
            return None
        try:
            return cls(np.sort(np.load(path).astype("<u8", casting="equiv").ravel()))
        except (ValueError, TypeError, EOFError) as error:
            raise InputError(f"{path} is damaged. Restore it, or delete it.") from error

    def save(self, folder: Path) -> None:
        np.save(folder / TRAINED_ROWS_FILE, self.hashes)

    def adding(self, examples: Sequence[Example]) -> TrainedRows:
        return TrainedRows(np.union1d(self.hashes, _hashes(examples)))

    def among(self, examples: Sequence[Example]) -> np.ndarray:
        return np.isin(_hashes(examples), self.hashes) if len(self.hashes) else np.zeros(len(examples), bool)

    def others(self, examples: Sequence[Example]) -> list[Example]:
        return [example for example, trained in zip(examples, self.among(examples), strict=True) if not trained]


def rows_digest(examples: Sequence[Example]) -> str:
    """Equal for the same in-scope texts in any order or file. It is one hash of them all, so it gives none away."""
    texts = sorted({example.text for example in examples if not example.out_of_scope})
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()


def untrained_rows(examples: Sequence[Example], models: Sequence[Path], way_on: str) -> list[Example]:
    """The rows that none of these models has trained on. Says how many were left out, and refuses a remnant."""
    left = list(examples)
    for model in models:
        if record := TrainedRows.load(model):
            left = record.others(left)
        elif rows_digest(examples) == read_config(model).get("training_digest"):
            left = []
        else:
            tell(f"{model} has no {TRAINED_ROWS_FILE}, so rows that it trained on cannot be recognized and left out.")
    if trained := len(examples) - len(left):
        found = f"{examples[0].source or 'The data'}: the model was trained on {trained:,} of {len(examples):,} rows"
        if len(left) < FEWEST_ROWS_LEFT:
            raise InputError(f"{found}, which leaves too few to judge it on. {way_on}")
        tell(f"{found}. They are left out, since they would flatter it.")
    return left


def _hashes(examples: Sequence[Example]) -> np.ndarray:
    keys = (duplicate_key(example.text).encode(errors="surrogatepass") for example in examples)
    return np.frombuffer(b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys), "<u8")
