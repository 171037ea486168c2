import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from sklearn.metrics import accuracy_score, f1_score

from intent_model.evaluation.metrics import headline_metrics
from intent_model.schema import Slot
from tests.evaluation.rows import guess, labelled


def measure(examples, predictions, multi_intent=False, with_slots=False):
    return headline_metrics(examples, predictions, multi_intent=multi_intent, with_slots=with_slots)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abce"), st.booleans()), min_size=1))
def test_intent_scores_match_scikit_learn_whatever_the_verdict(rows):
    expected, guessed, _ = zip(*rows, strict=True)
    metrics = measure([labelled(name) for name in expected], [guess(name, rejected=no) for _, name, no in rows])
    assert metrics["accuracy"] == pytest.approx(accuracy_score(expected, guessed))
    assert metrics["macro_f1"] == pytest.approx(f1_score(expected, guessed, average="macro"))
    assert 0 <= metrics["accuracy_low"] <= metrics["accuracy"] <= metrics["accuracy_high"] <= 1


def test_wilson_interval():
    metrics = measure([labelled("a")] * 10, [guess("a")] * 8 + [guess("b")] * 2)
    assert (metrics["accuracy_low"], metrics["accuracy_high"]) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_calibration_error_weighs_bins_by_their_rows():
    predictions = [guess("a", 1.0), guess("a", 1.0), guess("b", 1.0), guess("a", 0.2)]
    assert measure([labelled("a")] * 4, predictions)["calibration_error"] == pytest.approx(0.75 / 3 + 0.25 * 0.8)


def test_scope_metrics():
    examples = [labelled("a")] * 20 + [labelled(out_of_scope=True)] * 4
    scores = [*range(1, 21), 0, 0.5, 1.5, 2.5]
    metrics = measure(examples, [guess("a", scope_score=score, rejected=score < 1.2) for score in scores])
    expected = {"accuracy": 1, "in_scope_kept": 0.95, "out_of_scope_caught": 0.5, "caught_at_95_kept": 0.75}
    expected |= {"scope_auroc": 77 / 80, "examples": 24}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_several_intents():
    examples = [labelled("a", "b"), labelled("a", "a"), labelled()]
    predictions = [guess("a", intents="ba"), guess("a", intents="ac"), guess("a", intents="")]
    metrics = measure(examples, predictions, multi_intent=True)
    assert metrics["accuracy"] == metrics["exact_match"] == pytest.approx(2 / 3)
    assert (metrics["micro_f1"], metrics["macro_f1"]) == pytest.approx((6 / 7, 2 / 3))


def test_undefined_figures_are_left_out():
    assert measure([], [], True, True) == {"examples": 0}
    assert measure([labelled(out_of_scope=True)], [guess("a")]) == {
        "out_of_scope_caught": 0,
        "precision_when_acting": 0,
        "examples": 1,
    }
    metrics = measure([labelled()], [guess("a", intents="")], True, True)
    assert metrics["accuracy"] == 1
    assert not {"macro_f1", "micro_f1", "slot_f1", "sentence_accuracy", "scope_auroc"} & set(metrics)


def slots_of(tags):
    return [Slot(name, "", start, last + 1) for name, start, last in seqeval.sequence_labeling.get_entities(tags)]


TAGS = st.sampled_from(["O", "B-city", "I-city", "B-day", "I-day"])


@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=6), min_size=1, max_size=6))
def test_slot_scores_match_seqeval(sentences):
    expected, guessed = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    examples = [labelled("a", slots=slots_of(tags)) for tags in expected]
    metrics = measure(examples, [guess("a", slots=slots_of(tags)) for tags in guessed], with_slots=True)
    for name in ("f1", "precision", "recall"):
        reference = getattr(seqeval, f"{name}_score")(expected, guessed, zero_division=0)
        assert metrics.get(f"slot_{name}", 0) == pytest.approx(reference)


def test_a_whole_sentence_needs_the_intent_and_every_role():
    origin, target = (Slot("city", "Oslo", 0, 4, role) for role in ("from", "to"))
    predictions = [guess("a", slots=[origin]), guess("a", slots=[target]), guess("b", slots=[origin])]
    metrics = measure([labelled("a", slots=[origin])] * 3, predictions, with_slots=True)
    assert (metrics["sentence_accuracy"], metrics["slot_f1"]) == pytest.approx((1 / 3, 2 / 3))


def test_metrics_import_no_plotting_or_model_library():
    code = "import sys, intent_model.evaluation.metrics; assert not {'matplotlib', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
