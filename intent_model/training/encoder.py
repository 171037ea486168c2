"""Opening a pretrained encoder and fitting it out for training."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from torch import nn
from transformers import AutoConfig, AutoTokenizer

from intent_model.errors import InputError
from intent_model.model import IntentModel
from intent_model.quiet import quiet_libraries
from intent_model.training.recipe import Recipe


def open_encoder(name_or_path: str) -> tuple[Any, Any]:
    """The encoder's config and tokenizer."""
    with _explained(name_or_path):
        if Path(name_or_path).is_absolute() and not Path(name_or_path).is_dir():
            raise OSError("no such folder")
        config = AutoConfig.from_pretrained(name_or_path, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name_or_path, trust_remote_code=False)
    if not tokenizer.is_fast:
        raise InputError(f"{name_or_path} has no tokenizer.json, which prediction and export need.")
    return getattr(config, "encoder_config", config), tokenizer


def cutting_tokenizer(tokenizer: Any, max_length: int) -> Tokenizer:
    """A copy of the tokenizer's core that truncates and does not pad."""
    core = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    core.no_padding()
    core.enable_truncation(max_length)
    return core


def build_model(recipe: Recipe, settings: Mapping[str, Any]) -> IntentModel:
    name = str(recipe.model_name_or_path)
    # Dropout inside attention rules out the fused kernel on a CPU, and gained nothing on validation data.
    encoder_settings: dict[str, Any] = {"attention_probs_dropout_prob": 0.0, "attention_dropout": 0.0}
    encoder_settings |= dict.fromkeys(("hidden_dropout_prob", "dropout"), recipe.encoder_dropout)
    if recipe.encoder_layers:
        encoder_settings["num_hidden_layers"] = recipe.encoder_layers
        if kinds := getattr(open_encoder(name)[0], "layer_types", None):
            encoder_settings["layer_types"] = kinds[: recipe.encoder_layers]
    with _explained(name):
        model = IntentModel.from_encoder(name, encoder_settings, **settings)
    _freeze(model, recipe.frozen_layers or 0, bool(recipe.freeze_embeddings))
    return model


def layer_stack(model: IntentModel) -> str | None:
    """The name of the encoder's list of layers. ALBERT has none: its layers share their weights."""
    depth = model.backbone.config.num_hidden_layers
    lists = ((name, module) for name, module in model.named_modules() if isinstance(module, nn.ModuleList))
    return next((name for name, module in lists if len(module) == depth), None)


def _freeze(model: IntentModel, layers: int, embeddings: bool) -> None:
    backbone, stack = model.backbone, layer_stack(model)
    frozen = list(model.get_submodule(stack).children())[:layers] if stack else []
    if embeddings:  # MPNet keeps a table outside `embeddings`, and every layer reads it
        frozen += [m for name, m in backbone.named_modules() if name == "embeddings" or isinstance(m, nn.Embedding)]
    for part in frozen:
        part.requires_grad_(False)
        for module in part.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0


@contextmanager
def _explained(name_or_path: str) -> Iterator[None]:
    try:
        with quiet_libraries():
            yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"Cannot load the encoder {name_or_path}: {reason}\n"
            "model_name_or_path takes a model on huggingface.co, which needs the network once, or a local folder."
        ) from error
