"""A workload's `run` and inputs, in the form that PyTorch's exporters take."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils import _pytree as pytree

from .program import Program


class Exportable(torch.nn.Module):  # type: ignore[misc]
    """Takes the tensors among the inputs. Their modules are its own, and all else in them is constant."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        values, structure = pytree.tree_flatten(program.inputs)
        places = [index for index, value in enumerate(values) if isinstance(value, torch.Tensor)]
        self.parts = torch.nn.ModuleList([value for value in values if isinstance(value, torch.nn.Module)])
        self.training = False  # Not eval(), which would change the parts.
        self.tensors = lambda: tuple(values[index] for index in places)

        def call(tensors: tuple[Any, ...]) -> Any:
            given = dict(zip(places, tensors))
            inputs = [given.get(index, value) for index, value in enumerate(values)]
            return program.run(*pytree.tree_unflatten(inputs, structure))

        self._call = call

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        outputs = pytree.tree_leaves(self._call(tensors))
        return tuple(output for output in outputs if isinstance(output, torch.Tensor))
