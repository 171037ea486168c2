"""A step's forward pass, backward pass and clipping as one CUDA graph for each batch shape.

Utterances are so short that a GPU otherwise spends most of a step waiting for Python to launch kernels.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True, slots=True)
class _Captured:
    graph: torch.cuda.CUDAGraph
    inputs: dict[str, Tensor]


class GraphedStep:
    def __init__(self, model: nn.Module, max_grad_norm: float) -> None:
        self.model = model
        self.max_grad_norm = max_grad_norm
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        sizes = [parameter.numel() for parameter in self.parameters]
        # One block for all gradients and all graphs, so that clipping is two kernels. Each part starts aligned.
        room = [-(-size // 64) * 64 for size in sizes]
        self.block = self.parameters[0].new_zeros(sum(room))
        self.gradients = [
            part[:size].view_as(parameter)
            for part, size, parameter in zip(self.block.split(room), sizes, self.parameters, strict=True)
        ]
        self.loss, self.grad_norm = self.block.new_zeros(()), self.block.new_zeros(())
        self.pool = torch.cuda.graph_pool_handle()
        self.stream = torch.cuda.Stream()
        self.captured: dict[tuple, _Captured] = {}

    def __call__(self, batch: dict[str, Tensor]) -> Tensor:
        """Leaves the clipped gradients on the parameters and returns the loss, without waiting for the GPU."""
        shape = tuple(tensor.shape for tensor in batch.values())
        if shape not in self.captured:
            self.captured[shape] = self._capture(batch)
        captured = self.captured[shape]
        for name, tensor in batch.items():
            captured.inputs[name].copy_(tensor.pin_memory(), non_blocking=True)
        captured.graph.replay()
        for parameter, gradient in zip(self.parameters, self.gradients, strict=True):
            parameter.grad = gradient
        return self.loss

    def _capture(self, batch: dict[str, Tensor]) -> _Captured:
        inputs = {name: tensor.to(self.block.device) for name, tensor in batch.items()}
        self.model.train()
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            self._step(inputs)  # libraries set up their workspaces on first use, which a capture forbids
            graph.capture_begin(self.pool)
            self._step(inputs)
            graph.capture_end()
        torch.cuda.current_stream().wait_stream(self.stream)
        return _Captured(graph, inputs)

    def _step(self, inputs: dict[str, Tensor]) -> None:
        loss = self.model(**inputs).loss
        torch._foreach_copy_(self.gradients, torch.autograd.grad(loss, self.parameters, materialize_grads=True))
        self.loss.copy_(loss.detach())
        self.grad_norm.copy_(self.block.norm())
        if self.max_grad_norm > 0:
            self.block.mul_((self.max_grad_norm / (self.grad_norm + 1e-6)).clamp(max=1.0))
