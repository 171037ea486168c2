"""Fitting the model's lexical signal: logistic regression on TF-IDF of the character n-grams inside each token."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from tokenizers import Tokenizer

from intent_model.model.lexical import LexicalSignal

LONGEST_GRAM = 5
PENALTY = 1 / 20
ITERATIONS = 20
# In numbers, so that time and size stay bounded with many intents: the weights fitted, and the table that is saved.
MOST_WEIGHTS = 4_000_000
USUAL_TABLE, LARGEST_TABLE = 1_500_000, 12_000_000
_LONGEST_PIECE = 16


class Spellings:
    """The n-grams of each token of a vocabulary. One more token, the last, has none."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        vocabulary = tokenizer.get_vocab()
        special = {index for index, token in tokenizer.get_added_tokens_decoder().items() if token.special}
        pieces = [""] * (max(vocabulary.values()) + 2)
        for piece, index in vocabulary.items():
            if index not in special:
                pieces[index] = f" {(piece.removeprefix('##').lstrip('▁Ġ') or piece)[:_LONGEST_PIECE]} "
        self.grams = _count_grams(pieces)  # (tokens, n-grams)

    def count_tokens(self, token_ids: Sequence[Sequence[int]]) -> csr_array:
        flat = np.fromiter(chain.from_iterable(token_ids), np.int32)
        ends = np.cumsum([0, *map(len, token_ids)])
        return csr_array((np.ones(len(flat), np.float32), flat, ends), shape=(len(token_ids), self.grams.shape[0]))


def fit_lexical(
    spellings: Spellings, token_ids: Sequence[Sequence[int]], labels: np.ndarray, intents: int
) -> LexicalSignal:
    """A negative label is an out-of-scope row, which is taught to favour no intent."""
    counts, grams = spellings.count_tokens(token_ids), spellings.grams
    frequencies = np.bincount((counts @ grams).indices, minlength=grams.shape[1])
    rarities = (np.log((1 + len(labels)) / (1 + frequencies)) + 1).astype(np.float32)
    masses = grams.power(2) @ rarities**2
    kept = np.argsort(-frequencies, kind="stable")[: min(np.count_nonzero(frequencies), MOST_WEIGHTS // intents)]
    features = (grams[:, kept] @ diags_array(rarities[kept])).tocsr()  # (tokens, kept n-grams)

    uses = counts.sum(0)
    seen = np.flatnonzero(uses)
    rows = (diags_array(1 / np.sqrt(counts @ masses + 1e-6)) @ counts[:, seen]).tocsr()
    weights = _regress(rows, features[seen], labels, intents)

    # The tokens of the data get a row of the table first, and then those that are spelled most like them.
    priority = uses + features.power(2).sum(1) / (masses + 1e-6)
    size = min(max(len(seen), USUAL_TABLE // intents), LARGEST_TABLE // intents, int(np.count_nonzero(priority)))
    listed = np.sort(np.argsort(-priority, kind="stable")[:size])
    signal = LexicalSignal([len(masses), size + 1, 2], intents)
    signal.token_rows[listed] = torch.arange(1, size + 1, dtype=torch.int32)
    signal.token_masses.copy_(torch.from_numpy(masses))
    signal.table[1:] = torch.from_numpy(features[listed] @ weights)
    return signal


def _regress(rows: csr_array, features: csr_array, labels: np.ndarray, intents: int) -> np.ndarray:
    """Weights (n-grams, intents). The design matrix is `rows @ features`, which is far cheaper to keep apart."""
    # Scaling each n-gram by its curvature lets a few iterations do.
    curvatures = features.power(2).T @ rows.power(2).sum(0)
    scales = (1 / np.sqrt(PENALTY + curvatures / max(intents, 20))).astype(np.float32)
    features = (features @ diags_array(scales)).tocsr()
    back_to_tokens, back_to_grams = rows.T.tocsr(), features.T.tocsr()
    penalties = torch.from_numpy(PENALTY * scales**2)[:, None]
    targets = torch.zeros(len(labels), intents)
    targets[torch.arange(len(labels)), torch.from_numpy(labels.clip(0))] = 1
    targets[torch.from_numpy(labels < 0)] = 1 / intents

    def cost(weights: torch.Tensor) -> tuple[float, torch.Tensor]:
        log_chances = torch.from_numpy(rows @ (features @ weights.numpy())).log_softmax(-1)
        fit = -_dot(log_chances, targets)
        gradient = torch.from_numpy(back_to_grams @ (back_to_tokens @ log_chances.exp_().sub_(targets).numpy()))
        decay = penalties * weights
        return fit + _dot(decay, weights) / 2, gradient.add_(decay)

    return minimize(cost, torch.zeros(len(scales), intents)).numpy() * scales[:, None]


def minimize(cost: Callable[[torch.Tensor], tuple[float, torch.Tensor]], weights: torch.Tensor) -> torch.Tensor:
    optimizer = torch.optim.LBFGS([weights], max_iter=ITERATIONS, history_size=4, line_search_fn="strong_wolfe")

    def evaluate() -> float:
        value, weights.grad = cost(weights)
        return value

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums round by the count of threads, and the search would magnify that
    try:
        optimizer.step(evaluate)
    finally:
        torch.set_num_threads(threads)
    return weights


def _dot(first: torch.Tensor, second: torch.Tensor) -> float:
    return float(first.flatten() @ second.flatten())


def _count_grams(pieces: list[str]) -> csr_array:
    """All pieces at once, as one array of code points: a loop in Python would take seconds on a large vocabulary."""
    codes = np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(pieces), dtype=np.int32), list(map(len, pieces)))
    hashes, found = codes, []
    for length in range(2, LONGEST_GRAM + 1):
        hashes = hashes[:-1] * np.uint64(0x9E3779B97F4A7C15) + codes[length - 1 :]
        inside = owners[: len(hashes)] == owners[length - 1 :]
        found.append((owners[: len(hashes)][inside], hashes[inside]))
    tokens, grams = map(np.concatenate, zip(*found, strict=True))
    columns = np.unique(grams, return_inverse=True)[1].astype(np.int32)
    return csr_array((np.ones(len(tokens), np.float32), (tokens, columns)), shape=(len(pieces), columns.max() + 1))
