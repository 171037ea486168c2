"""Training a student of fewer layers from a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from intent_model.data.splitting import duplicate_key
from intent_model.errors import InputError
from intent_model.runtime.decisions import probabilities
from intent_model.runtime.model_folder import read_recipe
from intent_model.runtime.predictor import CHUNK_TEXTS, IntentPredictor
from intent_model.schema import Corpus, Example
from intent_model.training.arguments import build_arguments
from intent_model.training.defaults import default_epochs
from intent_model.training.encoder import open_encoder
from intent_model.training.encoding import EncodedRows, encode_labels
from intent_model.training.fitting import fit
from intent_model.training.preparation import prepare
from intent_model.training.processes import say
from intent_model.training.recipe import load_recipe
from intent_model.training.saving import save_model
from intent_model.training.schedule import hold_out
from intent_model.training.scoring import score_run

# A student has more to learn than its teacher had, so it gets more steps and trains every weight.
STEPS_FACTOR = 2.5
STUDENT = {"frozen_layers": 0, "freeze_embeddings": False, "head_learning_rate_factor": 5, "typo_rate": 0.35}
TEACHER_SHARE = 0.5
_INHERITED = ("head", "head_scale", "max_length", "use_out_of_scope", "seed")


@dataclass(frozen=True, slots=True)
class Cost:
    rows: str
    teacher: float
    student: float


def distill(
    model: Path, corpus: Corpus, folder: Path, *, layers: int | None = None, unlabelled: Sequence[str] = ()
) -> Cost:
    """Save a calibrated student in `folder`, and return both accuracies on rows that neither model trained on."""
    original = IntentPredictor.from_pretrained(model)
    recipe = read_recipe(model)
    _check_same_task(original, corpus)
    depth = original.config["encoder_config"]["num_hidden_layers"]
    layers = max(depth // 3, 1) if layers is None else layers
    if not 1 <= layers <= depth:
        raise InputError(f"--layers must be between 1 and the model's {depth}, not {layers}.")
    corpus = replace(corpus, declared_intents=original.intents, multi_intent=original.multi_intent)
    shared = {"data": "distilled", "use_declared_intents": True, "train_slots": bool(original.slot_kinds)}

    with TemporaryDirectory() as scratch:
        source, teacher, judged = model, original, corpus.validation
        if not judged:
            # The model has learned every training row, so a copy that has not seen the held-out ones teaches.
            early, judged = hold_out(corpus.train, recipe.get("seed", 42))
            if not judged:
                raise InputError("There are too few rows to judge a student on. Export without --distill.")
            say("The data has no validation split, so a teacher is first trained without the held-out rows.")
            _require_encoder(recipe)
            source = Path(scratch)
            _train(replace(corpus, train=early, validation=judged, test=[]), recipe | shared, source)
            teacher = IntentPredictor.from_pretrained(source)

        settings = {name: recipe[name] for name in _INHERITED if name in recipe} | shared | STUDENT
        settings |= {"model_name_or_path": str(source), "encoder_layers": layers}
        extra_rows = _labelled_by(teacher, unlabelled, [*judged, *corpus.test])
        epochs = default_epochs(
            len(corpus.train), corpus.multi_intent, bool(original.slot_kinds), original.config["head"]
        )
        settings["num_train_epochs"] = epochs * STEPS_FACTOR
        say(f"Training a student of {layers} layers.")
        results = _train(corpus, settings, folder, extra_rows, teacher, base_model=recipe.get("model_name_or_path"))

    if "test_accuracy" in results:
        return Cost("the test rows", _accuracy(original, corpus.test), results["test_accuracy"])
    rows = "the validation rows" if corpus.validation else "held-out rows"
    return Cost(rows, _accuracy(teacher, judged), results["eval_accuracy"])


def _train(
    corpus: Corpus,
    settings: dict[str, Any],
    folder: Path,
    extra_rows: Sequence[Example] = (),
    teacher: IntentPredictor | None = None,
    base_model: str | None = None,
) -> dict[str, float]:
    recipe = load_recipe(None, settings)
    quiet = {"save_strategy": "no", "eval_strategy": "no", "load_best_model_at_end": False, "report_to": "none"}
    args = build_arguments({**recipe.trainer, **quiet, "output_dir": str(folder)})
    job = prepare(corpus, recipe, extra_rows, (lambda *rows: _soften(teacher, *rows)) if teacher else None)
    fitted = fit(job, args)
    results = fitted.results | fitted.score_test(job.test)
    if teacher:
        job.recipe.model_name_or_path = base_model
    save_model(folder, fitted.model, job, results)
    return results


def _soften(teacher: IntentPredictor, examples: list[Example], encoded: EncodedRows) -> None:
    """Blend each row's label with the teacher's confidences, retyped rows included."""
    label2id = {intent: index for index, intent in enumerate(teacher.intents)}
    targets = encode_labels(examples, label2id, multi_intent=True).toarray()
    rows = [row for row, example in enumerate(examples) if not example.out_of_scope]
    for start in range(0, len(rows), CHUNK_TEXTS):
        chunk = rows[start : start + CHUNK_TEXTS]
        confidences = probabilities(teacher.score([examples[row].text for row in chunk]).logits, teacher.multi_intent)
        targets[chunk] += TEACHER_SHARE * (confidences - targets[chunk])
    encoded.labels = targets.astype(np.float32, copy=False)


def _labelled_by(teacher: IntentPredictor, texts: Sequence[str], reserved: Sequence[Example]) -> list[Example]:
    taken = {duplicate_key(example.text) for example in reserved}
    predictions = teacher([text for text in texts if duplicate_key(text) not in taken], top_k=1)
    rows = [Example(p.text, tuple(p.intents), tuple(p.slots)) for p in predictions if not p.out_of_scope]
    if texts:
        say(f"{len(rows)} of {len(texts)} unlabelled texts are used; the rest are out of scope or judge the student.")
    return rows


def _check_same_task(model: IntentPredictor, corpus: Corpus) -> None:
    known = set(model.intents)
    for example in corpus.train:
        if unknown := set(example.intents) - known:
            raise InputError(f'{example.place}: the model has no intent "{min(unknown)}". Give its training data.')
    if missing := known - {intent for example in corpus.train for intent in example.intents} - {"UNK"}:
        raise InputError(f'The data has no training rows for the intent "{min(missing)}". Give all the training data.')
    if not set(model.slot_kinds) <= {(slot.name, slot.role) for example in corpus.train for slot in example.slots}:
        raise InputError("The data lacks some of the model's slots. Give all the training data.")


def _require_encoder(recipe: dict[str, Any]) -> None:
    try:
        open_encoder(recipe.get("model_name_or_path", ""))
    except InputError as error:
        raise InputError(
            f"The model's encoder, {recipe.get('model_name_or_path')}, cannot be loaded to train that teacher. "
            "Give --data a folder with a validation split, or run from the folder that holds the encoder."
        ) from error


def _accuracy(predictor: IntentPredictor, examples: Sequence[Example]) -> float:
    predictions = predictor([example.text for example in examples], top_k=1)
    return score_run("judged", predictor, examples, predictions)["judged_accuracy"]
