"""Scores from the torch model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from intent_model.errors import InputError
from intent_model.hardware import best_device, has_native_bf16, keep_to_quota, mkl_ignores_avx512
from intent_model.model.auto import IntentModel
from intent_model.quiet import quiet_libraries
from intent_model.runtime.batching import group_by_length, pack, pad, round_up

# Packed rows cost a little more attention, which pays from this share of padding.
_PADDING_WORTH_PACKING = 0.07
# In tokens times the encoder's width squared. Below it, rerouting the products costs more than it saves.
_WORK_WORTH_ONEDNN = 2**20


def load_model(folder: Path) -> IntentModel:
    """With this package's own classes. The attention is named so that a config cannot ask for a downloaded kernel."""
    try:
        with quiet_libraries():
            model, report = IntentModel.from_pretrained(
                folder, dtype=torch.float32, attn_implementation="sdpa", use_safetensors=True, output_loading_info=True
            )
    except Exception as error:  # a damaged config or weights file fails in many ways
        raise InputError(f"{folder}: the model cannot be loaded: {error}") from error
    if report["missing_keys"]:
        raise InputError(f"{folder}: the weights are incomplete; {min(report['missing_keys'])} is missing.")
    return model


class OneDnnProducts(TorchFunctionMode):
    """Sends linear layers to oneDNN's fp32 kernel, as `torch.compile` does, and leaves the model untouched."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not torch.nn.functional.linear or len(args) != 3:
            return func(*args, **kwargs or {})
        states, weight, bias = args
        rows = states.flatten(0, -2)
        count = len(rows)
        # oneDNN keeps a kernel for each shape, which over every count of tokens would come to half a gigabyte.
        if spare := round_up(count) - count:
            rows = torch.cat([rows, rows.new_zeros(spare, rows.shape[1])])
        products = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return products[:count].view(*states.shape[:-1], len(weight))


class TorchBackend:
    """By default bf16 on a GPU that has it, and fp32 on a CPU, where the confidences then equal `pipeline`'s."""

    def __init__(self, model: IntentModel, bf16: bool | None = None) -> None:
        keep_to_quota()
        self.model = model
        on_cpu = model.device.type == "cpu"
        self.bf16 = not on_cpu and has_native_bf16(model.device) if bf16 is None else bf16
        self._prefers_onednn = on_cpu and not self.bf16 and mkl_ignores_avx512()
        self._packs = on_cpu and model.can_pack
        # A CPU is fastest while a batch stays in its cache; a GPU, with few and large launches.
        self.batch_tokens = 1280 if on_cpu else 65536
        self.batch_overhead = self.batch_tokens if self._packs or not on_cpu else 32

    @classmethod
    def load(cls, folder: Path, device: str | None) -> TorchBackend:
        return cls(load_model(folder).to(device or best_device()))

    def __call__(self, batches: Iterable[tuple[np.ndarray, np.ndarray]], with_vectors: bool = False) -> Iterator[Any]:
        for input_ids, mask in batches:
            output = self.run(input_ids, mask, with_vectors)
            parts = output.logits, output.scope_score, output.slot_logits, output.vectors
            yield [part.cpu().numpy() for part in parts if part is not None]

    def __reduce__(self) -> tuple:
        """What suits a device is decided anew where the pickle is opened."""
        return TorchBackend, (self.model,)

    def run(self, input_ids: np.ndarray, mask: np.ndarray, output_vectors: bool = False) -> Any:
        if self.model.training:  # Trainer switches back at its next step
            self.model.eval()
        arrays = {"input_ids": input_ids, "attention_mask": mask}
        if self._packs and 1 - mask.mean() > _PADDING_WORTH_PACKING:
            arrays["packing"] = pack(mask.sum(1), mask.shape[1])
        device = self.model.device
        inputs = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        work = mask.size * self.model.config.encoder_config.hidden_size**2
        products = OneDnnProducts() if self._prefers_onednn and work >= _WORK_WORTH_ONEDNN else nullcontext()
        with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=self.bf16), products:
            return self.model(**inputs, output_vectors=output_vectors)

    def outputs(self, token_ids: Sequence[Any]) -> Iterator[tuple[list[int], Any]]:
        """A batch at a time: row numbers, and the model's output for them with its vectors."""
        for rows in group_by_length(list(map(len, token_ids)), self.batch_tokens, self.batch_overhead):
            yield rows, self.run(*pad([token_ids[row] for row in rows]), output_vectors=True)
