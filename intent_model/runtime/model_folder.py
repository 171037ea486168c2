"""Finding a saved model or an export, and reading its config without transformers."""

import json
import re
from pathlib import Path
from typing import Any

from intent_model.errors import InputError

FORMAT_VERSION = 2
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
ONNX_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
TOKENIZER_FILES = (TOKENIZER_FILE, "tokenizer_config.json")
CODE_FILES = ("configuration_intent.py", "modeling_intent.py", "heads.py", "lexical.py", "losses.py", "packing.py")
CARD_FILE = "README.md"
RECIPE_FILE = "recipe.yaml"
TRAIN_RESULTS_FILE = "train_results.json"
TEST_RESULTS_FILE = "test_results.json"
# All that a model or an export consists of. Nothing else is ever uploaded, downloaded or replaced.
MODEL_FILES = (
    WEIGHTS_FILE,
    ONNX_FILE,
    *TOKENIZER_FILES,
    *CODE_FILES,
    CARD_FILE,
    RECIPE_FILE,
    TRAIN_RESULTS_FILE,
    TEST_RESULTS_FILE,
    CONFIG_FILE,
)

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def locate_model(name_or_path: str | Path) -> Path:
    """The folder itself, or a cached copy of the Hub repository of that name."""
    folder = Path(name_or_path).expanduser()
    if folder.is_dir():
        return folder
    # "runs/typo" beside an existing "runs" is a mistyped path, and nothing to ask the Hub about.
    if isinstance(name_or_path, Path) or not _HUB_ID.fullmatch(name_or_path) or folder.parent.is_dir():
        raise InputError(f"{name_or_path}: no such model folder. A model on the Hub is named owner/name.")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name_or_path, allow_patterns=list(MODEL_FILES)))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name_or_path}: no such folder, and the Hub did not give a model of that name. "
            f"For a private one, run `hf auth login`. ({str(error).strip().splitlines()[0]})"
        ) from error


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG_FILE
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise InputError(f"{folder} holds no finished model: it has no {CONFIG_FILE}.") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if not isinstance(config, dict) or config.get("model_type") != "intent":
        raise InputError(f"{folder} is not an intent model. Make one with `intent-model train`.")
    if config["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {config['format_version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade intent-model."
        )
    return config


def read_recipe(folder: Path) -> dict[str, Any]:
    """The resolved recipe; empty for a model saved without one."""
    import yaml

    path = folder / RECIPE_FILE
    return yaml.safe_load(path.read_bytes()) if path.exists() else {}
