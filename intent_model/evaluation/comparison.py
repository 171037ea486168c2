"""Two models on the same rows: what was fixed, what broke, and whether that is more than noise."""

from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest

from intent_model.evaluation.metrics import guessed_intents, has_right_intents
from intent_model.evaluation.mistakes import describe_row
from intent_model.schema import Example, Prediction

SIGNIFICANCE = 0.05


def compare(
    examples: Sequence[Example],
    baseline_predictions: Sequence[Prediction],
    predictions: Sequence[Prediction],
    *,
    multi_intent: bool,
) -> dict[str, Any]:
    """Judge the intents of in-scope rows, as accuracy does, with McNemar's exact two-sided test."""
    fixed: list[dict[str, Any]] = []
    broken: list[dict[str, Any]] = []
    rows = right = 0
    for example, before, after in zip(examples, baseline_predictions, predictions, strict=True):
        if example.out_of_scope:
            continue
        is_right = has_right_intents(example, after, multi_intent)
        rows += 1
        right += is_right
        if is_right != has_right_intents(example, before, multi_intent):
            baseline = list(guessed_intents(before, multi_intent))
            (fixed if is_right else broken).append(describe_row(example, after, multi_intent) | {"baseline": baseline})

    changed, gain = len(fixed) + len(broken), len(fixed) - len(broken)
    p_value = float(binomtest(len(fixed), changed).pvalue) if changed else 1.0
    significant = p_value < SIGNIFICANCE
    if significant:
        verdict = f"The model is {'better' if gain > 0 else 'worse'} than the baseline, by more than noise."
    elif changed:
        verdict = "The difference from the baseline may be noise."
    else:
        verdict = "The model and the baseline get the same rows right."
    return {
        "examples": rows,
        "baseline_accuracy": (right - gain) / rows if rows else None,
        "accuracy": right / rows if rows else None,
        "p_value": p_value,
        "significant": significant,
        "verdict": verdict,
        "fixed": fixed,
        "broken": broken,
    }
