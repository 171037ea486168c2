from random import Random

from hypothesis import given
from hypothesis import strategies as st

from intent_model import Slot
from intent_model.text.retyping import perturb

PHRASES = st.lists(st.sampled_from(["please", "you", "Straße", "to", "don't", "Denver", "成都"]), max_size=4).map(
    " ".join
)


@given(PHRASES, PHRASES, PHRASES, st.integers())
def test_a_slot_moves_with_its_words(before, inside, after, seed):
    text = f"{before} <{inside}> {after}"
    slot = Slot("x", inside, len(before) + 2, len(before) + 2 + len(inside))
    typed, (moved,) = perturb(text, Random(seed), [slot])
    assert (moved.start, moved.end) == (typed.index("<") + 1, typed.index(">"))
    assert moved.value == typed[moved.start : moved.end]


def test_it_makes_slips_case_changes_and_shorthand():
    typed = [perturb("please tell me what you charge", Random(seed))[0] for seed in range(100)]
    assert any("pls" in text for text in typed)
    assert any(text.isupper() for text in typed)
    assert len(set(typed)) > 80
