"""Doing a piece of work once, or sharing it out, when there are several processes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np
from torch import distributed

from intent_model.errors import InputError
from intent_model.runtime.decisions import Scores
from intent_model.runtime.predictor import IntentPredictor
from intent_model.text.terminal import tell

_LOST = re.compile(r"Connection (closed|reset)|Timed out waiting|gloo/transport")


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def process_index() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def say(message: str) -> None:
    if process_index() == 0:
        tell(message)


@contextmanager
def explaining_lost_peers() -> Iterator[None]:
    """Gloo reports a dead or silent peer as a plain `RuntimeError`."""
    try:
        yield
    except RuntimeError as error:
        if not (isinstance(error, distributed.DistError) or (process_count() > 1 and _LOST.search(str(error)))):
            raise
        raise InputError(
            "Another process of this run has ended, or was silent for ddp_timeout seconds. See its machine's output, "
            "and then start all again with --resume_from_checkpoint true.\n"
            f"({str(error).strip().splitlines()[0]})"
        ) from error


def from_every_process[Result](value: Result) -> list[Result]:
    values = [value] * process_count()
    if len(values) > 1:
        distributed.all_gather_object(values, value)
    return values


def on_main_process[Result](work: Callable[[], Result], *, share: bool = True) -> Result:
    """Every process gets the user's error, so that none is left waiting, and with `share` the result."""
    if process_count() == 1:
        return work()
    outcome: Any = None
    if process_index() == 0:
        try:
            outcome = work()
        except (InputError, OSError) as error:
            outcome = error
    distributed.broadcast_object_list(sent := [outcome if share or isinstance(outcome, Exception) else None])
    if isinstance(sent[0], Exception):
        raise sent[0]
    return cast(Result, sent[0] if share else outcome)


def shared_out[Result](work: Callable[[Sequence], Result], items: Sequence) -> list[Result]:
    """Each process works on its own run of the items, and gets all the results in order. None is done twice."""
    count, index = process_count(), process_index()
    if count == 1 or len(items) < count:
        return [work(items)]
    return from_every_process(work(items[len(items) * index // count : len(items) * (index + 1) // count]))


class SharedPredictor(IntentPredictor):
    """A predictor that all processes call together."""

    def run_model(self, texts: Sequence[str]) -> Scores:
        return Scores.joined(shared_out(super().run_model, texts))

    def embed(self, texts: Any, title: str | None = None) -> np.ndarray:
        return np.concatenate(shared_out(partial(super().embed, title=None if process_index() else title), texts))
