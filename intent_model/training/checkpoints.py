"""Telling whole checkpoints from half-written ones, and this job's from another's."""

import json
import shutil
from pathlib import Path
from typing import Any

from intent_model.errors import InputError

# Written after Trainer's own files, so a checkpoint that has it was finished.
_RUN_FILE = "run.json"
_NEEDED = (_RUN_FILE, "trainer_state.json", "model.safetensors", "optimizer.pt", "scheduler.pt")


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    steps = {path: path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*")}
    return sorted((path for path, step in steps.items() if step.isdecimal()), key=lambda path: int(steps[path]))


def remove_checkpoints(folder: Path) -> None:
    for path in checkpoints_in(folder):
        shutil.rmtree(path)


def seal_checkpoint(checkpoint: Path, fingerprint: str, state: dict[str, Any]) -> None:
    partial = checkpoint / f"{_RUN_FILE}.partial"
    partial.write_text(json.dumps({"fingerprint": fingerprint, "state": state}))
    partial.replace(checkpoint / _RUN_FILE)


def find_checkpoint(folder: Path, request: str | None, fingerprint: str) -> tuple[str | None, dict[str, Any]]:
    """The checkpoint that `resume_from_checkpoint` asks for, if there is one, and the state sealed in it."""
    if not wants_resume(request):
        return None, {}
    newest = str(request).lower() == "true"
    candidates = checkpoints_in(folder) if newest else [Path(str(request))]
    whole = [path for path in candidates if all((path / name).is_file() for name in _NEEDED)]
    if not whole:
        if newest:
            return None, {}
        raise InputError(f"{request} is not a whole checkpoint. `--resume_from_checkpoint true` takes the last one.")
    sealed = json.loads((whole[-1] / _RUN_FILE).read_text())
    if sealed["fingerprint"] != fingerprint:
        raise InputError(
            f"{whole[-1]} was made with other data or settings. "
            "Repeat the first command, or start afresh with --overwrite_output_dir."
        )
    return str(whole[-1]), sealed["state"]


def wants_resume(request: str | None) -> bool:
    return request is not None and request.lower() != "false"
