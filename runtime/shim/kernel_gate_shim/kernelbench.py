"""KernelBench's problem files: `Model` or `ModelNew`, `get_inputs` and `get_init_inputs`."""

from __future__ import annotations

import contextlib
from types import ModuleType
from typing import Any, Callable

import torch

from .errors import Unsupported, WorkloadError
from .forms import numbers_in, with_sizes


def _draw_inputs(problem: ModuleType, device: str) -> Any:
    """Gigabytes take seconds to draw on the host, but a problem may insist on that, as with `.numpy()`."""
    if device != "cpu":
        with contextlib.suppress(TypeError, RuntimeError), torch.device(device):
            return problem.get_inputs()
    return problem.get_inputs()


def input_maker(module: ModuleType, problem: ModuleType, prefers_original: bool) -> Callable[..., Any]:
    """The model is from `module`, and its inputs are from `problem`, which may be the same."""
    new, original = (getattr(module, name, None) for name in ("ModelNew", "Model"))
    model_class = (original or new) if prefers_original else (new or original)
    if model_class is None:
        raise WorkloadError(
            "A KernelBench problem has `get_inputs`, but this has no `Model` or `ModelNew`. Add one"
        )
    own_globals = dict(vars(problem))

    def make_inputs(
        size: int, /, dtype: str, device: str, _new_sizes: dict[int, int] | None = None, **sizes: Any
    ) -> tuple[Any, ...]:
        """`sizes` are globals by name, and `_new_sizes` replaces numbers in all globals and arguments."""
        if size != 1:
            raise Unsupported(
                "A KernelBench file sets its own sizes. Change them with `cases`, not with `batch_sizes`"
            )
        for name in sorted(sizes.keys() - own_globals.keys()):
            raise WorkloadError(f"The case sets `{name}`, and the file has no such global. Check the name")
        set_globals({**{name: own_globals[name] for name in changed}, **sizes})
        # Under their own seed, so that they take nothing from the inputs and the weights.
        with torch.random.fork_rng(devices=[]):
            arguments = with_sizes(list(getattr(problem, "get_init_inputs", list)()), _new_sizes or {})
        for name in own_globals if _new_sizes else ():
            if with_sizes(numbers := numbers_in(vars(problem)[name]), _new_sizes or {}) != numbers:
                set_globals({name: with_sizes(vars(problem)[name], _new_sizes or {})})

        def placed(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            return value.to(device, getattr(torch, dtype) if value.is_floating_point() else value.dtype)

        # First, since two versions of a model may draw different amounts of random numbers.
        inputs = [placed(value) for value in _draw_inputs(problem, device)]
        model = model_class(*map(placed, arguments))
        return model.to(device, getattr(torch, dtype)), *inputs

    def set_globals(values: dict[str, Any]) -> None:
        for each in (module, problem):
            vars(each).update(values)
        changed.update(values)

    changed: set[str] = set()
    return make_inputs


def run(model: Any, *inputs: Any) -> Any:
    with torch.no_grad():
        return model(*inputs)
