"""Scores of predictions against labels. They hold no user text, so they may be saved with a model."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score, roc_curve

from intent_model.schema import Example, Prediction, Slot

CALIBRATION_BINS = 15

Pair = tuple[Example, Prediction]
Span = tuple[int, int, str, str | None]
IntentSets = Sequence[Collection[str]]


@dataclass(frozen=True, slots=True)
class LabelScores:
    """The labels that each item has and was given, as sparse (items, labels) indicators."""

    labels: list[str]
    expected: csr_array
    guessed: csr_array

    @classmethod
    def count(cls, expected: Sequence[Collection[str]], guessed: Sequence[Collection[str]]) -> LabelScores:
        labels = sorted({label for side in (expected, guessed) for item in side for label in item})
        column_of = {label: column for column, label in enumerate(labels)}

        def indicate(items: Sequence[Collection[str]]) -> csr_array:
            columns = [column_of[label] for item in items for label in item]
            ends = np.cumsum([0, *map(len, items)])
            # scikit-learn takes a matrix for an indicator only if it has two columns.
            shape = (len(items), max(len(labels), 2))
            return csr_array((np.ones(len(columns), np.int8), columns, ends), shape=shape)

        return cls(labels, indicate(expected), indicate(guessed))

    def score(self, average: str | None) -> tuple:
        """Precision, recall, F1 and support; NaN where a figure is undefined."""
        if not self.labels:
            return (math.nan,) * 4 if average else ([],) * 4
        return precision_recall_fscore_support(
            self.expected, self.guessed, labels=np.arange(len(self.labels)), average=average, zero_division=np.nan
        )


def in_scope_pairs(examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Pair]:
    return [pair for pair in zip(examples, predictions, strict=True) if not pair[0].out_of_scope]


def guessed_intents(prediction: Prediction, multi_intent: bool) -> Sequence[str]:
    return prediction.intents if multi_intent else (prediction.intent,)


def has_right_intents(example: Example, prediction: Prediction, multi_intent: bool) -> bool:
    """Whether the best guess is the label, whatever the scope verdict."""
    return set(guessed_intents(prediction, multi_intent)) == set(example.intents)


def has_right_slots(example: Example, prediction: Prediction) -> bool:
    return _spans(example.slots) == _spans(prediction.slots)


def right_to_act_on(examples: Sequence[Example], predictions: Sequence[Prediction], multi_intent: bool) -> np.ndarray:
    """For each row, whether acting on the best guess would be right. For an out-of-scope row it never is."""
    pairs = zip(examples, predictions, strict=True)
    return np.array([not pair[0].out_of_scope and has_right_intents(*pair, multi_intent) for pair in pairs], bool)


def intent_sets(pairs: Sequence[Pair], multi_intent: bool) -> tuple[IntentSets, IntentSets]:
    """The intents that each row has, and those that it was given."""
    return (
        [_distinct(example.intents) for example, _ in pairs],
        [_distinct(guessed_intents(prediction, multi_intent)) for _, prediction in pairs],
    )


def accuracy_and_f1(expected: IntentSets, guessed: IntentSets, multi_intent: bool) -> dict[str, float]:
    scores = LabelScores.count(expected, guessed)
    wrong = np.count_nonzero((scores.expected != scores.guessed).sum(1))
    accuracy = (len(expected) - wrong) / len(expected)
    several = {"micro_f1": scores.score("micro")[2], "exact_match": accuracy} if multi_intent else {}
    return {"accuracy": accuracy, "macro_f1": scores.score("macro")[2], **several}


def score_slots(pairs: Sequence[Pair]) -> LabelScores:
    """Each span is an item, found only if its offsets, name and role all match."""
    expected: list[tuple[str, ...]] = []
    guessed: list[tuple[str, ...]] = []
    for example, prediction in pairs:
        labelled, found = _spans(example.slots), _spans(prediction.slots)
        for span in labelled | found:
            label = (slot_label(*span[2:]),)
            expected.append(label if span in labelled else ())
            guessed.append(label if span in found else ())
    return LabelScores.count(expected, guessed)


def slot_label(name: str, role: str | None) -> str:
    return f"{name} ({role})" if role else name


def reliability_bins(pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, mean confidence and accuracy of the best guess, for each confidence bin that has rows."""
    confidence = np.array([prediction.confidence for _, prediction in pairs], float)
    right = np.array([prediction.intent in example.intents for example, prediction in pairs], float)
    bins = np.digitize(confidence, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], right=True)
    rows = np.bincount(bins)
    used = rows > 0
    return rows[used], np.bincount(bins, confidence)[used] / rows[used], np.bincount(bins, right)[used] / rows[used]


