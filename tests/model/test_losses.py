import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from intent_model import IntentConfig
from intent_model.model.losses import intent_loss, intent_weight

LOGITS = torch.tensor([[-0.2733, 0.3222, 0.2605], [1.5393, 1.1688, -0.0975], [0.3943, 0.5172, -0.9425]])
TARGETS = torch.tensor([0, 1, 2])
ONE_HOT = functional.one_hot(TARGETS)


def mean_loss(logits, labels, weights=None, **settings):
    config = IntentConfig(num_labels=logits.shape[1], **settings)
    return (intent_loss(logits, labels, config, weights) / intent_weight(labels, config, weights)).item()


@pytest.mark.parametrize("labels", [TARGETS, ONE_HOT, ONE_HOT.float()])
def test_the_worked_value(labels):
    assert mean_loss(LOGITS, labels) == pytest.approx(1.5741, abs=1e-4)
    assert mean_loss(LOGITS, labels) == pytest.approx(functional.nll_loss(LOGITS.log_softmax(-1), TARGETS).item())


@given(
    st.lists(st.floats(0.1, 10), min_size=3, max_size=3),
    st.lists(st.integers(0, 2), min_size=3, max_size=3),
    st.floats(0, 0.5),
)
def test_a_weighted_mean_divides_by_the_targets_weights_in_both_forms(weights, targets, smoothing):
    weights, targets = torch.tensor(weights), torch.tensor(targets)
    expected = functional.cross_entropy(LOGITS, targets, weights, label_smoothing=smoothing).item()
    for labels in targets, functional.one_hot(targets, 3):
        assert mean_loss(LOGITS, labels, weights, label_smoothing=smoothing) == pytest.approx(expected, rel=1e-4)


def test_ignored_rows_count_for_nothing():
    weights = torch.tensor([1.0, 2.0, 3.0])
    expected = pytest.approx(mean_loss(LOGITS[:2], TARGETS[:2], weights, label_smoothing=0.1))
    assert mean_loss(LOGITS, torch.tensor([0, 1, -1]), weights, ignore_index=-1, label_smoothing=0.1) == expected
    assert mean_loss(LOGITS, ONE_HOT * torch.tensor([[1], [1], [0]]), weights, label_smoothing=0.1) == expected


def test_soft_targets():
    soft = torch.tensor([[0.7, 0.2, 0.1]] * 3)
    assert mean_loss(LOGITS, soft) == pytest.approx(-(soft * LOGITS.log_softmax(-1)).sum(1).mean().item())


def test_one_output_is_a_regression():
    assert mean_loss(torch.tensor([[1.0], [3.0]]), torch.tensor([0.0, 1.0])) == pytest.approx(2.5)


def test_several_intents_are_scored_independently():
    labels = torch.tensor([[1, 1, 0], [0, 0, 0], [0, 0, 1]])
    expected = functional.binary_cross_entropy(LOGITS.sigmoid(), labels.float(), reduction="sum") / 3
    assert mean_loss(LOGITS, labels, problem_type="multi_label_classification") == pytest.approx(expected.item())
