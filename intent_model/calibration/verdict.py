"""Fitting the thresholds below which a bot must not act, with no out-of-scope example.

The scope threshold lies part of the way from what an unrelated text scores to what a right answer scores. Both are
medians, so it moves little with the seed, and it means the same for any encoder.
"""

import numpy as np

# How far along the way. Crowded intents have near strangers, which call for more; but only many rows show how new
# wording will score, so the extra counts half at `ROWS_FOR_HALF` rows an intent.
USUAL_WAY, FARTHEST_WAY = 0.45, 0.8
# Held-out rows share their slot values with training, and real messages bring new ones, which score lower.
WAY_WITH_SLOTS = 0.38
ROOMY, WAY_FOR_CROWDING, ROWS_FOR_HALF = 0.71, 4.0, 30
# Of right answers on rows like the training file's, the scope threshold and the least confidence keep at least these.
KEPT_BY_SCOPE, KEPT_BY_CONFIDENCE = 0.89, 0.98
# A text is unrelated unless it scores this many median deviations above the built-in unrelated texts.
UNRELATED_DEVIATIONS = 3.5
# Where those score unevenly, as beside an intent that takes any name, that bar goes only this much farther.
UNRELATED_BEYOND = 0.05
EVEN_ODDS = 0.5


def fit_verdict(
    scope: np.ndarray,
    confidences: np.ndarray,
    unrelated: np.ndarray,
    crowding: float | None,
    rows_an_intent: float,
    *,
    with_slots: bool,
) -> dict[str, float]:
    """`scope` and `confidences` are of right answers to unseen rows; `unrelated` is the scope of unrelated texts."""
    low = float(np.median(unrelated))
    floor = low + UNRELATED_DEVIATIONS * float(np.median(np.abs(unrelated - low)))
    if not len(scope):
        return {"scope_threshold": floor, "unrelated_threshold": floor, "min_confidence": 0.0}
    span = float(np.median(scope)) - low
    usual = WAY_WITH_SLOTS if with_slots else USUAL_WAY
    floor = min(floor, low + (usual + UNRELATED_BEYOND) * span)
    extra = WAY_FOR_CROWDING * max((crowding or ROOMY) - ROOMY, 0) * rows_an_intent / (rows_an_intent + ROWS_FOR_HALF)
    way = min(usual + extra, FARTHEST_WAY)
    threshold = max(min(low + way * span, threshold_keeping(scope, KEPT_BY_SCOPE)), floor)
    return {
        "scope_threshold": threshold,
        "unrelated_threshold": floor,
        "min_confidence": min(EVEN_ODDS, threshold_keeping(confidences, KEPT_BY_CONFIDENCE)),
    }


def threshold_keeping(scores: np.ndarray, share: float) -> float:
    """The Weibull plotting position makes `share` the expected part of new rows that are kept."""
    return float(np.quantile(scores, 1 - share, method="weibull"))
