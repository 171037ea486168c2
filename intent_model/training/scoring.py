"""The figures of a run, with accuracy and macro F1 through `evaluate`, offline."""

import tempfile
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from intent_model.evaluation.metrics import LabelScores, guessed_intents, headline_metrics, in_scope_pairs
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Example, Prediction


class IntentMetrics(evaluate.Metric):
    """A local metric: `evaluate.load` would need the network. A prediction or reference is a list of intents."""

    def _info(self) -> Any:
        intents = datasets.List(datasets.Value("string"))
        return evaluate.MetricInfo(
            description="Accuracy and macro F1 of intents.",
            citation="",
            features=datasets.Features({"predictions": intents, "references": intents}),
        )

    def _compute(self, predictions: Sequence[list[str]], references: Sequence[list[str]]) -> dict[str, float]:
        guessed, expected = list(map(set, predictions)), list(map(set, references))
        accuracy = np.mean([guess == label for guess, label in zip(guessed, expected, strict=True)])
        macro_f1 = np.nan_to_num(LabelScores.count(expected, guessed).score("macro")[2])
        return {"accuracy": float(accuracy), "macro_f1": float(macro_f1)}


def score_run(
    prefix: str, predictor: IntentPredictor, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> dict[str, float]:
    multi_intent = predictor.multi_intent
    with_slots = bool(predictor.slot_kinds) and any(example.slots for example in examples)
    metrics = headline_metrics(examples, predictions, multi_intent=multi_intent, with_slots=with_slots)
    if pairs := in_scope_pairs(examples, predictions):
        with tempfile.TemporaryDirectory() as folder:  # runs at the same time must not share a cache
            metrics |= IntentMetrics(keep_in_memory=True, cache_dir=folder).compute(
                predictions=[list(guessed_intents(prediction, multi_intent)) for _, prediction in pairs],
                references=[list(example.intents) for example, _ in pairs],
            )
    return {f"{prefix}_{name}": value for name, value in metrics.items()}
