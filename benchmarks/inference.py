"""Prediction speed, from text in to `Prediction` out, and the time that a fresh process takes to answer."""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks.stock_inference import StockOnnx, save_stock_classifier, stock_pipeline
from benchmarks.whole_commands import COMMAND
from intent_model.data.loading import load_corpus
from intent_model.export.speed import measure_speeds
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Example

# Many short turns, since a shared machine's speed drifts: (turns, lone texts a turn, bulk texts a turn).
EXPORT_TURNS = 11, 100, 1024
TORCH_TURNS = 5, 20, 768
STARTS = 3
_LOAD_PIPELINE = "import sys, transformers; transformers.pipeline('text-classification', sys.argv[1])(sys.argv[2])"


def run(model: Path, export: Path, distilled: Path | None, data: str) -> list[dict[str, Any]]:
    """A row a system. Each speedup is over the row's `against`, measured in turns with it."""
    examples = load_corpus(data).test
    Random(0).shuffle(examples)
    folders = {"export": export, "distilled export": distilled}
    exports = {name: IntentPredictor.from_pretrained(folder) for name, folder in folders.items() if folder}
    torch_model = {"torch model": IntentPredictor.from_pretrained(model, device="cpu")}
    with TemporaryDirectory() as folder:
        stock = save_stock_classifier(model, Path(folder))
        text = examples[0].text
        commands = {
            "load a pipeline, and one text": [sys.executable, "-c", _LOAD_PIPELINE, str(stock), text],
            "intent-model predict EXPORT": [COMMAND, "predict", str(export), text],
            "intent-model --help": [COMMAND, "--help"],
        }
        return [
            *_speed_rows({"stock int8 ONNX": StockOnnx(model, stock), **exports}, examples, *EXPORT_TURNS),
            *_speed_rows({"pipeline": stock_pipeline(stock), **torch_model}, examples, *TORCH_TURNS),
            *_start_rows(commands),
        ]


def _speed_rows(
    predictors: Mapping[str, Callable[[Any], object]], examples: Sequence[Example], turns: int, lone: int, bulk: int
) -> list[dict[str, Any]]:
    texts = [example.text for example in examples[:bulk]]
    for predict in predictors.values():
        predict(texts[:128])  # warms up
    speeds = measure_speeds(predictors, texts[:lone], texts, turns, pause=0.3)
    peer = next(iter(speeds))
    return [
        {
            "system": name,
            "against": peer,
            "one_text_ms": speed.one_text_ms,
            "one_text_speedup": speeds[peer].one_text_ms / speed.one_text_ms,
            "texts_a_second": speed.texts_a_second,
            "bulk_speedup": speed.texts_a_second / speeds[peer].texts_a_second,
            "accuracy": None if name == peer else _accuracy(predictors[name], examples),
        }
        for name, speed in speeds.items()
    ]


def _accuracy(predict: Callable[[Any], Any], examples: Sequence[Example]) -> float:
    """Over the in-scope rows."""
    labelled = [example for example in examples if example.intents]
    predictions = predict([example.text for example in labelled])
    return sum(set(p.intents) == set(e.intents) for p, e in zip(predictions, labelled, strict=True)) / len(labelled)


def _start_rows(commands: Mapping[str, list[str]]) -> list[dict[str, Any]]:
    timings: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(STARTS):
        for name, command in commands.items():
            start = perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            timings[name].append(perf_counter() - start)
    seconds = {name: median(values) for name, values in timings.items()}
    peer = next(iter(seconds))
    return [
        {"system": name, "against": peer, "start_to_exit_s": value, "start_speedup": seconds[peer] / value}
        for name, value in seconds.items()
    ]
