import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from intent_model import IntentConfig
from intent_model.calibration.confidence import fit_confidence
from intent_model.calibration.verdict import fit_verdict, threshold_keeping

CONFIG = IntentConfig(num_labels=3).to_dict()


def drawn_truth(logits, generator):
    return generator.multinomial(1, softmax(logits, 1)) > 0


@pytest.mark.parametrize("true_temperature", [0.4, 2.0])
def test_the_fit_recovers_a_known_temperature(true_temperature):
    generator = np.random.default_rng(0)
    raw = generator.normal(size=(4000, 3)) * 2
    fitted = fit_confidence(CONFIG, raw, drawn_truth(raw / true_temperature, generator))
    assert fitted["temperature"] == pytest.approx(true_temperature, rel=0.08)
    assert "lexical_weight" not in fitted


@pytest.mark.parametrize("true_weight", [0.0, 1.0])
def test_the_lexical_weight_follows_the_data(true_weight):
    generator = np.random.default_rng(0)
    raw, lexical = generator.normal(size=(2, 4000, 3)) * 2
    fitted = fit_confidence(CONFIG, raw, drawn_truth(raw + true_weight * lexical, generator), lexical)
    assert fitted["lexical_weight"] == pytest.approx(true_weight, abs=0.08)


def test_a_threshold_from_few_rows_keeps_its_share_of_new_ones():
    samples = np.random.default_rng(0).uniform(size=(2000, 40))
    assert 1 - np.mean([threshold_keeping(sample, 0.95) for sample in samples]) == pytest.approx(0.95, abs=0.004)


def threshold(seed=0, crowding=0.6, rows_an_intent=10):
    generator = np.random.default_rng(seed)
    right, unrelated = generator.normal(0.65, 0.1, 100), generator.normal(0.12, 0.04, 48)
    return fit_verdict(right, right, unrelated, crowding, rows_an_intent, with_slots=False)["scope_threshold"]


def test_the_threshold_does_not_jump_with_the_sample():
    assert np.ptp([threshold(seed) for seed in range(20)]) < 0.04


def test_crowded_intents_raise_the_threshold_only_with_many_rows():
    assert threshold(crowding=0.85, rows_an_intent=100) > threshold(rows_an_intent=100) + 0.1
    assert threshold(crowding=0.85, rows_an_intent=1) < threshold(rows_an_intent=1) + 0.02


@given(st.integers(0, 10_000), st.floats(0.01, 1), st.integers(1, 1000), st.booleans())
def test_where_unrelated_texts_score_lower_most_right_answers_are_kept(seed, crowding, rows_an_intent, with_slots):
    right, confidences, unrelated = np.random.default_rng(seed).uniform(size=(3, 200))
    right, unrelated = 0.5 + right / 2, unrelated / 2
    fitted = fit_verdict(right, confidences, unrelated, crowding, rows_an_intent, with_slots=with_slots)
    assert (right >= fitted["scope_threshold"]).mean() >= 0.88
    assert fitted["unrelated_threshold"] <= fitted["scope_threshold"]
    assert fitted["min_confidence"] <= 0.5
