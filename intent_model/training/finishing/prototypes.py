"""Starting the cosine head at the intents' centroids, so that it is accurate before the first step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from intent_model.model.auto import IntentModel
from intent_model.model.configuration_intent import MULTI_INTENT
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Example
from intent_model.training.plan.made_up_rows import MADE_UP
from intent_model.training.plan.tokenizing import label_matrix

# Enough rows to place the biases of a multi-intent head.
_SAMPLE = 512


@torch.no_grad()
def start_at_prototypes(
    examples: Sequence[Example], vectors: Tensor, model: IntentModel, predictor: IntentPredictor
) -> None:
    """Also measures the config's `crowding`."""
    config = model.config
    members = label_matrix(examples, config.label2id)  # (rows, intents)
    multi_intent = config.task == MULTI_INTENT
    prototypes = prototypes_of(vectors, members, centred=multi_intent)
    has_rows = prototypes.norm(dim=-1, keepdim=True) > 0.5
    model.head.weight.copy_(torch.where(has_rows, prototypes, functional.normalize(model.head.weight.cpu(), dim=-1)))
    if multi_intent:
        sample = np.random.default_rng(0).permutation(len(examples))[:_SAMPLE].tolist()
        logits = torch.from_numpy(predictor.run_model([examples[row].text for row in sample]).logits)
        model.head.bias.copy_(_biases_matching(members[sample].sum(0), logits))
    else:
        config.crowding = _crowding(
            vectors, members, np.array([row.source != MADE_UP and not row.is_description for row in examples])
        )


def prototypes_of(vectors: Tensor, members: Any, *, centred: bool = False) -> Tensor:
    """With several intents a row, the centroids are all alike; what sets one apart is its offset from the mean."""
    sums = torch.from_numpy(members.T @ (vectors - vectors.mean(0) if centred else vectors).numpy())
    sums[torch.from_numpy(members.sum(0) == 1)] += vectors.mean(0) / 2  # no prototype may be one row's own vector
    return functional.normalize(sums, dim=-1, eps=1e-6)


def _crowding(vectors: Tensor, members: Any, is_real: np.ndarray) -> float | None:
    """A row's cosine to the next intent, over that to its own without it. The first is what a near stranger gets."""
    own = members.argmax(1)
    rows = np.flatnonzero(is_real & (members.sum(0)[own] > 1)).tolist()
    if not rows:
        return None
    sums, vectors, own = torch.from_numpy(members.T @ vectors.numpy()), vectors[rows], own[rows]
    to_own = (vectors * functional.normalize(sums[own] - vectors, dim=-1)).sum(-1)
    to_others = vectors @ functional.normalize(sums, dim=-1).T
    to_others[torch.arange(len(rows)), own] = -1
    return float((to_others.amax(-1).mean() / to_own.mean().clamp(min=1e-3)).clamp(0.01, 1))


def _biases_matching(counts: np.ndarray, logits: Tensor) -> Tensor:
    """Bisect for the biases at which each intent is predicted as often as it occurs."""
    wanted = torch.from_numpy(counts).clamp(0.5, len(logits) - 0.5)
    bias = torch.zeros(len(counts))
    for halving in range(12):
        bias -= 16 / 2**halving * ((logits + bias).sigmoid().sum(0) - wanted).sign()
    return bias
