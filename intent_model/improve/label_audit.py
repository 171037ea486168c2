"""Ranking the probably wrong labels, by a cheap classifier that judges each row without having seen it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import ridge_regression

from intent_model.data.checks.findings import require_trainable
from intent_model.data.splitting import assign_folds
from intent_model.schema import Corpus, Example
from intent_model.training.encoder import untouched_encoder
from intent_model.training.plan.tokenizing import label_matrix
from intent_model.training.recipe.defaults import choose_encoder

FOLDS = 10
# Two intents overlap when this share of their rows, and at least three, look like the other.
OVERLAP_SHARE = 0.08
_SHRINKAGE = 0.4


def audit_labels(corpus: Corpus, encoder: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """`label_issues` ranks the rows, most doubtful first; a `doubt` above zero means that another label fits better."""
    require_trainable(corpus)
    examples = [example for example in corpus.train if not example.out_of_scope]
    embed = untouched_encoder(encoder or choose_encoder(corpus)).embed
    return audit_vectors(examples, embed([row.text for row in examples], title="Reading"), corpus.multi_intent)


def audit_vectors(
    examples: Sequence[Example], vectors: np.ndarray, multi_intent: bool
) -> dict[str, list[dict[str, Any]]]:
    counts = Counter(intent for example in examples for intent in example.intents)
    intents = sorted(counts)
    members = label_matrix(examples, {intent: index for index, intent in enumerate(intents)})

    folds = np.array(assign_folds(examples, FOLDS, seed=0))
    issues: list[dict[str, Any]] = []
    for fold in np.unique(folds):
        judged, known = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        weights, bias = (_ridge if multi_intent else discriminant)(vectors[known], members[known])
        for rows in np.array_split(judged, len(judged) // 8192 + 1):
            doubts, suggested = _doubts(vectors[rows] @ weights + bias, members[rows].toarray() > 0, multi_intent)
            for row, doubt, columns in zip(rows.tolist(), doubts.tolist(), suggested, strict=True):
                example = examples[row]
                if np.isfinite(doubt):  # an intent's only row has nothing to be judged by
                    suggestion = " + ".join(intents[column] for column in np.flatnonzero(columns))
                    place = {"file": example.source, "row": example.row, "text": example.text}
                    issues.append(
                        place | {"intent": " + ".join(example.intents), "suggested": suggestion, "doubt": doubt}
                    )
    issues.sort(key=lambda issue: issue["doubt"], reverse=True)
    return {"label_issues": issues, "overlapping_intents": _overlaps(issues, counts)}


def discriminant(vectors: np.ndarray, members: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis with equal priors. It takes one pass, and unlike scikit-learn's, lone rows."""
    sizes = members.sum(0)
    means = members.T @ vectors / np.maximum(sizes, 1)[:, None]
    within = (vectors.T @ vectors - (means.T * sizes) @ means) / max(len(vectors), 1)
    sphere = (abs(np.trace(within)) / len(within) + 1e-6) * np.eye(len(within))
    weights = np.linalg.solve((1 - _SHRINKAGE) * within + _SHRINKAGE * sphere, means.T)
    return weights, np.where(sizes > 0, -(means.T * weights).sum(0) / 2, -np.inf)


def _ridge(vectors: np.ndarray, members: csr_array) -> tuple[np.ndarray, np.ndarray]:
    centre, shares = vectors.mean(0), members.mean(0)
    weights = ridge_regression(vectors - centre, members.toarray() - shares, alpha=0.3).T
    return weights, shares - centre @ weights


def _doubts(scores: np.ndarray, given: np.ndarray, multi_intent: bool) -> tuple[np.ndarray, np.ndarray]:
    """How far the best other answer beats the given one, and that answer."""
    if multi_intent:
        against = np.where(given, 0.5 - scores, scores - 0.5)
        return against.max(1), given ^ (against == against.max(1, keepdims=True))
    others = np.where(given, -np.inf, scores)
    with np.errstate(invalid="ignore"):
        return others.max(1) - scores[given], others == others.max(1, keepdims=True)


def _overlaps(issues: Sequence[dict[str, Any]], counts: Counter[str]) -> list[dict[str, Any]]:
    confused = Counter(tuple(sorted((issue["intent"], issue["suggested"]))) for issue in issues if issue["doubt"] > 0)
    pairs = [
        {"intents": list(pair), "rows": rows, "share": share}
        for pair, rows in confused.items()
        if rows >= 3
        and set(pair) <= counts.keys()
        and (share := rows / sum(map(counts.__getitem__, pair))) >= OVERLAP_SHARE
    ]
    return sorted(pairs, key=lambda pair: pair["share"], reverse=True)
