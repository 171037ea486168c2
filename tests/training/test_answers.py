"""What trained models answer: scope, confidence, slots and several intents."""

from intent_model import Example, IntentPredictor
from tests.models import MINILM, home_commands, parcel_rows, train_tiny

GREETINGS = ["hi", "hello", "hey there", "good morning", "hey", "hello there", "good evening", "hi there"]
AFFIRMATIONS = ["yes", "indeed", "of course", "that sounds good", "correct", "yeah", "sure", "yes please"]


def test_a_two_intent_bot_rejects_strangers_and_still_gives_its_real_guess(tmp_path):
    rows = [Example(text, ("greet",)) for text in GREETINGS] + [Example(text, ("affirm",)) for text in AFFIRMATIONS]
    predictor = IntentPredictor.from_pretrained(train_tiny(tmp_path, data=rows, model_name_or_path=MINILM))
    for prediction in predictor(["my boiler is leaking", "qzx vrrp", "maybe the other thing"]):
        assert prediction.out_of_scope, prediction
        assert prediction.intent == prediction.ranking[0].intent
        assert {entry.intent for entry in prediction.ranking} == {"greet", "affirm"}
        assert prediction.confidence < 1
    known = predictor(["hello!", "good afternoon", "yep", "Yes, sure"])
    assert [(p.intent, p.out_of_scope) for p in known] == [("greet", False)] * 2 + [("affirm", False)] * 2


def test_out_of_scope_rows_lower_the_score_and_never_become_an_intent(tmp_path):
    rows = parcel_rows() + [{"text": f"where is my {thing}", "intent": "oos"} for thing in ("cat", "dog", "hat", "mum")]
    used, unused = (
        IntentPredictor.from_pretrained(train_tiny(tmp_path / str(use), data=rows, use_out_of_scope=use))
        for use in (True, False)
    )
    assert used.intents == unused.intents == ["cancel", "pay", "track"]
    assert used("where is my horse").scope_score < unused("where is my horse").scope_score - 0.1
    assert not used("where is my parcel 77").out_of_scope


def test_an_unseen_combination_and_none_can_be_predicted(tmp_path):
    predictor = IntentPredictor.from_pretrained(train_tiny(tmp_path, data=home_commands(), model_name_or_path=MINILM))
    both, stranger = predictor(["turn up the heat and play some jazz", "who won the election"])
    assert (sorted(both.intents), both.out_of_scope) == (["heat", "music"], False)
    assert (stranger.intents, stranger.out_of_scope) == ([], True)


def test_a_label_is_split_only_when_asked(tmp_path):
    rows = [{"text": row["text"], "intent": "+".join(row["intents"])} for row in home_commands()]
    whole = train_tiny(tmp_path / "whole", data=rows, max_steps=2)
    split = train_tiny(tmp_path / "split", data=rows, max_steps=2, intent_separator="+")
    assert "lights+music" in IntentPredictor.from_pretrained(whole).intents
    assert IntentPredictor.from_pretrained(split).intents == ["heat", "lights", "music"]


RASA = """
nlu:
- intent: go
  examples: |
    - take me to [St.](prefix) [Olav](place)
    - मुझे [दिल्ली](city) जाना है
    - 我要去[成都](city)开会
    - from [NYC]{"entity": "city", "role": "origin", "value": "New York"} please
    - leave at [5](hour)pm
- intent: order
  examples: |
    - add [basil](topping) [olives](topping)
    - no [ham](topping)
    - a [base](topping)less one
"""


def test_slots_are_learned_with_exact_spans_roles_and_synonyms(tmp_path, capsys):
    (tmp_path / "nlu.yml").write_text(RASA, "utf-8")
    folder = train_tiny(tmp_path / "m", data=tmp_path / "nlu.yml", max_steps=80)
    assert "'base' (topping)" in capsys.readouterr().err
    predictor = IntentPredictor.from_pretrained(folder)
    for text, expected in {
        "take me to St. Olav": [("prefix", 11, 14), ("place", 15, 19)],
        "मुझे दिल्ली जाना है": [("city", 5, 11)],
        "我要去成都开会": [("city", 3, 5)],
        "leave at 5pm": [("hour", 9, 10)],
        "add basil olives": [("topping", 4, 9), ("topping", 10, 16)],
    }.items():
        assert [(slot.name, slot.start, slot.end) for slot in predictor(text).slots] == expected
    (slot,) = predictor("from nyc please").slots
    assert (slot.value, slot.role, slot.normalized) == ("nyc", "origin", "New York")
    assert 0.5 < slot.confidence <= 1
    assert "synonyms" in (folder / "README.md").read_text()


def test_a_model_without_slots_has_no_slot_head(tmp_path):
    predictor = IntentPredictor.from_pretrained(train_tiny(tmp_path, data="sample", train_slots=False, max_steps=1))
    assert predictor.backend.model.slot_head is None
