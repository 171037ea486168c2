"""Utterances a second, beside the stock Trainer and the device's peak."""

import time
from statistics import mean

from benchmarks.whole_commands import Rows, run_peer
from benchmarks.workloads import Bench

# The stock Trainer's work: every weight, and the texts as they are.
ALL_LAYERS = {"frozen_layers": 0, "freeze_embeddings": False, "train_slots": False, "typo_rate": 0, "chatter_rate": 0}


def throughput(bench: Bench) -> Rows:
    """Utterances a second on ATIS at batch 32, with every weight trained."""
    data, steps = bench.data("atis"), 100
    ours = run_peer("ours", data, model_name_or_path=bench.encoder, max_steps=steps, **ALL_LAYERS)
    rate = ours["train_samples_per_second"]
    share = rate * training_flops(bench.encoder, data) / matrix_peak()
    yield {"system": "intent-model", "per_second": rate, "peak_mb": ours["peak_mb"], "share_of_peak": share}
    for system, tuned in ("stock, dynamic padding", False), ("stock, tuned", True):
        stock = run_peer("stock", data, encoder=bench.encoder, tuned=tuned, max_steps=steps)
        theirs = stock["train_samples_per_second"]
        yield {"system": system, "per_second": theirs, "peak_mb": stock["peak_mb"], "our_ratio": rate / theirs}


def training_flops(encoder: str, data: str) -> float:
    """The matrix products that one utterance needs, forward and backward: six for each weight and real token."""
    from transformers import AutoConfig, AutoTokenizer

    from intent_model.data.loading import load_corpus

    config = AutoConfig.from_pretrained(encoder)
    token_ids = AutoTokenizer.from_pretrained(encoder)([example.text for example in load_corpus(data).train]).input_ids
    weights = config.num_hidden_layers * config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size)
    return 6 * weights * mean(map(len, token_ids))


def matrix_peak() -> float:
    """Operations a second of a large matrix product, in the precision that training uses on this device."""
    import torch

    from intent_model.hardware import best_device, has_native_bf16

    device = best_device()
    size = 2048 if device.type == "cpu" else 8192
    matrix = torch.randn(size, size, device=device, dtype=torch.bfloat16 if has_native_bf16(device) else torch.float32)
    times = []
    for _ in range(10):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)
