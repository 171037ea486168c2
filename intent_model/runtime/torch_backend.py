"""Scores from the torch model."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from intent_model.errors import InputError
from intent_model.hardware import best_device, has_native_bf16
from intent_model.model import IntentModel
from intent_model.quiet import quiet_libraries


def load_model(folder: Path) -> IntentModel:
    """With this package's own classes. The attention is named so that a config cannot ask for a downloaded kernel."""
    try:
        with quiet_libraries():
            model, report = IntentModel.from_pretrained(
                folder, dtype=torch.float32, attn_implementation="sdpa", use_safetensors=True, output_loading_info=True
            )
    except (SafetensorError, OSError, RuntimeError) as error:
        raise InputError(f"{folder}: the weights cannot be loaded: {error}") from error
    if report["missing_keys"]:
        raise InputError(f"{folder}: the weights are incomplete; {min(report['missing_keys'])} is missing.")
    return model


class TorchBackend:
    """By default bf16 on a GPU that has it, and fp32 on a CPU, where the confidences then equal `pipeline`'s."""

    def __init__(self, model: IntentModel, bf16: bool | None = None) -> None:
        self.model = model
        on_cpu = model.device.type == "cpu"
        self.bf16 = not on_cpu and has_native_bf16(model.device) if bf16 is None else bf16
        # A CPU is fastest while a batch stays in its cache; a GPU, with few and large launches.
        self.batch_tokens, self.batch_overhead = (1024, 32) if on_cpu else (65536, 32768)

    @classmethod
    def load(cls, folder: Path, device: str | None) -> "TorchBackend":
        return cls(load_model(folder).to(device or best_device()))

    def precision(self) -> torch.autocast:
        return torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.bf16)

    def __call__(self, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[Any]:
        if self.model.training:  # Trainer switches back at its next step
            self.model.eval()
        device = self.model.device
        for input_ids, mask in batches:
            with torch.inference_mode(), self.precision():
                output = self.model(torch.from_numpy(input_ids).to(device), torch.from_numpy(mask).to(device))
            parts = output.logits, output.scope_score, output.slot_logits
            yield tuple(None if part is None else part.cpu().numpy() for part in parts)
