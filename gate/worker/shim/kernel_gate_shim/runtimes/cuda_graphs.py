"""One call of `run`, captured as a CUDA graph and replayed."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ..program import Program
from .pytorch_eager import Eager

DEVICE = "cuda"

# Libraries set themselves up in their first calls, which a capture does not allow.
_CALLS_BEFORE_CAPTURE = 3


class CudaGraphs(Eager):
    def adapt(self, program: Program) -> Callable[..., Any]:
        stream = torch.cuda.Stream()
        graph = torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_CALLS_BEFORE_CAPTURE):
                with program.rehearsal():
                    program.run(*program.inputs)
        torch.cuda.current_stream().wait_stream(stream)
        with program.rehearsal():
            with torch.cuda.graph(graph, stream=stream):
                result = program.run(*program.inputs)
            gradients = program.gradients()
            torch.cuda.synchronize()

        def replay(*_: Any) -> Any:
            graph.replay()
            return result, gradients

        return replay

    def fetch(self, result: Any) -> Any:
        # The graph fills these buffers, but only Python can hang them on their tensors.
        for tensor, gradient in result[1]:
            tensor.grad = gradient
        return result[0]


RUNTIME = CudaGraphs()
