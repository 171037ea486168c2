"""Fitting confidences and thresholds on rows that the model has not trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from intent_model.data.perturbation import perturb
from intent_model.runtime.decisions import DecisionRules, Scores, decide, probabilities
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Example, Prediction
from intent_model.training.encoding import encode_labels

# Clean rows overstate real traffic, so the threshold must keep these shares of both clean and retyped rows.
KEPT_CLEAN, KEPT_RETYPED = 0.96, 0.92
MOST_ROWS, MOST_RETYPED = 10_000, 1500
# Below this many rows a low quantile is mostly noise, and a share of the median takes its place.
FEW_ROWS, SHARE_OF_MEDIAN = 20, 0.7
# A trained cosine head is well calibrated near this scale; with few rows the fit stays close to it.
_TYPICAL_SCALE = 19.0
_PRIOR_SPREAD = 0.3


def calibrate_on_clean_rows(
    predictor: IntentPredictor, examples: Sequence[Example], skipped_texts: set[str], spare_scope_scores: np.ndarray
) -> tuple[dict[str, float], list[Example], list[Prediction]]:
    """The fitted config values, and the rows scored with their predictions under those values."""
    random = Random(0)
    examples = random.sample(examples, min(len(examples), MOST_ROWS))
    texts = [example.text for example in examples]
    if not examples:
        fitted, clean, retyped = {"temperature": _typical_temperature(predictor.config)}, np.empty(0), np.empty(0)
    else:
        usable = [
            replace(example, intents=(), out_of_scope=True) if example.text in skipped_texts else example
            for example in examples
        ]
        fitted, scores = fit_confidence(predictor, usable, predictor.score(texts))
        rows = known_rows(predictor, usable)
        clean = scores.scope[rows]
        careless = [perturb(texts[row], random)[0] for row in rows[:MOST_RETYPED]]
        retyped = predictor.score(careless).scope if rows else clean

    if len(clean) >= FEW_ROWS:
        threshold = min(threshold_keeping(clean, KEPT_CLEAN), threshold_keeping(retyped, KEPT_RETYPED))
    elif len(spare_scope_scores):
        threshold = SHARE_OF_MEDIAN * float(np.median([*clean, *spare_scope_scores]))
    else:
        threshold = 0.5 * float(np.median(clean)) if len(clean) else 0.35
    fitted["scope_threshold"] = threshold
    rules = DecisionRules.from_config({**predictor.config, **fitted})
    return fitted, examples, decide(texts, scores, rules, 1) if examples else []


def known_rows(predictor: IntentPredictor, examples: Sequence[Example]) -> list[int]:
    """The rows that have an intent of this model."""
    intents = set(predictor.intents)
    return [row for row, example in enumerate(examples) if intents.intersection(example.intents)]


def threshold_keeping(scope_scores: np.ndarray, share: float) -> float:
    """The Weibull plotting position makes `share` the expected part of new rows that are kept."""
    return float(np.quantile(scope_scores, 1 - share, method="weibull"))


def fit_confidence(
    predictor: IntentPredictor, examples: Sequence[Example], scores: Scores
) -> tuple[dict[str, float], Scores]:
    """A temperature and, for several intents, a shift and a threshold; with the scores that they give."""
    config, multi_intent = predictor.config, predictor.multi_intent
    raw = (scores.logits.astype(np.float64) - config["logit_shift"]) * config["temperature"]
    in_scope = [row for row, example in enumerate(examples) if not example.out_of_scope]
    rows = in_scope if multi_intent else known_rows(predictor, examples)
    label2id = {intent: index for index, intent in enumerate(predictor.intents)}
    truth = encode_labels([examples[row] for row in rows], label2id, multi_intent=True).toarray() > 0
    logits, typical = raw[rows], np.log(_typical_temperature(config))

    def cost(point: np.ndarray) -> float:
        scaled = logits / np.exp(point[0]) + point[1]
        fit = log_expit(np.where(truth, scaled, -scaled)) if multi_intent else log_softmax(scaled, -1)[truth]
        return -fit.sum() + ((point[0] - typical) / _PRIOR_SPREAD) ** 2 / 2 + point[1] ** 2 / 2

    bounds = [(-4, 4), (-8, 8) if multi_intent else (0, 0)]
    log_temperature, shift = minimize(cost, [typical, 0.0], bounds=bounds, options={"ftol": 1e-6}).x
    fitted = {"temperature": float(np.exp(log_temperature)), "logit_shift": float(shift)}
    calibrated = (raw / fitted["temperature"] + shift).astype(np.float32)
    if multi_intent and truth.any():
        fitted["intent_threshold"] = _best_f1_threshold(probabilities(calibrated[rows], True), truth)
    return fitted, replace(scores, logits=calibrated)


def _typical_temperature(config: Mapping[str, Any]) -> float:
    is_softmax_cosine = config["head"] == "cosine" and not DecisionRules.from_config(config).multi_intent
    return config["head_scale"] / _TYPICAL_SCALE if is_softmax_cosine else 1.0


def _best_f1_threshold(confidences: np.ndarray, truth: np.ndarray) -> float:
    """For calibrated scores the best threshold is half the best F1 (Lipton et al. 2014), which is steadier to fit."""
    found = [confidences >= threshold for threshold in np.linspace(0.1, 0.9, 17)]
    return float(max(max((guess & truth).sum() / (guess.sum() + truth.sum()) for guess in found), 0.2))
