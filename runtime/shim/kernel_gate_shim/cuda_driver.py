"""The GPU, for runtimes that have no framework to reach it through."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any

from .errors import WorkloadError

_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)
_PERSISTING_L2_LIMIT = 6


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise WorkloadError("NVIDIA's driver is not installed") from None


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_driver(), name)(*arguments):
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(text))
        raise WorkloadError(f"CUDA error in {name}: {(text.value or b'unknown error').decode()}")


@functools.cache
def use_gpu() -> str:
    """Makes the first GPU's primary context current, which is the one that libraries use. Gives its name."""
    context = ctypes.c_void_p()
    name = ctypes.create_string_buffer(256)
    _call("cuInit", 0)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    _call("cuCtxSetCurrent", context)
    _call("cuDeviceGetName", name, len(name), 0)
    return name.value.decode()


def is_initialised() -> bool:
    """By anyone in this process. Asking changes nothing."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())) == 0)


def synchronise() -> None:
    _call("cuCtxSynchronize")


def total_memory() -> int:
    total = ctypes.c_size_t()
    _call("cuDeviceTotalMem_v2", ctypes.byref(total), 0)
    return total.value


def identity() -> str:
    uuid = ctypes.create_string_buffer(16)
    _call("cuDeviceGetUuid", uuid, 0)
    return uuid.raw.hex()


def used_share_of_memory() -> float:
    """By all processes."""
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    _call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return 1 - free.value / total.value


def persisting_l2_limit() -> int:
    """In bytes; 0 on a GPU that cannot keep lines in its L2."""
    limit = ctypes.c_size_t()
    _driver().cuCtxGetLimit(ctypes.byref(limit), _PERSISTING_L2_LIMIT)
    return limit.value


def reset_persisting_l2() -> None:
    _driver().cuCtxResetPersistingL2Cache()


def make_stream() -> int:
    """A blocking one: it and the legacy default stream wait for each other."""
    stream = ctypes.c_uint64()
    _call("cuStreamCreate", ctypes.byref(stream), 0)
    return stream.value


def architecture() -> str:
    """ "90" for an H100."""
    digits = ctypes.c_int(), ctypes.c_int()
    for digit, attribute in zip(digits, _COMPUTE_CAPABILITY_ATTRIBUTES):
        _call("cuDeviceGetAttribute", ctypes.byref(digit), attribute, 0)
    return "".join(str(digit.value) for digit in digits)


def copy(target: int, source: int, size: int) -> None:
    """Between any two addresses, on the host or the GPU."""
    _call("cuMemcpy", ctypes.c_uint64(target), ctypes.c_uint64(source), ctypes.c_size_t(size))


class Memory:
    """Bytes on the GPU, for as long as this lives."""

    def __init__(self, size: int) -> None:
        self._address = ctypes.c_uint64()
        _call("cuMemAlloc_v2", ctypes.byref(self._address), ctypes.c_size_t(max(size, 1)))
        self.address = self._address.value

    def __del__(self) -> None:
        _driver().cuMemFree_v2(self._address)
