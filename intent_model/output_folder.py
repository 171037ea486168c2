"""Writing a model folder without ever harming a finished one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from intent_model.errors import InputError
from intent_model.runtime.model_folder import CONFIG_FILE, MODEL_FILES, read_config

_STAGING = ".unfinished"


def claim_folder(folder: Path, *, overwrite: bool, unfinished_run: bool = False) -> None:
    """Refuse, before any work, a folder that holds what the user may want to keep."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _STAGING).mkdir(exist_ok=True)  # proves that it can be written
        shutil.rmtree(folder / _STAGING)
    except OSError as error:
        raise InputError(f"{folder} cannot be used as the output folder ({error.strerror}).") from error
    if (folder / CONFIG_FILE).exists():
        read_config(folder)
        if not overwrite:
            raise InputError(f"{folder} already holds a model. Choose another folder, or add --overwrite_output_dir.")
    elif not unfinished_run and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty and holds no model. Choose a new or an empty folder.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to write into. Its files replace those of `folder` only once all are written, the config last."""
    staging = folder / _STAGING
    staging.mkdir(parents=True, exist_ok=True)
    try:
        yield staging
        for name in MODEL_FILES:
            if (staging / name).exists():
                (staging / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    finally:
        shutil.rmtree(staging)
