"""Which rows went wrong, and how. Unlike the metrics, these hold users' texts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

from intent_model.evaluation.metrics import Pair, guessed_intents, has_right_intents, has_right_slots
from intent_model.schema import Example, Prediction

# Worst first: the order of the error list.
ERROR_KINDS = ("wrong intent", "out of scope, but accepted", "wrong slots", "in scope, but rejected")
EXAMPLES_PER_CONFUSION = 3


def describe_row(example: Example, prediction: Prediction, multi_intent: bool) -> dict[str, Any]:
    return {
        "text": example.text,
        "source": example.source,
        "row": example.row,
        "expected": list(example.intents),
        "predicted": list(guessed_intents(prediction, multi_intent)),
        "confidence": prediction.confidence,
        "reason": prediction.reason,
        "alternatives": prediction.alternatives,
    }


def list_errors(
    examples: Sequence[Example], predictions: Sequence[Prediction], *, multi_intent: bool, with_slots: bool
) -> list[dict[str, Any]]:
    """Every row with a fault, the worst kind first and, within a kind, the most confident."""
    errors = []
    for example, prediction in zip(examples, predictions, strict=True):
        in_scope = not example.out_of_scope
        wrong_slots = in_scope and with_slots and not has_right_slots(example, prediction)
        faults = (
            in_scope and not has_right_intents(example, prediction, multi_intent),
            not in_scope and not prediction.out_of_scope,
            wrong_slots,
            in_scope and prediction.out_of_scope,
        )
        if not any(faults):
            continue
        error = describe_row(example, prediction, multi_intent)
        error["kinds"] = [kind for kind, found in zip(ERROR_KINDS, faults, strict=True) if found]
        if wrong_slots:
            error["expected_slots"] = [slot.to_dict() for slot in example.slots]
            error["predicted_slots"] = [slot.to_dict() for slot in prediction.slots]
        errors.append(error)
    return sorted(errors, key=lambda error: (ERROR_KINDS.index(error["kinds"][0]), -error["confidence"]))


def list_confusions(pairs: Sequence[Pair], multi_intent: bool) -> list[dict[str, Any]]:
    """Each missed intent with the one given in its place, commonest first. `None` is no intent at all."""
    texts: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for example, prediction in pairs:
        expected, guessed = set(example.intents), set(guessed_intents(prediction, multi_intent))
        if expected != guessed:
            missed: list[str | None] = [*sorted(expected - guessed)]
            added: list[str | None] = [*sorted(guessed - expected)]
            for confusion in product(missed or [None], added or [None]):
                texts[confusion].append(example.text)
    return [
        {"expected": missing, "predicted": extra, "count": len(found), "examples": found[:EXAMPLES_PER_CONFUSION]}
        for (missing, extra), found in sorted(texts.items(), key=lambda item: -len(item[1]))
    ]
