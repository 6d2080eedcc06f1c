"""KernelBench's problem files: `Model` or `ModelNew`, `get_inputs` and `get_init_inputs`."""

from __future__ import annotations

from types import ModuleType
from typing import Any, Callable

import torch

from .errors import Unsupported, WorkloadError


def input_maker(module: ModuleType) -> Callable[..., Any]:
    model_class = getattr(module, "ModelNew", None) or getattr(module, "Model", None)
    if model_class is None:
        raise WorkloadError(
            "It has `get_inputs`, as a KernelBench file does, but no `Model` or `ModelNew`. Add one"
        )
    own_globals = dict(vars(module))

    def make_inputs(size: int, /, dtype: str, device: str, **sizes: Any) -> tuple[Any, ...]:
        if size != 1:
            raise Unsupported(
                "A KernelBench file sets its own sizes. Change them with `cases`, not with `batch_sizes`"
            )
        for name in sorted(sizes.keys() - own_globals.keys()):
            raise WorkloadError(f"The case sets `{name}`, and the file has no such global. Check the name")
        vars(module).update({**{name: own_globals[name] for name in changed}, **sizes})
        changed.update(sizes)

        def placed(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            return value.to(device, getattr(torch, dtype) if value.is_floating_point() else value.dtype)

        # First, since two versions of a model may draw different amounts of random numbers.
        inputs = [placed(value) for value in module.get_inputs()]
        model = model_class(*(placed(value) for value in getattr(module, "get_init_inputs", list)()))
        return model.to(device, getattr(torch, dtype)), *inputs

    changed: set[str] = set()
    return make_inputs


def run(model: Any, *inputs: Any) -> Any:
    with torch.no_grad():
        return model(*inputs)
