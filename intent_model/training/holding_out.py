"""Which rows a model learns from, and which ones judge it.

With no validation rows fit to judge on, some training rows are held out for the first three quarters of the steps.
The model is measured and calibrated on them, and then they join, so that the finished model has learned from every row.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from intent_model.data.splitting import assign_folds, duplicate_key
from intent_model.schema import Corpus, Example

MOST_HELD_OUT = 800
FEWEST_ROWS_LEFT = 3


@dataclass(frozen=True, slots=True)
class Division:
    # The rows to start on.
    early: list[Example]
    # Rows that the model has not trained on when it is measured.
    unseen: list[Example]
    # True if those are training rows, which join later; false if they are the validation split.
    held_out: bool
    # Validation texts that training has too. They would flatter the calibration.
    repeated_texts: set[str]


def divide(corpus: Corpus, seed: int) -> Division:
    seen = {duplicate_key(example.text) for example in corpus.train} if corpus.validation else set()
    repeated = {example.text for example in corpus.validation if duplicate_key(example.text) in seen}
    if all(example.out_of_scope or example.text in repeated for example in corpus.validation):
        return Division(*hold_out(corpus.train, seed), held_out=True, repeated_texts=set())
    return Division(corpus.train, corpus.validation, held_out=False, repeated_texts=repeated)


def hold_out(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """The rows to start on, and up to a fifth held out. Rare intents, rare slots and out-of-scope rows give none."""
    folds = assign_folds(examples, max(5, len(examples) // MOST_HELD_OUT), seed)
    left = Counter(intent for example, fold in zip(examples, folds, strict=True) if fold for intent in example.intents)
    slots_left = {kind for example, fold in zip(examples, folds, strict=True) if fold for kind in example.slot_kinds}

    def is_needed(example: Example) -> bool:
        has_last_slot = not example.slot_kinds <= slots_left
        return example.out_of_scope or has_last_slot or any(left[name] < FEWEST_ROWS_LEFT for name in example.intents)

    needed = {duplicate_key(row.text) for row, fold in zip(examples, folds, strict=True) if not fold and is_needed(row)}
    parts: tuple[list[Example], list[Example]] = [], []
    for example, fold in zip(examples, folds, strict=True):
        parts[not fold and duplicate_key(example.text) not in needed].append(example)
    return parts
