"""Timing predictors side by side, from text in to predictions out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from time import perf_counter, sleep
from typing import Any


@dataclass(frozen=True, slots=True)
class Speed:
    one_text_ms: float
    texts_a_second: float


def measure_speeds(
    predictors: Mapping[str, Callable[[Any], object]],
    singles: Sequence[str],
    bulk: Sequence[str],
    repeats: int,
    pause: float = 0,
) -> dict[str, Speed]:
    """Medians. The predictors take turns, so that a busy moment on the machine falls on all of them.

    A `pause`, in seconds, lets the threads of one stop spinning before the next is timed.
    """
    alone: dict[str, list[float]] = {name: [] for name in predictors}
    together: dict[str, list[float]] = {name: [] for name in predictors}
    for _ in range(repeats):
        for name, predict in predictors.items():
            sleep(pause)
            alone[name] += [_seconds(predict, text) for text in singles]
            together[name].append(_seconds(predict, list(bulk)))
    return {name: Speed(1000 * median(alone[name]), len(bulk) / median(together[name])) for name in predictors}


def _seconds(predict: Callable[[Any], object], texts: str | list[str]) -> float:
    start = perf_counter()
    predict(texts)
    return perf_counter() - start
