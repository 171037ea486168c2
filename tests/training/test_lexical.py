import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from transformers import AutoTokenizer

from intent_model import IntentConfig
from intent_model.model.heads import cosine_scores
from intent_model.runtime.batching import pad
from intent_model.training.finishing import lexical_fit
from intent_model.training.finishing.corrections import fit_corrections, without_conflicts
from tests.models import TINY, parcel_rows

TEXTS = [row["text"] for row in parcel_rows()]
LABELS = np.arange(len(TEXTS)) % 3


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(TINY)


@pytest.fixture
def signal(tokenizer):
    return lexical_fit.fit_lexical(
        lexical_fit.Spellings(tokenizer.backend_tokenizer), tokenizer(TEXTS).input_ids, LABELS, 3
    )


def scored(signal, token_ids):
    return signal(*map(torch.from_numpy, pad(token_ids)))


def test_the_table_gives_what_plain_logistic_regression_does(tokenizer, signal):
    def grams(token):
        word = f" {token.removeprefix('##')} "
        return [word[at : at + n] for n in range(2, 6) for at in range(len(word) - n + 1)]

    asked = ["cancellation of orders", "payment", "where are the parcels"]
    tokens = [[grams(token) for token in tokenizer.tokenize(text)] for text in TEXTS + asked]
    names = sorted({gram for row in tokens for token in row for gram in token})
    counts = [np.array([[token.count(name) for name in names] for token in row]) for row in tokens]
    rarities = np.log((1 + len(TEXTS)) / (1 + sum(row.any(0) for row in counts[: len(TEXTS)]))) + 1
    features = np.array([(row * rarities).sum(0) / np.linalg.norm(row * rarities) for row in counts])
    plain = LogisticRegression(alpha=lexical_fit.PENALTY, fit_intercept=False, tol=1e-8).fit(features[:-3], LABELS)
    logits, _ = scored(signal, tokenizer(asked).input_ids)
    np.testing.assert_allclose(logits, plain.decision_function(features[-3:]), atol=0.02)
    assert logits.argmax(-1).tolist() == [1, 2, 0]


def test_corrections_mend_wrong_rows_and_leave_other_texts(tokenizer, signal):
    config = IntentConfig(num_labels=3, scope_threshold=0.6, lexical_weight=0.1)
    token_ids, labels = tokenizer([*TEXTS, "where is my cat"]).input_ids, np.array([*LABELS, -1])
    cosines = torch.eye(3)[labels.clip(0)] * 0.9
    cosines[0], cosines[1] = torch.tensor([0.1, 0.8, 0]), torch.tensor([0, 0.2, 0])
    signal.corrections = fit_corrections(token_ids, labels, cosines, scored(signal, token_ids)[0], config)
    spelled, corrections = scored(signal, token_ids)
    logits, scope = cosine_scores(cosines + corrections, spelled, config)
    assert logits.argmax(-1)[:-1].tolist() == LABELS.tolist()
    assert (scope >= 0.6).tolist() == [True] * len(TEXTS) + [False]
    assert not scored(signal, tokenizer(["a fine morning", "ok"]).input_ids)[1].any()


def test_rows_with_two_labels_are_not_corrected():
    assert without_conflicts([[1, 2], [3], [1, 2], [3]], np.array([0, 1, 1, 1])) == [1]
