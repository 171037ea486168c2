"""The training job, top to bottom."""

import shlex
import time
from pathlib import Path
from typing import Any

from intent_model.card import figure_table
from intent_model.data.checks import check_corpus, require_trainable
from intent_model.data.loading import load_corpus
from intent_model.errors import InputError
from intent_model.hub import check_destination, push_to_hub
from intent_model.output_folder import claim_folder, staged
from intent_model.training.arguments import build_arguments
from intent_model.training.checkpoints import checkpoints_in, remove_checkpoints, wants_resume
from intent_model.training.fitting import fit
from intent_model.training.preparation import Job, prepare
from intent_model.training.processes import on_main_process, say
from intent_model.training.recipe import Recipe, load_recipe
from intent_model.training.saving import save_model

DEFAULT_OUTPUT_DIR = "runs/model"


def train(recipe: str | Path | None = None, **fields: Any) -> dict[str, float]:
    """Train, calibrate and save a model; returns its figures. `fields` override those of the recipe file."""
    started = time.perf_counter()
    given = load_recipe(recipe, fields)
    args = build_arguments({"output_dir": DEFAULT_OUTPUT_DIR, **given.trainer})
    folder = Path(args.output_dir)

    job = on_main_process(lambda: _check_and_prepare(given, folder))
    fitted = fit(job, args)
    results = {"train_runtime": round(time.perf_counter() - started, 3), **fitted.results}
    results |= fitted.score_test(job.test)

    def finish() -> None:
        with staged(folder) as staging:
            save_model(staging, fitted.model, job, results)
        remove_checkpoints(folder)
        _print_summary(job, folder, results)
        if destination := _hub_destination(given, folder):
            say(f"Pushed to {push_to_hub(folder, **destination)}")

    on_main_process(finish)
    return results


def _check_and_prepare(recipe: Recipe, folder: Path) -> Job:
    """Whatever can be refused is refused here, before any weights load."""
    corpus = load_corpus(recipe.data, **recipe.reading_options())
    require_trainable(corpus)
    say(check_corpus(corpus, max_length=recipe.max_length).format(brief=True))

    resuming = wants_resume(recipe.trainer.get("resume_from_checkpoint"))
    unfinished = bool(checkpoints_in(folder))
    if unfinished and not (resuming or recipe.overwrite_output_dir):
        raise InputError(
            f"{folder} holds an unfinished run. Go on with --resume_from_checkpoint true, "
            "or start afresh with --overwrite_output_dir."
        )
    claim_folder(folder, overwrite=recipe.overwrite_output_dir, unfinished_run=unfinished)
    if destination := _hub_destination(recipe, folder):
        check_destination(**destination)

    job = prepare(corpus, recipe)
    if job.recipe.trainer.get("load_best_model_at_end") and (job.unseen_rows_join or not job.unseen):
        raise InputError("load_best_model_at_end needs a validation split. Add validation_data.")
    if not resuming:
        remove_checkpoints(folder)
    steps, batch = job.order.shape
    say(f"Training {job.recipe.model_name_or_path} for {steps} steps of {batch} rows.")
    return job


def _hub_destination(recipe: Recipe, folder: Path) -> dict[str, Any] | None:
    settings = recipe.trainer
    if not settings.get("push_to_hub"):
        return None
    return {
        "repo_id": settings.get("hub_model_id") or folder.resolve().name,
        "public": settings.get("hub_private_repo") is False,
        "token": settings.get("hub_token"),
    }


def _print_summary(job: Job, folder: Path, results: dict[str, float]) -> None:
    print(f"\nTrained in {results['train_runtime']:.1f} s and saved to {folder}\n")
    print(figure_table(results) or "There are too few rows to estimate the accuracy.")
    model = shlex.quote(str(folder))
    judged_on = job.recipe.test_data or (job.recipe.data if job.test else None) or "OTHER_LABELLED_DATA"
    print(f'\nTry it:      intent-model predict {model} "your text"')
    print(f"Full report: intent-model evaluate {model} --data {shlex.quote(str(judged_on))}")
