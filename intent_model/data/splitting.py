"""Seeded folds and samples that keep duplicates together."""

import hashlib
import random
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from intent_model.schema import Example


class _Folding(dict[int, str]):
    """A `str.translate` table that drops punctuation and spaces. Vowel signs and emoji carry meaning, and stay."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        is_noise = (category[0] in "PZ" or category in ("Cc", "Cf")) and character != "#"
        self[code] = "" if is_noise else character
        return self[code]


_FOLDING = _Folding()
_ASCII_NOISE = bytes(code for code in range(128) if not _FOLDING[code])


def duplicate_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and punctuation."""
    if text.isascii():  # several times faster, and the usual case
        key = text.encode().translate(None, _ASCII_NOISE).decode().lower()
    else:
        key = unicodedata.normalize("NFKC", text).casefold().translate(_FOLDING)
    return key or text.strip()


def rows_digest(examples: Sequence[Example]) -> str:
    """Equal for the same in-scope texts in any order or file. It is one hash of them all, so it gives none away."""
    texts = sorted({example.text for example in examples if not example.out_of_scope})
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()


def in_fixed_order(examples: Sequence[Example]) -> list[Example]:
    """The same rows give the same list, however a file orders them."""
    by_labels = sorted(examples, key=lambda row: (row.intents, row.out_of_scope, repr(row.slots) if row.slots else ""))
    return sorted(by_labels, key=attrgetter("text"))


def assign_folds(examples: Sequence[Example], folds: int, seed: int) -> list[int]:
    """A fold for each example. Every intent is spread evenly over the folds, and duplicates share one."""
    copies = defaultdict(list)
    for index, example in enumerate(examples):
        copies[duplicate_key(example.text)].append(index)
    strata = defaultdict(list)
    for group in copies.values():
        strata[tuple(sorted(examples[group[0]].intents))].append(group)
    generator = random.Random(seed)
    assigned = [0] * len(examples)
    # The deal goes on from one stratum to the next, so that rare intents do not all land in the first fold.
    dealt = generator.randrange(folds)
    for _, groups in sorted(strata.items()):
        generator.shuffle(groups)
        for group in groups:
            for index in group:
                assigned[index] = dealt % folds
            dealt += 1
    return assigned


def sample_per_intent(examples: Sequence[Example], count: int, seed: int) -> list[Example]:
    """Up to `count` examples of each intent, in their first order. Rows with no intent count as one more intent."""
    by_intent = defaultdict(list)
    for index, example in enumerate(examples):
        for intent in example.intents or ("",):
            by_intent[intent].append(index)
    generator = random.Random(seed)
    chosen = {index for _, rows in sorted(by_intent.items()) for index in generator.sample(rows, min(count, len(rows)))}
    return [examples[index] for index in sorted(chosen)]
