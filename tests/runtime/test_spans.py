from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from intent_model import Example, Slot
from intent_model.runtime.spans import best_valid_tags, decode_slots, tag_words
from intent_model.text.words import find_words, slot_edges
from tests.models import TINY


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(TINY).backend_tokenizer


def slots_in(text, *pairs):
    return [Slot(name, value, text.index(value), text.index(value) + len(value)) for value, name in pairs]


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("take me to St. Olav", [("St.", "prefix"), ("Olav", "place")]),
        ("मुझे दिल्ली जाना है", [("दिल्ली", "city")]),
        ("मुझे पुणे जाना है", [("पुणे", "city")]),
        ("add basil olives", [("basil", "topping"), ("olives", "topping")]),
        ("a 5kg box", [("5", "weight"), ("kg", "unit")]),
        ("boston-denver today", [("boston", "from"), ("denver", "to")]),
        ("ask Acme Inc.", [("Acme Inc.", "firm")]),
        ("我要去成都开会", [("成都", "city")]),
        ("📦 to  Cafe\u0301, please", [("Cafe\u0301", "place")]),
    ],
)
def test_spans_come_back_exactly(tokenizer, text, pairs):
    slots, encoding = slots_in(text, *pairs), tokenizer.encode(text)
    kinds = sorted({(slot.name, None) for slot in slots})
    edges = slot_edges([Example(text, ("a",), tuple(slots))])
    words = find_words(text, encoding.offsets, edges)
    tags, inexact = tag_words(words, slots, {kind: index for index, kind in enumerate(kinds)})
    logits = np.zeros((len(encoding), 2 * len(kinds) + 1))
    logits[[word.token for word in words], tags] = 9
    decoded = decode_slots(text, words, logits, kinds, {}, edges)
    assert inexact == []
    assert [(s.name, s.value, s.start, s.end) for s in decoded] == [(s.name, s.value, s.start, s.end) for s in slots]


def test_one_word_never_splits_into_several_slots(tokenizer):
    text = "a bus to Skagastrond"
    encoding = tokenizer.encode(text)
    assert len(encoding) > 7
    logits = np.eye(5)[[1 + 2 * (token % 2) for token in range(len(encoding))]]
    slots = decode_slots(
        text, find_words(text, encoding.offsets, []), logits, [("a", None), ("b", None)], {}, ["next a", "next b"]
    )
    assert [slot.value for slot in slots] == text.split()


def test_offsets_that_include_the_space_or_ignore_punctuation_give_the_same_words():
    words = find_words("to Denver, now", [(0, 0), (0, 2), (2, 3), (3, 6), (6, 9), (9, 10), (10, 14), (0, 0)], [])
    assert [(word.start, word.end) for word in words] == [(0, 2), (3, 9), (9, 10), (11, 14)]


def test_a_span_inside_a_word_is_reported(tokenizer):
    slots = slots_in("leave at 5pm", ("5", "hour"))
    words = find_words("leave at 5pm", tokenizer.encode("leave at 5pm").offsets, [])
    assert tag_words(words, slots, {("hour", None): 0}) == ([0, 0, 1], slots)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Weston-super-Mare", ["Weston-super-Mare"]),
        ("ann+shop@post.example.org.", ["ann+shop@post.example.org"]),
        ("O'Neill", ["O'Neill"]),
        ("1,250.50!", ["1,250.50"]),
        ("Ada Byron?", ["Ada Byron"]),
        ("¿Lima?", ["Lima"]),
        ("ham,corn", ["ham", "corn"]),
        ("Hull🙂", ["Hull"]),
        ("...", []),
    ],
)
def test_signs_neither_break_nor_join_a_value_even_if_every_token_begins_one(tokenizer, text, values):
    encoding = tokenizer.encode(text.replace("🙂", " "))
    logits = np.eye(3)[[1] * len(encoding)]
    slots = decode_slots(text, find_words(text, encoding.offsets, []), logits, [("a", None)], {}, [])
    assert [slot.value for slot in slots] == values


@given(st.integers(1, 4), st.integers(0, 10_000))
def test_decoding_finds_the_best_valid_sequence(length, seed):
    scores = np.random.default_rng(seed).normal(size=(length, 5))
    valid = [
        tags
        for tags in product(range(5), repeat=length)
        if all(tag not in (2, 4) or before in (tag - 1, tag) for before, tag in pairwise((0, *tags)))
    ]
    assert tuple(best_valid_tags(scores)) == max(valid, key=lambda tags: scores[range(length), tags].sum())
