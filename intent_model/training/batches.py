"""The tensors of each step, for one process."""

import heapq
import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import issparse
from torch import Tensor

from intent_model.model import IntentModel
from intent_model.model.losses import NO_TAG
from intent_model.training.encoding import EncodedRows

# Wider packed rows waste less room but cost more attention.
PACKED_WIDTH = 64
# What each column of a row adds to a token's cost, as a share of its other work.
_ATTENTION_COST = 1 / 1500


class Batches:
    """With `static`, batches come in a few shapes only, as CUDA graphs need."""

    def __init__(self, rows: EncodedRows, order: np.ndarray, model: IntentModel, *, packed: bool, static: bool) -> None:
        self.rows, self.order, self.model = rows, order, model
        self.packed = packed
        self.lengths = rows.lengths
        self.static_length = 8 * math.ceil(self.lengths.max() / 8) if static else None
        if self.static_length:
            self.static_length = min(self.static_length, model.config.max_tokens)

    def for_step(self, step: int, accumulation: int, process: int, processes: int) -> list[dict[str, Tensor]]:
        """This process's parts of the step. Averaged over parts and processes, their losses equal the whole batch's."""
        rows = self.order[step]
        whole = self._padded(rows)
        divisors = self.model.loss_divisors(whole["labels"], whole.get("slot_tags")) / (accumulation * processes)
        batches = []
        for part in rows.reshape(accumulation, processes, -1)[:, process]:
            batch = whole if len(part) == len(rows) else self._padded(part)
            batch["loss_divisors"] = divisors
            if self.packed:
                length = batch["input_ids"].shape[1]
                batch["packing"] = torch.from_numpy(pack(self.lengths[part], length, static=bool(self.static_length)))
            batches.append(batch)
        return batches

    def _padded(self, rows: np.ndarray) -> dict[str, Tensor]:
        lengths = self.lengths[rows, None]
        columns = np.arange(self.static_length or lengths.max())
        mask = columns < lengths
        places = (self.rows.starts[rows, None] + columns) * mask
        labels = self.rows.labels[rows]
        arrays = {
            "input_ids": (self.rows.token_ids[places] * mask).astype(np.int64),
            "attention_mask": mask,
            "labels": labels.toarray() if issparse(labels) else labels,
        }
        if self.rows.tags is not None:
            arrays["slot_tags"] = np.where(mask, self.rows.tags[places], NO_TAG).astype(np.int64)
        if self.rows.out_of_scope is not None:
            arrays["out_of_scope"] = self.rows.out_of_scope[rows]
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


def pack(lengths: np.ndarray, padded_length: int, *, static: bool = False) -> np.ndarray:
    """The `packing` that `IntentModel` takes, for utterances of these lengths, padded to `padded_length`."""
    total = int(lengths.sum())
    if static:
        width = max(PACKED_WIDTH, padded_length)
        row_count = _round_up(math.ceil(total / width))
        while (placed := _deal(lengths.tolist(), row_count))[2] > width:
            row_count = _round_up(row_count + 1)
    else:
        near = max(total // max(PACKED_WIDTH, int(lengths.max())), 1)
        deals = {count: _deal(lengths.tolist(), count) for count in range(max(near - 2, 1), near + 5)}
        row_count = min(deals, key=lambda count: count * deals[count][2] * (1 + deals[count][2] * _ATTENTION_COST))
        placed = deals[row_count]
        width = placed[2]
    owner = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(total) - (np.cumsum(lengths) - lengths)[owner]
    packing = np.full((row_count, width), -1)
    packing[np.array(placed[0])[owner], np.array(placed[1])[owner] + position] = owner * padded_length + position
    return packing


def _deal(lengths: Sequence[int], row_count: int) -> tuple[list[int], list[int], int]:
    """Longest first into the emptiest row: each utterance's row and column, and the fullest row's width."""
    fills = [(0, row) for row in range(row_count)]
    rows, columns = [0] * len(lengths), [0] * len(lengths)
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        columns[index], rows[index] = fills[0]
        heapq.heapreplace(fills, (columns[index] + lengths[index], rows[index]))
    return rows, columns, max(fills)[0]


def _round_up(count: int) -> int:
    """To four binary digits, which wastes at most an eighth."""
    step = 1 << max(count.bit_length() - 4, 0)
    return step * math.ceil(count / step)
