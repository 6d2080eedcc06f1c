"""What Triton's autotuner chose."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from typing import Any

from .introspection import variables_by_module


def _tuners() -> list[Any]:
    module = sys.modules.get("triton.runtime.autotuner")
    if module is None:
        return []
    # `isinstance` would ask each object for its class, which wakes lazy proxies.
    found = (each for each in _objects() if issubclass(type(each), module.Autotuner))
    return list({id(each): each for each in found}.values())


def _objects() -> Iterator[Any]:
    yield from gc.get_objects()
    # That leaves out what a server froze, such as the kernels of a preloaded library.
    if gc.get_freeze_count():
        yield from _kernels_of_modules()


def _kernels_of_modules() -> Iterator[Any]:
    kernel = sys.modules["triton.runtime.jit"].KernelInterface
    for names in variables_by_module().values():
        for value in list(names.values()):
            while issubclass(type(value), kernel):  # `heuristics` may wrap a tuner.
                yield value
                value = getattr(value, "fn", None)


def take_choices() -> dict[str, str]:
    """By kernel, for those that ran since the last time."""
    choices = {}
    for tuner in _tuners():
        if (config := vars(tuner).pop("best_config", None)) is not None:
            settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
            choices[tuner.base_fn.__name__] = ", ".join(f"{name}={value}" for name, value in settings.items())
    return choices


def has_tuned() -> bool:
    """Whether this process timed candidates, rather than read an earlier choice. cuDNN keeps none."""
    cudnn = sys.modules.get("torch.backends.cudnn")
    return bool(cudnn and cudnn.benchmark) or any("bench_time" in vars(tuner) for tuner in _tuners())


def forget() -> None:
    """Makes the kernels tune again at their next call."""
    for tuner in _tuners():
        tuner.cache.clear()
        tuner.cache_results = False
