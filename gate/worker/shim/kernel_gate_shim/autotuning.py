"""What Triton's autotuner chose."""

from __future__ import annotations

import gc
import sys
from typing import Any


def _tuners() -> list[Any]:
    module = sys.modules.get("triton.runtime.autotuner")
    return [each for each in gc.get_objects() if type(each) is module.Autotuner] if module else []


def take_choices() -> dict[str, str]:
    """By kernel, for those that ran since the last time."""
    choices = {}
    for tuner in _tuners():
        if (config := vars(tuner).pop("best_config", None)) is not None:
            settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
            choices[tuner.base_fn.__name__] = ", ".join(f"{name}={value}" for name, value in settings.items())
    return choices


def forget() -> None:
    """Makes the kernels tune again at their next call."""
    for tuner in _tuners():
        tuner.cache.clear()
        tuner.cache_results = False
