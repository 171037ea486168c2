"""Telling whole checkpoints from half-written ones, this job's from another's, and ours from another tool's."""

import json
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import distributed
from transformers import TrainerCallback

from intent_model.errors import InputError
from intent_model.storage.writing import is_within, write_whole
from intent_model.training.processes import from_every_process, on_main_process, process_count, say
from intent_model.training.recipe.fields import Recipe

# Made empty before Trainer's own files and filled after them, so it says whose a checkpoint is, and if it is whole.
_RUN_FILE = "run.json"
_WEIGHTS = ("trainer_state.json", "model.safetensors")
_OPTIMIZER = ("optimizer.pt", "scheduler.pt")
_AFRESH = "start afresh with --overwrite_output_dir and no --resume_from_checkpoint"


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    steps = {path: path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*")}
    return sorted((path for path, step in steps.items() if step.isdecimal()), key=lambda path: int(steps[path]))


def has_unfinished_run(folder: Path, recipe: Recipe) -> bool:
    """Refuses checkpoints that must not go: a run deletes those in its folder, and so does Trainer as it saves."""
    for path in checkpoints_in(folder):
        if any(is_within(source, path) for source in recipe.inputs):
            raise InputError(f"{path} holds an input of this run, which would delete it. Choose another output_dir.")
        if not path.is_dir() or (any(path.iterdir()) and not _is_ours(path)):
            raise InputError(f"{path} was not written by intent-model. Move it away, or choose another output_dir.")
    is_meant = _wants_resume(recipe.trainer.get("resume_from_checkpoint")) or recipe.overwrite_output_dir
    if checkpoints_in(folder) and not is_meant:
        raise InputError(
            f"{folder} holds an unfinished run. Go on with --resume_from_checkpoint true, "
            "or start afresh with --overwrite_output_dir."
        )
    return bool(checkpoints_in(folder))


def remove_checkpoints(folder: Path) -> None:
    for path in checkpoints_in(folder):
        shutil.rmtree(path)


def remove_leftovers(folder: Path) -> None:
    """Nobody has checked this disk for another tool's checkpoints. Each process saves at least its random state."""
    for path in checkpoints_in(folder):
        if _is_ours(path) or all(file.name.startswith("rng_state") for file in path.glob("*")):
            shutil.rmtree(path, ignore_errors=True)


def _require_everywhere(checkpoint: Path, fingerprint: dict[str, str]) -> None:
    is_whole = _seal(checkpoint).get("fingerprint") == fingerprint and _has(checkpoint, (*_WEIGHTS, *_OPTIMIZER))
    if not all(found := from_every_process(is_whole)):
        raise InputError(
            f"The machine of process {found.index(False)} has no whole {checkpoint}. Copy that folder to it, and go "
            "on. To have every machine keep its own, train with --save_on_each_node."
        )


def begin_checkpoint(checkpoint: Path) -> None:
    checkpoint.mkdir(parents=True, exist_ok=True)
    (checkpoint / _RUN_FILE).write_bytes(b"")


def _starting_point(folder: Path, request: str | None, fingerprint: dict[str, str]) -> tuple[str | None, dict]:
    """The checkpoint that `resume_from_checkpoint` asks for, if there is one, and the state sealed in it."""
    if not _wants_resume(request):
        remove_checkpoints(folder)
        return None, {}
    newest = str(request).lower() == "true"
    candidates = checkpoints_in(folder) if newest else [Path(str(request))]
    sealed = [path for path in candidates if _seal(path) and _has(path, _WEIGHTS)]
    if not sealed:
        if not newest:
            raise InputError(f"{request} is not a whole checkpoint. `--resume_from_checkpoint true` takes the last.")
        say(f"{folder} holds no whole checkpoint, so training starts at its first step.")
        return None, {}
    if not (whole := [path for path in sealed if _has(path, _OPTIMIZER)]):
        raise InputError(
            f"{sealed[-1]} has no optimizer state, as with save_only_model, so the run cannot go on. You can {_AFRESH}."
        )
    seal = _seal(whole[-1])
    earlier = seal["fingerprint"] if isinstance(seal["fingerprint"], dict) else {}
    if changed := sorted({name for name, _ in fingerprint.items() ^ earlier.items()}):
        raise InputError(
            f"{whole[-1]} was made with other data or settings ({', '.join(changed[:5])}). "
            f"Repeat the first command, or {_AFRESH}."
        )
    say(f"Resuming from {whole[-1]}.")
    return str(whole[-1]), seal["state"]


def _wants_resume(request: str | None) -> bool:
    return request is not None and request.lower() != "false"


def _has(checkpoint: Path, names: Iterable[str]) -> bool:
    return all((checkpoint / name).is_file() for name in names)


def _is_ours(checkpoint: Path) -> bool:
    return _has(checkpoint, [_RUN_FILE]) and (not (checkpoint / _RUN_FILE).stat().st_size or bool(_seal(checkpoint)))


def _seal(checkpoint: Path) -> dict[str, Any]:
    try:
        seal = json.loads((checkpoint / _RUN_FILE).read_bytes())
    except OSError, ValueError:
        return {}
    return seal if isinstance(seal, dict) and seal.keys() == {"fingerprint", "state"} else {}


class Checkpoints(TrainerCallback):
    """Finds the checkpoint to resume from, and seals each new one with the run's `outcome` so far."""

    def __init__(self, fingerprint: dict[str, str], args: Any, *, on_sigterm: bool) -> None:
        self.fingerprint, self.on_sigterm = fingerprint, on_sigterm
        self.was_signalled = self.is_stopping = False
        self.resumed, self.outcome = on_main_process(
            lambda: _starting_point(Path(args.output_dir), args.resume_from_checkpoint, fingerprint)
        )
        if self.resumed:
            _require_everywhere(Path(self.resumed), fingerprint)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """For `enable_jit_checkpoint`. Trainer's own saves in mid-step, and then ends as if the run were finished."""
        with ExitStack() as undoing:
            if self.on_sigterm:
                usual = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "was_signalled", True))
                undoing.callback(signal.signal, signal.SIGTERM, usual)
            yield

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step == state.max_steps:
            control.should_save &= args.load_best_model_at_end
        elif self.on_sigterm:
            votes = torch.tensor(int(self.was_signalled), device=args.device)
            if process_count() > 1:  # all must stop at one step
                distributed.all_reduce(votes)
            self.is_stopping = bool(votes)
            control.should_save |= self.is_stopping

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.should_save:
            seal = json.dumps({"fingerprint": self.fingerprint, "state": self.outcome})
            write_whole({Path(args.output_dir, f"checkpoint-{state.global_step}", _RUN_FILE): seal.encode()})
        if self.is_stopping:
            say(f"Stopped at step {state.global_step} of {state.max_steps}. Go on with --resume_from_checkpoint true.")
            on_main_process(lambda: None)  # no process leaves before the seal is written
            raise SystemExit(128 + signal.SIGTERM)
