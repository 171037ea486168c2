"""Laying texts out in batches: grouped by length, padded, or dealt into the rows of `model/packing.py`."""

import heapq
import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

# Wider packed rows waste less room but cost more attention.
PACKED_WIDTH = 64
# What each column of a row adds to a token's cost, as a share of its other work.
_ATTENTION_COST = 1 / 1500


def group_by_length(lengths: Sequence[int], batch_tokens: int, batch_overhead: int) -> list[list[int]]:
    """Row numbers in batches, longest first. A batch ends when it is full or its padding outweighs a new one."""
    groups: list[list[int]] = []
    width = padding = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += width - lengths[row]
        if not groups or padding > batch_overhead or (len(groups[-1]) + 1) * width > batch_tokens:
            groups.append([])
            width, padding = lengths[row], 0
        groups[-1].append(row)
    return groups


def pad(token_ids: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Input ids and attention mask. Padding is masked and comes last, so its id does not matter."""
    if len(token_ids) == 1:
        lone = np.array(token_ids, np.int64)
        return lone, np.ones_like(lone)
    lengths = np.fromiter(map(len, token_ids), np.int64, len(token_ids))
    mask = np.arange(lengths.max()) < lengths[:, None]
    input_ids = np.zeros(mask.shape, np.int64)
    input_ids[mask] = np.fromiter(chain.from_iterable(token_ids), np.int64)
    return input_ids, mask.astype(np.int64)


def pack(lengths: np.ndarray, padded_length: int, *, rounded: bool = False) -> np.ndarray:
    """The `packing` that `IntentModel` takes, for utterances of these lengths, padded to `padded_length`."""
    total = int(lengths.sum())
    if rounded:
        width = max(PACKED_WIDTH, padded_length)
        row_count = round_up(math.ceil(total / width))
        while (placed := _deal(lengths.tolist(), row_count))[2] > width:
            row_count = round_up(row_count + 1)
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


def round_up(count: int) -> int:
    """To four binary digits, which wastes at most an eighth."""
    step = 1 << max(count.bit_length() - 4, 0)
    return step * math.ceil(count / step)
