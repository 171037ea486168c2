"""Scores become predictions here, whichever back end computed them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from intent_model.errors import InputError, did_you_mean
from intent_model.schema import Prediction, RankedIntent, Reason, Slot

# A third alternative is offered if it is at least this share as likely as the best.
_WORTH_ASKING = 0.1


@dataclass(frozen=True, slots=True)
class Scores:
    logits: np.ndarray  # (texts, intents), calibrated
    scope: np.ndarray  # (texts,)
    slots: list[list[Slot]]
    truncated: list[bool]
    # Row numbers; and by row number, the kinds of refusal that made no difference to the model's answer.
    unreadable: Collection[int] = ()
    unheeded_refusals: Mapping[int, Collection[str]] = field(default_factory=dict)

    @staticmethod
    def joined(parts: Sequence[Scores]) -> Scores:
        """The model's scores for several runs of texts, as one."""
        starts = np.cumsum([0, *(len(part.scope) for part in parts[:-1])]).tolist()
        return Scores(
            np.concatenate([part.logits for part in parts]),
            np.concatenate([part.scope for part in parts]),
            [slots for part in parts for slots in part.slots],
            [cut for part in parts for cut in part.truncated],
            {start + row for start, part in zip(starts, parts, strict=True) for row in part.unreadable},
        )


@dataclass(frozen=True, slots=True)
class DecisionRules:
    intents: list[str]
    multi_intent: bool
    intent_threshold: float
    scope_threshold: float
    min_confidence: float
    unrelated_threshold: float
    min_confidence_by_intent: Mapping[str, float]
    taught_refusals: Mapping[str, Collection[str]]

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> DecisionRules:
        names = {int(index): name for index, name in config["id2label"].items()}
        return cls(
            [names[index] for index in range(len(names))],
            config.get("problem_type") == "multi_label_classification",
            config["intent_threshold"],
            config["scope_threshold"],
            config["min_confidence"],
            config.get("unrelated_threshold") or config["scope_threshold"],
            config.get("min_confidence_by_intent") or {},
            config.get("taught_refusals") or {},
        )

    def answers(self, logits: np.ndarray) -> np.ndarray:
        """(texts, intents): which intents each text is given."""
        best = logits == logits.max(-1, keepdims=True)
        return best | self.passing(probabilities(logits, True)) if self.multi_intent else best

    def passing(self, confidences: np.ndarray) -> np.ndarray:
        """For a model of several intents, which ones count as found."""
        return confidences >= self.intent_threshold


def checked_minimums(minimums: Mapping[str, Any], intents: Collection[str]) -> dict[str, float]:
    """A user's minimum confidence for each risky intent."""
    if not isinstance(minimums, Mapping):
        raise InputError('min_confidence must map intents to confidences, such as {"transfer_money": 0.95}.')
    for intent, minimum in minimums.items():
        if intent not in intents:
            raise InputError(
                f'min_confidence names "{intent}", which is no intent.{did_you_mean(str(intent), intents)}'
            )
        try:
            is_allowed = 0 <= float(minimum) <= 1
        except TypeError, ValueError:
            is_allowed = False
        if not is_allowed:
            raise InputError(f'min_confidence gives "{intent}" {minimum!r}; it must be a number from 0 to 1.')
    return {intent: float(minimum) for intent, minimum in minimums.items()}


def probabilities(logits: np.ndarray, multi_intent: bool) -> np.ndarray:
    if multi_intent:
        return np.exp(-np.logaddexp(0, -logits))
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def decide(texts: Sequence[str], scores: Scores, rules: DecisionRules, top_k: int | None) -> list[Prediction]:
    confidences = probabilities(scores.logits, rules.multi_intent)
    count = min(top_k or len(rules.intents), len(rules.intents))
    ranked = _best_columns(scores.logits, min(max(count, 3), len(rules.intents)))
    ranked_confidences = confidences[np.arange(len(ranked))[:, None], ranked].tolist()
    predictions = []
    for row, (text, columns, scope) in enumerate(zip(texts, ranked.tolist(), scores.scope.tolist(), strict=True)):
        ranking = [RankedIntent(rules.intents[c], p) for c, p in zip(columns, ranked_confidences[row], strict=True)]
        best = ranking[0]
        found = {best.intent: best.confidence}
        if rules.multi_intent:
            above = np.flatnonzero(rules.passing(confidences[row]))
            above = above[np.argsort(-confidences[row, above])]
            found = {rules.intents[column]: float(confidences[row, column]) for column in above}
        is_unreadable = row in scores.unreadable
        refusals = scores.unheeded_refusals.get(row, ())
        reason = "unreadable" if is_unreadable else _reason(scope, best, found, refusals, rules)
        predictions.append(
            Prediction(
                text=text,
                intent=best.intent,
                confidence=best.confidence,
                ranking=ranking[:count],
                intents=[] if is_unreadable and rules.multi_intent else list(found),
                out_of_scope=reason is not None,
                scope_score=0.0 if is_unreadable else scope,
                slots=scores.slots[row],
                truncated=scores.truncated[row],
                reason=reason,
                alternatives=_alternatives(ranking) if reason == "unsure" else [],
            )
        )
    return predictions


def _reason(
    scope: float, best: RankedIntent, found: Mapping[str, float], refusals: Collection[str], rules: DecisionRules
) -> Reason | None:
    """Why a bot must not act on a text that the model can read."""
    if scope < rules.scope_threshold:
        return "unrelated" if scope < rules.unrelated_threshold else "unsure"
    is_unsure = (
        best.confidence < rules.min_confidence
        or any(confidence < rules.min_confidence_by_intent.get(intent, 0) for intent, confidence in found.items())
        or any(best.intent not in rules.taught_refusals.get(kind, ()) for kind in refusals)
    )
    return "unsure" if is_unsure else None


def _alternatives(ranking: Sequence[RankedIntent]) -> list[str]:
    likely = [entry for entry in ranking[2:3] if entry.confidence >= _WORTH_ASKING * ranking[0].confidence]
    return [entry.intent for entry in (*ranking[:2], *likely)]


def _best_columns(logits: np.ndarray, count: int) -> np.ndarray:
    """(texts, count), best first, without sorting the rest."""
    if len(logits) == 1:  # for one row, the calls below cost more than the sort
        return (-logits).argsort(-1)[:, :count]
    best = np.argpartition(-logits, count - 1, axis=-1)[:, :count]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(logits, best, -1), axis=-1), -1)
