"""Starting the cosine head at the intents' centroids, so that it is accurate before the first step."""

from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from intent_model.model.configuration_intent import MULTI_INTENT
from intent_model.model.heads import cosine_scope
from intent_model.runtime.torch_backend import TorchBackend
from intent_model.schema import Example
from intent_model.training.encoding import encode_labels
from intent_model.training.made_up_rows import MADE_UP
from intent_model.training.processes import shared_out

# Enough rows to place the biases of a multi-intent head, or to stand in for held-out ones.
_SAMPLE = 512


@torch.no_grad()
def embed(texts: Sequence[str], tokenizer: Tokenizer, backend: TorchBackend) -> Tensor:
    """Unit sentence vectors, on the CPU."""

    def embed_share(share: Sequence[str]) -> Tensor:
        token_ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(share)]
        vectors = torch.empty(len(share), backend.model.head.in_features)
        for rows, output in backend.outputs(token_ids):
            vectors[rows] = output.vectors.cpu()
        return vectors

    return torch.cat(shared_out(embed_share, texts))


@torch.no_grad()
def start_at_prototypes(examples: Sequence[Example], tokenizer: Tokenizer, backend: TorchBackend) -> np.ndarray:
    """Returns scope scores of rows against prototypes made without them, for data too small to hold many out."""
    model, config = backend.model, backend.model.config
    vectors = embed([example.text for example in examples], tokenizer, backend)
    members = encode_labels(examples, config.label2id, multi_intent=True)  # (rows, intents)
    multi_intent = config.task == MULTI_INTENT
    # With several intents a row, the centroids are all alike; what sets one apart is its offset from the mean.
    sums = torch.from_numpy(members.T @ (vectors - vectors.mean(0) if multi_intent else vectors).numpy())
    sizes = members.sum(0)
    sums[torch.from_numpy(sizes == 1)] += vectors.mean(0) / 2  # no prototype may be one row's own vector
    prototypes = functional.normalize(sums, dim=-1)
    has_rows = sums.norm(dim=-1, keepdim=True) > 1e-6
    model.head.weight.copy_(torch.where(has_rows, prototypes, functional.normalize(model.head.weight.cpu(), dim=-1)))

    sample = np.random.default_rng(0).permutation(len(examples))[:_SAMPLE]
    if multi_intent:
        _match_frequencies([examples[row].text for row in sample], members[sample].sum(0), tokenizer, backend)
        return np.empty(0)
    own = members.argmax(1)
    rows = [row for row in sample.tolist() if sizes[own[row]] > 1 and examples[row].source != MADE_UP]
    cosines = vectors[rows] @ prototypes.T
    without_row = functional.normalize(sums[own[rows]] - vectors[rows], dim=-1)
    cosines[torch.arange(len(rows)), own[rows]] = (vectors[rows] * without_row).sum(-1)
    return cosine_scope(cosines, config.head_scale).numpy()


def _match_frequencies(texts: list[str], counts: np.ndarray, tokenizer: Tokenizer, backend: TorchBackend) -> None:
    """Bisect for the biases at which each intent is predicted as often as it occurs."""
    token_ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    logits = torch.cat([output.logits.cpu() for _, output in backend.outputs(token_ids)])
    wanted = torch.from_numpy(counts).clamp(0.5, len(texts) - 0.5)
    bias = torch.zeros(len(counts))
    for halving in range(12):
        bias -= 16 / 2**halving * ((logits + bias).sigmoid().sum(0) - wanted).sign()
    backend.model.head.bias.copy_(bias)
