"""A job becomes a trained, calibrated model."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import TrainerCallback, TrainingArguments, set_seed

from intent_model.errors import InputError
from intent_model.model import IntentModel
from intent_model.runtime.torch_backend import TorchBackend
from intent_model.schema import Example
from intent_model.training.calibration import calibrate_on_clean_rows
from intent_model.training.checkpoints import find_checkpoint, seal_checkpoint
from intent_model.training.encoder import build_model, cutting_tokenizer
from intent_model.training.preparation import Job
from intent_model.training.processes import SharedPredictor, say
from intent_model.training.prototypes import start_at_prototypes
from intent_model.training.schedule import join_step
from intent_model.training.scoring import score_run
from intent_model.training.shortcuts import shortcuts
from intent_model.training.trainer import IntentTrainer

_CHOSEN_FROM_THE_DATA = ("learning_rate", "max_steps", "per_device_train_batch_size")


@dataclass(frozen=True, slots=True)
class Fitted:
    model: IntentModel
    predictor: SharedPredictor
    results: dict[str, float]

    def score_test(self, examples: Sequence[Example]) -> dict[str, float]:
        predictions = self.predictor([example.text for example in examples], top_k=1)
        return score_run("test", self.predictor, examples, predictions) if examples else {}


def fit(job: Job, args: TrainingArguments, first_weights: Mapping[str, torch.Tensor] | None = None) -> Fitted:
    """`first_weights` replace the encoder's and the prototypes as the starting point, heads included."""
    for name in _CHOSEN_FROM_THE_DATA:
        setattr(args, name, job.recipe.trainer[name])
    checkpoint, measured = find_checkpoint(Path(args.output_dir), args.resume_from_checkpoint, job.fingerprint)
    if checkpoint:
        say(f"Resuming from {checkpoint}.")

    set_seed(args.seed)
    model = build_model(job.recipe, job.model_settings).to(args.device).eval()
    tokenizer = cutting_tokenizer(job.tokenizer, job.recipe.max_length)
    backend = TorchBackend(model, bf16=args.bf16)
    spare_scope_scores = np.empty(0)
    if first_weights:
        model.load_state_dict(first_weights)
    elif job.recipe.head == "cosine":
        spare_scope_scores = start_at_prototypes(job.prototype_rows, tokenizer, backend)

    measurement = _Measurement(job, SharedPredictor(model.config.to_dict(), tokenizer, backend), spare_scope_scores)
    measurement.state = measured
    packed = job.recipe.fast_path and model.can_pack
    with shortcuts(model, job.rows, bf16=args.bf16) if packed else nullcontext():
        trainer = IntentTrainer(model, args, job, measurement.validate, packed=packed)
        trainer.add_callback(measurement)
        output = trainer.train(resume_from_checkpoint=checkpoint)
    loss = trainer.accelerator.reduce(torch.tensor(output.training_loss, device=args.device), "mean").item()
    if not math.isfinite(loss):
        raise InputError("Training diverged: the loss is not a number. Lower learning_rate.")
    if not measurement.state:
        measurement.calibrate()
        trainer.log(dict(measurement.state["metrics"]))

    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
    model.config.update(measurement.state["config"])
    results = {
        "world_size": args.world_size,
        "train_examples": job.train_rows,
        "train_steps": args.max_steps,
        "train_loss": loss,
        "train_samples_per_second": output.metrics["train_samples_per_second"],
        **measurement.state["metrics"],
    }
    return Fitted(model, SharedPredictor(model.config.to_dict(), tokenizer, TorchBackend(model)), results)


class _Measurement(TrainerCallback):
    """Measures and calibrates before the held-out rows join, and keeps the outcome in each checkpoint."""

    def __init__(self, job: Job, predictor: SharedPredictor, spare_scope_scores: np.ndarray) -> None:
        self.job, self.predictor, self.spare_scope_scores = job, predictor, spare_scope_scores
        self.state: dict[str, Any] = {}

    def calibrate(self) -> None:
        started = time.perf_counter()
        fitted, examples, predictions = calibrate_on_clean_rows(
            self.predictor, self.job.unseen, self.job.repeated_texts, self.spare_scope_scores
        )
        metrics = score_run("eval", self.predictor, examples, predictions) if examples else {}
        self.state = {"config": fitted, "metrics": metrics | {"calibration_runtime": time.perf_counter() - started}}

    def validate(self) -> dict[str, float]:
        if self.state:  # the rows have joined, and would now flatter the model
            return self.state["metrics"]
        examples = self.job.unseen
        return score_run("eval", self.predictor, examples, self.predictor([example.text for example in examples], 1))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step == state.max_steps and not args.load_best_model_at_end:
            control.should_save = False
        elif self.job.unseen_rows_join and state.global_step == join_step(state.max_steps):
            self.calibrate()

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self.job.unseen_rows_join and join_step(state.max_steps) == 0:
            self.calibrate()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.should_save:
            seal_checkpoint(Path(args.output_dir, f"checkpoint-{state.global_step}"), self.job.fingerprint, self.state)
