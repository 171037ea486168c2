"""Cheaper stand-ins for parts of the encoder, in place only while it trains."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from intent_model.model import IntentModel

_FP32_ATTENTION = "intent_fp32"


@contextmanager
def shortcuts(model: IntentModel, token_ids: np.ndarray, *, bf16: bool) -> Iterator[None]:
    backbone, on_cpu = model.backbone, model.device.type == "cpu"
    table = backbone.get_input_embeddings()
    swaps: dict[str, tuple[nn.Module, nn.Module]] = {}
    for name, module in backbone.named_modules():
        if module is table and type(table) is nn.Embedding and table.weight.requires_grad:
            swaps[name] = module, SeenRows(table, token_ids)
        elif on_cpu and isinstance(module, nn.Dropout) and 0 < module.p < 1:
            swaps[name] = module, QuickDropout(module.p).train(module.training)
    attention = backbone.config._attn_implementation
    if on_cpu and bf16 and attention == "sdpa":
        AttentionInterface.register(_FP32_ATTENTION, _fp32_attention)
        AttentionMaskInterface.register(_FP32_ATTENTION, sdpa_mask)
        backbone.config._attn_implementation = _FP32_ATTENTION
    for name, (_, stand_in) in swaps.items():
        backbone.set_submodule(name, stand_in)
    yield
    backbone.config._attn_implementation = attention
    for name, (original, stand_in) in swaps.items():
        if isinstance(stand_in, SeenRows):
            stand_in.write_back()
        backbone.set_submodule(name, original)


class SeenRows(nn.Module):
    """An embedding table that trains only the rows of tokens in the data; the rest would get no gradient anyway.

    It is saved and loaded as the whole table, so a checkpoint is an ordinary model.
    """

    seen: Tensor
    place: Tensor

    def __init__(self, table: nn.Embedding, token_ids: np.ndarray) -> None:
        super().__init__()
        self.weight = table.weight.requires_grad_(False)
        seen = torch.from_numpy(np.flatnonzero(np.bincount(token_ids))).to(self.weight.device)
        place = torch.full((len(self.weight),), -1, device=seen.device)
        place[seen] = torch.arange(len(seen), device=seen.device)
        self.register_buffer("seen", seen, persistent=False)
        self.register_buffer("place", place, persistent=False)
        self.rows = nn.Parameter(self.weight[seen])

    def forward(self, input_ids: Tensor) -> Tensor:
        place = self.place[input_ids]
        trained = functional.embedding(place.clamp(min=0), self.rows)
        return torch.where(place.unsqueeze(-1) >= 0, trained, functional.embedding(input_ids, self.weight))

    @torch.no_grad()
    def write_back(self) -> None:
        self.weight[self.seen] = self.rows

    def _save_to_state_dict(self, destination: dict[str, Tensor], prefix: str, keep_vars: bool) -> None:
        self.write_back()
        destination[f"{prefix}weight"] = self.weight.detach()

    @torch.no_grad()
    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        self.weight.copy_(state_dict[f"{prefix}weight"])
        self.rows.copy_(self.weight[self.seen])


class QuickDropout(nn.Dropout):
    """Four mask values from each random number. On a CPU, torch draws one for each, on one core."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        draws = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = draws[: input.numel()].view(input.shape) >= round(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).div_(1 - self.p)


def _fp32_attention(module: nn.Module, query: Any, key: Any, value: Any, *mask: Any, **options: Any) -> Any:
    """On a CPU, attention's backward pass is far slower in bf16."""
    with torch.autocast("cpu", enabled=False):
        return sdpa_attention_forward(module, query.float(), key.float(), value.float(), *mask, **options)
