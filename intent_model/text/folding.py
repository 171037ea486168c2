"""Making a tokenizer blind to what does not change a message, and able to see the emoji that training uses.

It is all written into `tokenizer.json`, so `pipeline` and a bare ONNX graph read a text as the predictor does.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers

from intent_model.schema import Example

_EMOJI = "\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff"
EMOJI = re.compile(f"[{_EMOJI}]")
CLOSING_SIGNS = ".!?。！？…"
# Skin tones, variation selectors, keycaps, trade marks and characters of no width.
_DECORATION = "[\U0001f3fb-\U0001f3ff\ufe0e\ufe0f\u20e3\u00ad\u200b\u200e\u200f\u2060\ufeff©®™]"
# In other scripts, such as Cyrillic and Devanagari, a mark makes another letter, and nobody leaves it out.
_ACCENTS = r"(?<=[\p{Latin}\p{Greek}])[" + "\u0300-\u036f]+"
# Letters that do not come back from upper case, and letters that a plain keyboard lacks.
_CASELESS_LETTERS = {"ß": "ss", "ı": "i", "i\u0307": "i", "ς": "σ"}
_PLAIN_LETTERS = {"ł": "l", "đ": "d", "ø": "o", "ё": "е"}


def emoji_in(texts: Iterable[str]) -> list[str]:
    return sorted({emoji for text in texts if not text.isascii() for emoji in EMOJI.findall(text)})


def accents_tell_intents_apart(examples: Sequence[Example]) -> bool:
    """Whether two rows of different intents differ in nothing else, as Spanish `si` and `sí` may."""
    if all(example.text.isascii() for example in examples):
        return False
    plain = normalizers.Sequence(_without_accents())
    spellings: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for example in examples:
        text = unicodedata.normalize("NFC", example.text.lower()).strip(CLOSING_SIGNS + "¿¡ ")
        spellings[text if text.isascii() else plain.normalize_str(text)].setdefault(text, example.intents)
    return any(len(set(intents.values())) > 1 for intents in spellings.values())


def emoji_name(emoji: str) -> str:
    return unicodedata.name(emoji, "symbol").lower()


def fold(tokenizer: Tokenizer, emoji: Sequence[str], slot_edges: Collection[str], *, case: bool, accents: bool) -> None:
    """Each of `emoji` becomes a token, and any other a space. `case` and `accents` drop those.

    `slot_edges`, from `text/words.py`, says where the data's slots need a token to end, or a closing sign to stay.
    """
    taught = f"(?![{''.join(emoji)}])" if emoji else ""
    # An untaught emoji, or one that is about to be repeated.
    idle = rf"(?:{taught}[{_EMOJI}]|(?<emoji>[{_EMOJI}])(?=\s?\k<emoji>))\u200d?"
    steps = [
        normalizers.Replace(Regex(_DECORATION), ""),
        normalizers.Replace(Regex(idle), " "),
        normalizers.NFKC(),
        normalizers.Replace(Regex("[‘’`]"), "'"),
    ]
    own = _own_steps(tokenizer)
    built_in = normalizers.Sequence(own)
    if case and built_in.normalize_str("E") != "e":
        steps.append(normalizers.Lowercase())
        steps += [normalizers.Replace(*pair) for pair in _CASELESS_LETTERS.items()]
    if accents and built_in.normalize_str("é") != "e":
        steps += _without_accents()
    closing = r"\s" + "".join(sign for sign in CLOSING_SIGNS if sign not in slot_edges)
    steps.append(normalizers.Replace(Regex(rf"(?<=[^{closing}])[{closing}]+\z"), ""))
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):  # it would make a token of each spare space
        steps.insert(-1, normalizers.Replace(Regex(r"\s+"), " "))
    tokenizer.normalizer = normalizers.Sequence(steps + own)
    if "0a" in slot_edges or "a0" in slot_edges:
        first = [tokenizer.pre_tokenizer] if tokenizer.pre_tokenizer else []
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*first, pre_tokenizers.Digits()])
    tokenizer.add_tokens([AddedToken(sign, lstrip=True, normalized=True) for sign in emoji])


def _without_accents() -> list:
    steps = [normalizers.NFD(), normalizers.Replace(Regex(_ACCENTS), ""), normalizers.NFC()]
    return steps + [normalizers.Replace(*pair) for pair in _PLAIN_LETTERS.items()]


def _own_steps(tokenizer: Tokenizer) -> list:
    """The encoder's normalizer, without the folding of an earlier training."""
    normalizer = tokenizer.normalizer
    if not isinstance(normalizer, normalizers.Sequence):
        return [normalizer] if normalizer else []
    steps = [normalizer[index] for index in range(len(normalizer))]
    ends = [index for index, step in enumerate(steps) if rb"+\\z" in step.__getstate__()]
    return steps[ends[-1] + 1 :] if ends else steps
