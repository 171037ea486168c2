"""What the device really has."""

import torch


def has_native_bf16(device: torch.device) -> bool:
    """Elsewhere torch accepts bf16 and emulates it, several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
