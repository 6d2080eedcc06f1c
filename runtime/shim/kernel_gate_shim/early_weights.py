"""Varies weights as their modules are made, for a candidate that prepares them in `__init__`."""

from __future__ import annotations

import collections
import contextlib
import sys
import zlib
from collections.abc import Iterator
from types import FrameType
from typing import Any

import torch


def _is_torchs(module: Any) -> bool:
    return str(type(module).__module__).startswith("torch.")


class _Varier:
    """Random weights already differ from run to run, so only those of one value, such as ones, need it."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._counts: collections.Counter[tuple[float, int]] = collections.Counter()

    def vary(self, weight: Any) -> None:
        if weight is None or weight.is_meta or not weight.is_floating_point() or weight.numel() == 0:
            return
        value = weight.detach().flatten()[0].item()
        if not bool((weight == value).all()):
            return
        # Another version of the model may name and shape them otherwise, but makes them in the same order.
        kind = value, weight.numel()
        self._counts[kind] += 1
        generator = torch.Generator().manual_seed(
            zlib.crc32(repr((self._seed, kind, self._counts[kind])).encode())
        )
        shares = torch.rand(weight.numel(), generator=generator, device="cpu").view(weight.shape)
        weight.data.copy_(value * (1 - shares / 2) if value else shares - 0.5)

    def on_parameter(self, module: Any, _name: str, parameter: Any) -> None:
        if not _is_torchs(module):
            self.vary(parameter)

    def on_event(self, frame: FrameType, event: str, _argument: Any) -> None:
        """PyTorch's own layers fill their weights after they have registered them."""
        if event != "return" or frame.f_code.co_name != "__init__":
            return
        module, caller = frame.f_locals.get("self"), frame.f_back
        is_inner = (
            caller is not None
            and caller.f_code.co_name == "__init__"
            and caller.f_locals.get("self") is module
        )
        if isinstance(module, torch.nn.Module) and _is_torchs(module) and not is_inner:
            for weight in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
                self.vary(weight)


@contextlib.contextmanager
def varied(seed: int) -> Iterator[None]:
    varier, earlier = _Varier(seed), sys.getprofile()
    with torch.nn.modules.module.register_module_parameter_registration_hook(varier.on_parameter):
        sys.setprofile(varier.on_event)
        try:
            yield
        finally:
            sys.setprofile(earlier)
