"""Text as people really type it: slips, letter case and chat shorthand."""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from intent_model.schema import Slot

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: "".join(other[max(column - 1, 0) : column + 2] for other in _KEY_ROWS[max(row - 1, 0) : row + 2]).replace(
        key, ""
    )
    for row, keys in enumerate(_KEY_ROWS)
    for column, key in enumerate(keys)
}
_SHORTHAND = {
    "about": "abt", "account": "acct", "and": "n", "appointment": "appt", "are": "r", "be": "b", "because": "cuz",
    "before": "b4", "could": "cud", "for": "4", "have": "hav", "information": "info", "message": "msg",
    "minutes": "mins", "number": "no", "okay": "k", "people": "ppl", "please": "pls", "really": "rly", "see": "c",
    "should": "shud", "something": "smth", "thanks": "thx", "that": "tht", "the": "da", "to": "2", "today": "2day",
    "tomorrow": "tmrw", "tonight": "2nite", "what": "wat", "when": "wen", "why": "y", "with": "w", "without": "w/o",
    "would": "wud", "you": "u", "your": "ur",
}  # fmt: skip


def perturb(text: str, random: Random, slots: Sequence[Slot] = ()) -> tuple[str, tuple[Slot, ...]]:
    """Retype a text carelessly, and move its slots along."""
    edges = {edge for slot in slots for edge in (slot.start, slot.end)}
    words = [word for word in _WORD.finditer(text) if not any(word.start() < edge < word.end() for edge in edges)]
    long_words = [word for word in words if len(word[0]) >= 4]
    slips = random.sample(long_words, min(len(long_words), random.choice((1, 1, 2))))
    edits = {word.span(): _mistype(word[0], random) for word in slips}
    if random.random() < 0.3:
        for word in words:
            if random.random() < 0.7:
                edits.setdefault(word.span(), _SHORTHAND.get(word[0].lower(), word[0].replace("'", "")))

    typed = text
    for (start, end), spelling in sorted(edits.items(), reverse=True):
        typed = typed[:start] + spelling + typed[end:]
    recased = random.choice((str, str, str.lower, str.lower, str.capitalize, str.upper))(typed)
    if len(recased) == len(typed):  # "ß" grows in upper case, which would move the slots
        typed = recased

    def moved(offset: int) -> int:
        return offset + sum(len(new) - (end - start) for (start, end), new in edits.items() if end <= offset)

    spans = [(slot, moved(slot.start), moved(slot.end)) for slot in slots]
    return typed, tuple(replace(slot, start=start, end=end, value=typed[start:end]) for slot, start, end in spans)


def _mistype(word: str, random: Random) -> str:
    at = random.randrange(1, len(word) - 1)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    near = random.choice(_NEIGHBOURS.get(letter.lower(), letter))
    return before + random.choice(
        (after, after[0] + letter + after[1:], letter * 2 + after, near + after, letter + near + after)
    )
