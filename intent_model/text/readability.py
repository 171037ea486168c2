"""Whether a model can read a text at all. An encoder gives a vector for anything, so its score cannot tell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

from intent_model.text.folding import EMOJI

# These stand for the script of a text that has no letter.
DIGITS, PICTURES, SIGNS = "DIGITS", "EMOJI", "SIGNS"
# A vocabulary with fewer pieces of a script holds its letters, and hardly a word.
FEWEST_PIECES = 600
_ASCII_LETTER = re.compile("[A-Za-z]")


def scripts_in(text: str) -> list[str]:
    """The script of each letter, such as LATIN, CYRILLIC or CJK."""
    return [_script(character) for character in text if character.isalpha()]


def readable_scripts(vocabulary: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The scripts that the encoder has words of, and those of the training texts. Its emoji are up to the tokenizer."""
    last_letters = Counter(piece[-1] for piece in vocabulary if piece[-1:].isalpha())
    pieces: Counter[str] = Counter()
    for letter, count in last_letters.items():
        pieces[_script(letter)] += count
    taught = {script for text in texts for script in _main_scripts(text)}
    return sorted(taught.union([PICTURES], (script for script, count in pieces.items() if count >= FEWEST_PIECES)))


def is_readable(text: str, scripts: Collection[str]) -> bool:
    return any(script in scripts for script in _main_scripts(text))


def _main_scripts(text: str) -> Collection[str]:
    """Those that make up a third of the letters or more."""
    if text.isascii() and _ASCII_LETTER.search(text):
        return ("LATIN",)
    found = Counter(scripts_in(unicodedata.normalize("NFKC", text)))
    if not found:
        return (DIGITS if any(map(str.isdigit, text)) else PICTURES if EMOJI.search(text) else SIGNS,)
    least = min(found.total() / 3, max(found.values()))
    return [script for script, count in found.items() if count >= least]


@lru_cache(maxsize=2**14)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "OTHER").partition(" ")[0]
