"""Refitting a saved model's calibration on labelled real traffic."""

import json
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from intent_model.data.splitting import rows_digest
from intent_model.errors import InputError
from intent_model.evaluation.metrics import has_right_intents, headline_metrics
from intent_model.runtime.decisions import DecisionRules, decide
from intent_model.runtime.model_folder import CONFIG_FILE, ONNX_FILE
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Example, Prediction
from intent_model.training.calibration import MOST_ROWS, fit_confidence, known_rows, threshold_keeping

FEWEST_ROWS = 10


def recalibrate(
    folder: Path, examples: Sequence[Example], keep: float = 0.95, precision: float | None = None
) -> tuple[dict[str, float], dict[str, float]]:
    """Rewrites the config; the weights stay. Returns figures on these rows, before and after."""
    if (folder / ONNX_FILE).exists():
        raise InputError(f"{folder} is an export, with its calibration inside. Calibrate the model and export again.")
    predictor = IntentPredictor.from_pretrained(folder)
    if rows_digest(examples) == predictor.config.get("training_digest"):
        raise InputError(
            f"{examples[0].source} holds the rows that the model was trained on, which would make it overconfident. "
            "Training has calibrated it already; give other labelled rows, such as real traffic."
        )
    examples = Random(0).sample(examples, min(len(examples), MOST_ROWS))
    rows = known_rows(predictor, examples)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Calibration needs {FEWEST_ROWS} rows labelled with the model's intents; there are {len(rows)}."
        )
    texts = [example.text for example in examples]
    old_scores = predictor.score(texts)
    fitted, scores = fit_confidence(predictor, examples, old_scores)
    config = {**predictor.config, **fitted, "min_confidence": 0.0}
    config["scope_threshold"] = threshold_keeping(scores.scope[rows], keep)

    def predictions() -> list[Prediction]:
        return decide(texts, scores, DecisionRules.from_config(config), 1)

    if precision is not None:
        config["min_confidence"] = _confidence_for(precision, *_acted_on(examples, predictions(), predictor))
    partial = folder / f".{CONFIG_FILE}.partial"
    partial.write_text(json.dumps(config, indent=2, sort_keys=True) + "\n")
    partial.replace(folder / CONFIG_FILE)
    before = decide(texts, old_scores, predictor.rules, 1)
    return _figures(examples, before, predictor), _figures(examples, predictions(), predictor)


def _acted_on(
    examples: Sequence[Example], predictions: Sequence[Prediction], predictor: IntentPredictor
) -> tuple[np.ndarray, np.ndarray]:
    """The confidence of each accepted row, and whether acting on it is right."""
    accepted = [pair for pair in zip(examples, predictions, strict=True) if not pair[1].out_of_scope]
    right = [not pair[0].out_of_scope and has_right_intents(*pair, predictor.multi_intent) for pair in accepted]
    return np.array([prediction.confidence for _, prediction in accepted]), np.array(right, bool)


def _confidence_for(precision: float, confidences: np.ndarray, right: np.ndarray) -> float:
    """The lowest confidence above which the rows are right that often."""
    order = np.argsort(-confidences)
    confidences, precisions = confidences[order], np.cumsum(right[order]) / np.arange(1, len(order) + 1)
    ends_a_tie = np.diff(confidences, append=-1) != 0
    reaching = np.flatnonzero((precisions >= precision) & ends_a_tie)
    if not len(reaching):
        raise InputError(f"No confidence reaches {precision:.1%} right on these rows. The model is unchanged.")
    last = reaching[-1]
    return float(confidences[last : last + 2].mean()) if last + 1 < len(order) else 0.0


def _figures(
    examples: Sequence[Example], predictions: Sequence[Prediction], predictor: IntentPredictor
) -> dict[str, float]:
    metrics = headline_metrics(examples, predictions, multi_intent=predictor.multi_intent, with_slots=False)
    _, right = _acted_on(examples, predictions, predictor)
    shown = ("calibration_error", "in_scope_kept", "out_of_scope_caught")
    return {name: metrics[name] for name in shown if name in metrics} | {
        "traffic_covered": len(right) / len(examples),
        "precision_when_acting": float(right.sum() / max(len(right), 1)),
    }
