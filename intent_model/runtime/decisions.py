"""Scores become predictions here, whichever back end computed them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from intent_model.schema import Prediction, RankedIntent, Slot


@dataclass(frozen=True, slots=True)
class Scores:
    logits: np.ndarray  # (texts, intents), calibrated
    scope: np.ndarray  # (texts,)
    slots: list[list[Slot]]
    truncated: list[bool]


@dataclass(frozen=True, slots=True)
class DecisionRules:
    intents: list[str]
    multi_intent: bool
    intent_threshold: float
    scope_threshold: float
    min_confidence: float

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "DecisionRules":
        names = {int(index): name for index, name in config["id2label"].items()}
        return cls(
            [names[index] for index in range(len(names))],
            config.get("problem_type") == "multi_label_classification",
            config["intent_threshold"],
            config["scope_threshold"],
            config["min_confidence"],
        )


def probabilities(logits: np.ndarray, multi_intent: bool) -> np.ndarray:
    if multi_intent:
        return np.exp(-np.logaddexp(0, -logits))
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def decide(texts: Sequence[str], scores: Scores, rules: DecisionRules, top_k: int | None) -> list[Prediction]:
    confidences = probabilities(scores.logits, rules.multi_intent)
    count = min(top_k or len(rules.intents), len(rules.intents))
    ranked = _best_columns(scores.logits, count)
    ranked_confidences = confidences[np.arange(len(ranked))[:, None], ranked].tolist()
    predictions = []
    for row, (text, columns, scope) in enumerate(zip(texts, ranked.tolist(), scores.scope.tolist(), strict=True)):
        ranking = [RankedIntent(rules.intents[c], p) for c, p in zip(columns, ranked_confidences[row], strict=True)]
        best = ranking[0]
        found = [best.intent]
        if rules.multi_intent:
            above = np.flatnonzero(confidences[row] >= rules.intent_threshold)
            found = [rules.intents[column] for column in above[np.argsort(-confidences[row, above])]]
        is_blank = not text.strip()
        predictions.append(
            Prediction(
                text=text,
                intent=best.intent,
                confidence=best.confidence,
                ranking=ranking,
                intents=[] if is_blank and rules.multi_intent else found,
                out_of_scope=is_blank or scope < rules.scope_threshold or best.confidence < rules.min_confidence,
                scope_score=0.0 if is_blank else scope,
                slots=scores.slots[row],
                truncated=scores.truncated[row],
            )
        )
    return predictions


def _best_columns(logits: np.ndarray, count: int) -> np.ndarray:
    """(texts, count), best first, without sorting the rest."""
    if len(logits) == 1:  # for one row, the calls below cost more than the sort
        return (-logits).argsort(-1)[:, :count]
    best = np.argpartition(-logits, count - 1, axis=-1)[:, :count]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(logits, best, -1), axis=-1), -1)
