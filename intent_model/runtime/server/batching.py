"""Concurrent requests share one pass through the model."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice

from intent_model.runtime.server.admission import RequestError
from intent_model.runtime.server.monitoring import Monitor
from intent_model.runtime.server.predictor_protocol import Predictor
from intent_model.schema import Prediction

# A batch takes no further request once it has this many texts.
FULL_BATCH = 128


@dataclass(frozen=True, slots=True)
class Job:
    texts: list[str]
    top_k: int | None
    answer: asyncio.Future[list[Prediction] | None]  # None: the model failed


class Batcher:
    """A batch is whatever arrived while the last one ran, so a lone request waits for nothing.

    Only the model runs on the worker thread; the queue belongs to the event loop and needs no lock.
    """

    def __init__(self, predictor: Predictor, monitor: Monitor, most_queued: int) -> None:
        self._predictor = predictor
        self._monitor = monitor
        self._most_queued = most_queued
        self._queue: deque[Job] = deque()
        self._queued_texts = 0
        self._worker = ThreadPoolExecutor(1, "model")
        self._draining: asyncio.Task[None] | None = None
        monitor.queued_texts.set_function(lambda: self._queued_texts)

    async def predict(self, texts: list[str], top_k: int | None) -> list[Prediction]:
        if not texts:
            return []
        if self._queued_texts + len(texts) > self._most_queued:
            raise RequestError(503, "The queue is full. Try again shortly.")
        job = Job(texts, top_k, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        self._queued_texts += len(texts)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        if (predictions := await job.answer) is None:
            raise RequestError(500, "The model failed on this request. The server's log says where.")
        return predictions

    async def _drain(self) -> None:
        while self._queue:
            jobs, size = [], 0
            while self._queue and size < FULL_BATCH:
                jobs.append(self._queue.popleft())
                size += len(jobs[-1].texts)
            self._queued_texts -= size
            self._monitor.batch_texts.observe(size)
            answers = await asyncio.get_running_loop().run_in_executor(self._worker, self._run_apart_on_failure, jobs)
            for job, answer in zip(jobs, answers, strict=True):
                if not job.answer.cancelled():
                    job.answer.set_result(answer)

    def _run_apart_on_failure(self, jobs: list[Job]) -> list[list[Prediction] | None]:
        try:
            return [*self._run(jobs)]
        except BaseException as error:  # a panic in a Rust tokenizer is no Exception, and would strand the batch
            if len(jobs) == 1:
                self._monitor.record_failure(error)
                return [None]
        return [self._run_apart_on_failure([job])[0] for job in jobs]

    def _run(self, jobs: list[Job]) -> list[list[Prediction]]:
        depths = [job.top_k for job in jobs if job.top_k is not None]
        deepest = max(depths) if len(depths) == len(jobs) else None
        predictions = iter(self._predictor([text for job in jobs for text in job.texts], top_k=deepest))
        return [
            [
                prediction if job.top_k == deepest else replace(prediction, ranking=prediction.ranking[: job.top_k])
                for prediction in islice(predictions, len(job.texts))
            ]
            for job in jobs
        ]