def headline_metrics(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    *,
    multi_intent: bool,
    with_slots: bool,
    scorer: Callable[[IntentSets, IntentSets, bool], dict[str, float]] = accuracy_and_f1,
) -> dict[str, float]:
    """Fractions, beside the count `examples`. A figure that these rows leave undefined is left out.

    `with_slots` says that the model finds slots. They are scored if the rows have any.
    """
    pairs = in_scope_pairs(examples, predictions)
    metrics: dict[str, float] = {}
    if pairs:
        metrics |= _intent_metrics(pairs, scorer(*intent_sets(pairs, multi_intent), multi_intent))
        if with_slots and any(example.slots for example, _ in pairs):
            metrics |= _slot_metrics(pairs, multi_intent)
    metrics |= _scope_metrics(examples, predictions) | _verdict_metrics(examples, predictions, multi_intent)
    return {name: float(value) for name, value in metrics.items() if not math.isnan(value)} | {
        "examples": len(examples)
    }


def _intent_metrics(pairs: Sequence[Pair], scores: dict[str, float]) -> dict[str, float]:
    interval = binomtest(round(scores["accuracy"] * len(pairs)), len(pairs)).proportion_ci(method="wilson")
    rows, bin_confidence, bin_accuracy = reliability_bins(pairs)
    error = np.average(np.abs(bin_confidence - bin_accuracy), weights=rows)
    return scores | {"accuracy_low": interval.low, "accuracy_high": interval.high, "calibration_error": error}


def _slot_metrics(pairs: Sequence[Pair], multi_intent: bool) -> dict[str, float]:
    precision, recall, f1, _ = score_slots(pairs).score("micro")
    whole = sum(has_right_intents(*pair, multi_intent) and has_right_slots(*pair) for pair in pairs)
    return {"slot_f1": f1, "slot_precision": precision, "slot_recall": recall, "sentence_accuracy": whole / len(pairs)}


def _scope_metrics(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, float]:
    in_scope = np.array([not example.out_of_scope for example in examples], bool)
    rejected = np.array([prediction.out_of_scope for prediction in predictions], bool)
    metrics = {}
    if in_scope.any():
        metrics["in_scope_kept"] = (~rejected[in_scope]).mean()
    if not in_scope.all():
        metrics["out_of_scope_caught"] = rejected[~in_scope].mean()
    if in_scope.any() and not in_scope.all():
        scores = np.array([prediction.scope_score for prediction in predictions])
        missed, kept, _ = roc_curve(in_scope, scores, drop_intermediate=False)
        metrics["scope_auroc"] = roc_auc_score(in_scope, scores)
        metrics["caught_at_95_kept"] = 1 - missed[np.argmax(kept >= 0.95)]
    return metrics


def _verdict_metrics(
    examples: Sequence[Example], predictions: Sequence[Prediction], multi_intent: bool
) -> dict[str, float]:
    right = right_to_act_on(examples, predictions, multi_intent)
    acted = np.array([not prediction.out_of_scope for prediction in predictions], bool)
    in_scope = np.array([not example.out_of_scope for example in examples], bool)
    shares = {
        "right_kept": acted[right],
        "wrong_stopped": ~acted[in_scope & ~right],
        "precision_when_acting": right[acted],
    }
    return {name: rows.mean() for name, rows in shares.items() if len(rows)}


def _spans(slots: Sequence[Slot]) -> set[Span]:
    return {(slot.start, slot.end, slot.name, slot.role) for slot in slots}


def _distinct(intents: Sequence[str]) -> Collection[str]:
    return set(intents) if len(intents) > 1 else intents  # a set for each of a million rows costs 200 MB
