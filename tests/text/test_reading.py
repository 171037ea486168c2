"""Folding, scripts and refusals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from intent_model import Example
from intent_model.text.folding import accents_tell_intents_apart, fold
from intent_model.text.language import needs_multilingual
from intent_model.text.readability import is_readable, readable_scripts
from intent_model.text.refusals import find_refusals


def folded(edges=(), case=True, accents=True):
    """A cased tokenizer, which would take a word and the emoji beside it for one unknown token."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "no": 1, "5": 2, "kg": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    fold(tokenizer, ["👍", "👎"], edges, case=case, accents=accents)
    return tokenizer


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("¿CUÁNDO ABREN?!", "¿cuando abren"),
        ("STRASSE Straße", "strasse strasse"),
        ("İYİ ılık", "iyi ilik"),
        ("Łódź", "lodz"),
        ("𝓷𝓸", "no"),
        ("don’t", "don't"),
        ("n\u200bo...", "no"),
        ("мой दिल्ली", "мой दिल्ली"),
        ("?", "?"),
    ],
)
def test_folding(typed, plain):
    assert folded().normalizer.normalize_str(typed) == plain


@pytest.mark.parametrize(("typed", "plain"), [("👍🏿", "👍"), ("👍👍👍", "👍"), ("no👎", "no 👎"), ("no🥝", "no")])
def test_emoji_read_alike(typed, plain):
    tokenizer = folded()
    assert tokenizer.encode(typed).ids == tokenizer.encode(plain).ids
    assert 0 not in tokenizer.encode(typed).ids
    assert tokenizer.encode("👍").ids != tokenizer.encode("👎").ids


def test_what_the_data_needs_is_not_folded():
    assert folded(["0a"]).encode("5kg").ids == [2, 3]
    assert folded(["."]).normalizer.normalize_str("Acme Inc.!") == "acme inc."
    assert folded(accents=False).normalizer.normalize_str("SÍ") == "sí"
    assert folded(case=False, accents=False).normalizer.normalize_str("SÍ") == "SÍ"
    assert accents_tell_intents_apart([Example("Sí.", ("yes",)), Example("si", ("if",))])
    assert not accents_tell_intents_apart([Example("sí", ("yes",)), Example("si", ("yes",)), Example("no", ("no",))])


def test_folding_again_changes_nothing():
    tokenizer = folded()
    once = tokenizer.to_str()
    fold(tokenizer, ["👍", "👎"], (), case=True, accents=True)
    assert tokenizer.to_str() == once


@given(st.text("aeiouçğışößñéàü ", max_size=12))
def test_upper_case_reads_as_lower_case(text):
    normalize = folded().normalizer.normalize_str
    assert normalize(text.upper()) == normalize(text)


def test_a_script_is_readable_if_the_encoder_has_its_words_or_the_data_has_it():
    vocabulary = [f"word{letter}" for letter in "ab" * 400] + ["д", "好"]
    english, taught = readable_scripts(vocabulary, ["hi"]), readable_scripts(vocabulary, ["да", "12", "?"])
    assert all(is_readable(text, english) for text in ("café", "room 12", "ｈｉ", "👍"))
    for text in "привет", "42", "?!":
        assert not is_readable(text, english)
        assert is_readable(text, taught)
    assert not is_readable("你好吗", taught)


def test_a_declared_language_counts_unless_the_text_belies_it():
    assert needs_multilingual(["ok"], ["en", "es-419"])
    mixed = ["where is my parcel"] * 7 + ["dónde está mi paquete de la semana pasada"] * 3
    assert needs_multilingual(mixed)
    assert not needs_multilingual(mixed[:8], ["en-GB"])
    assert needs_multilingual(mixed[6:], ["en"])


@pytest.mark.parametrize(
    ("text", "affirmed"),
    [
        ("Please DON’T close my account!", ["close my account"]),
        ("hi, i do not want to renew, just tell me the price", ["renew"]),
        ("I didn't ask you to renew it", ["renew it"]),
        ("no need to call me", ["call me"]),
        ("I don't want a refund", ["a refund"]),
        ("that is not correct", ["correct"]),
        ("sorry, this isn't quite true", ["quite true"]),
        ("I don't think that's right at all", ["right"]),
        ("it's completely untrue", ["that is right"]),
        ("the address is wrong", []),
        ("nothing", []),
        ("no quiero cancelar el pedido", ["cancelar el pedido"]),
        ("my key does not work", []),
        ("don't know my pin", []),
        ("don't forget to renew it", []),
        ("I don't have a key", []),
        ("not received my parcel", []),
    ],
)
def test_refusals(text, affirmed):
    assert [refusal.affirmed for refusal in find_refusals(text)] == affirmed
