"""Between slots, which count characters, and tags, which sit on the first token of each word."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from intent_model.runtime.decisions import probabilities
from intent_model.schema import Slot

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not delimit their slots, so each token is a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff]")

SlotKind = tuple[str, str | None]


class Word(NamedTuple):
    token: int
    start: int
    end: int


def find_words(text: str, offsets: Sequence[Sequence[int]]) -> list[Word]:
    """Join tokens into words by the text's own characters, since tokenizers disagree about punctuation."""
    words: list[Word] = []
    for token, (start, end) in enumerate(offsets):
        while start < end and text[start].isspace():
            start += 1
        if start == end:
            continue
        while end < len(text) and _is_mark(text[end]):  # uncased tokenizers drop accents and vowel signs
            end += 1
        if words and (start < words[-1].end or (start == words[-1].end and _continues_word(text, start))):
            words[-1] = Word(words[-1].token, words[-1].start, max(end, words[-1].end))
        else:
            words.append(Word(token, start, end))
    return words


def tag_words(
    words: Sequence[Word], slots: Sequence[Slot], kinds: Mapping[SlotKind, int]
) -> tuple[list[int], list[Slot]]:
    """A tag for each word, and the slots that tags cannot express exactly. Those take the free words they touch."""
    tags = [0] * len(words)
    inexact = []
    for slot in slots:
        touched = [i for i, word in enumerate(words) if word.start < slot.end and word.end > slot.start and not tags[i]]
        if not touched or (words[touched[0]].start, words[touched[-1]].end) != (slot.start, slot.end):
            inexact.append(slot)
        for index in touched:
            tags[index] = 2 * kinds[slot.name, slot.role] + (1 if index == touched[0] else 2)
    return tags, inexact


def decode_slots(
    text: str, words: Sequence[Word], logits: np.ndarray, kinds: Sequence[SlotKind], synonyms: Mapping[str, dict]
) -> list[Slot]:
    """The likeliest valid spans. `logits` is (tokens, tags); a span is as sure as its least sure word."""
    if not words:
        return []
    chances = probabilities(logits[[word.token for word in words]], multi_intent=False)
    tags = best_valid_tags(np.log(chances + 1e-30))
    slots = []
    for first, tag in enumerate(tags):
        if tag % 2:
            last = first
            while last + 1 < len(tags) and tags[last + 1] == tag + 1:
                last += 1
            name, role = kinds[tag // 2]
            start, end = words[first].start, words[last].end
            value = text[start:end]
            confidence = float(min(chances[index, tags[index]] for index in range(first, last + 1)))
            normalized = synonyms.get(name, {}).get(value.casefold())
            slots.append(Slot(name, value, start, end, role, normalized, confidence))
    return slots


def best_valid_tags(scores: np.ndarray) -> list[int]:
    """Viterbi over (words, tags), where a slot can go on only from its own beginning or continuation."""
    greedy = scores.argmax(-1).tolist()
    if all(_may_follow(before, tag) for before, tag in zip([0, *greedy], greedy, strict=False)):
        return greedy
    continuing = np.arange(2, scores.shape[1], 2)
    totals = scores[0].copy()
    totals[continuing] = -np.inf
    trail = []
    for word_scores in scores[1:]:
        previous = np.full(len(totals), totals.argmax())
        previous[continuing] = continuing - (totals[continuing - 1] > totals[continuing])
        totals = totals[previous] + word_scores
        trail.append(previous)
    tags = [int(totals.argmax())]
    for previous in reversed(trail):
        tags.append(int(previous[tags[-1]]))
    return tags[::-1]


def _may_follow(before: int, tag: int) -> bool:
    return tag == 0 or tag % 2 == 1 or before in (tag - 1, tag)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _continues_word(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1]
    return all(character.isalnum() or _is_mark(character) for character in pair) and not _UNSPACED.search(pair)
