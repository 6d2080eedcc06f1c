"""Lets a process ask PyTorch whether there is a GPU, and still be fit to fork afterwards."""

from __future__ import annotations

import os
from typing import Any

_UNKNOWN = 255


def count_in_a_child(cuda: Any) -> None:
    """`cuda` is `torch.cuda`. Even its way through NVML leaves a thread and pipes of the driver's behind."""
    usual = getattr(cuda, "_device_count_nvml", None)
    if usual is None or not os.path.exists("/dev/nvidiactl"):
        return
    child = os.fork()
    if child == 0:
        try:
            os._exit(usual())
        finally:
            os._exit(_UNKNOWN)
    count = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if 0 <= count < _UNKNOWN:
        cuda._device_count_nvml = lambda: (
            count if os.environ.get("CUDA_VISIBLE_DEVICES") == visible else usual()
        )
