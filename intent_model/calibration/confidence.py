"""Fitting confidences on rows that the model has not trained on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from intent_model.runtime.decisions import DecisionRules, probabilities

# A trained cosine head is well calibrated near this scale; with few rows the fit stays close to it.
_TYPICAL_SCALE, _SCALE_SPREAD = 19.0, 0.3
# Spelling says little until there are rows to show that it says more.
_TYPICAL_LEXICAL_WEIGHT, _LEXICAL_SPREAD = 0.2, 0.8


def fit_confidence(
    config: Mapping[str, Any],
    logits: np.ndarray,
    truth: np.ndarray,
    lexical_logits: np.ndarray | None = None,
) -> dict[str, float]:
    """The config's temperature; the weight of `lexical_logits`; and for several intents, a shift and a threshold.

    `logits` are uncalibrated, and `truth` marks each row's intents. With no rows, the values are the typical ones.
    """
    multi_intent = DecisionRules.from_config(config).multi_intent
    is_softmax_cosine = config["head"] == "cosine" and not multi_intent
    typical = np.log([config["head_scale"] / _TYPICAL_SCALE if is_softmax_cosine else 1.0, _TYPICAL_LEXICAL_WEIGHT])
    lexical = 0.0 if lexical_logits is None else lexical_logits

    def calibrated(point: np.ndarray) -> np.ndarray:
        return (logits.astype(np.float64) + np.exp(point[1]) * lexical) / np.exp(point[0]) + point[2]

    def cost(point: np.ndarray) -> float:
        scaled = calibrated(point)
        fit = log_expit(np.where(truth, scaled, -scaled)) if multi_intent else log_softmax(scaled, -1)[truth]
        return -fit.sum() + (((point - [*typical, 0]) / [_SCALE_SPREAD, _LEXICAL_SPREAD, 1]) ** 2).sum() / 2

    weights = (typical[1], typical[1]) if lexical_logits is None else (-6, 1)
    bounds = [(-4, 4), weights, (-8, 8) if multi_intent else (0, 0)]
    point = minimize(cost, [*typical, 0.0], bounds=bounds, options={"ftol": 1e-6}).x
    fitted = {"temperature": float(np.exp(point[0])), "logit_shift": float(point[2])}
    if lexical_logits is not None:
        fitted["lexical_weight"] = float(np.exp(point[1]))
    if multi_intent and truth.any():
        fitted["intent_threshold"] = _best_f1_threshold(probabilities(calibrated(point), True), truth)
    return fitted


def uncalibrated(logits: np.ndarray, config: Mapping[str, Any]) -> np.ndarray:
    return (logits - config["logit_shift"]) * config["temperature"]


def _best_f1_threshold(confidences: np.ndarray, truth: np.ndarray) -> float:
    """For calibrated scores the best threshold is half the best F1 (Lipton et al. 2014), which is steadier to fit."""
    found = [confidences >= threshold for threshold in np.linspace(0.1, 0.9, 17)]
    return float(max(max((guess & truth).sum() / (guess.sum() + truth.sum()) for guess in found), 0.2))
