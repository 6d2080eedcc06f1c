"""The host memory that one row holds. Watching it changes the allocator's habits, so timed workers do not."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from typing import Any, Callable

from . import import_hooks

_TRIM_THRESHOLD_OPTION = -1
_MMAP_THRESHOLD_OPTION = -3
_LARGEST_MMAP_THRESHOLD = 32 << 20
_SMALLEST_MAPPED_BYTES = 1 << 16

_libc = ctypes.CDLL(None)


def _read_status(field: str) -> int:
    with open("/proc/self/status", "rb") as status:
        found = re.search(field.encode() + rb":\s*(\d+)", status.read())
    return 1024 * int(found[1]) if found else 0


def fix_allocator_thresholds() -> None:
    """glibc raises them by itself, up to these values, so they would depend on a process's history."""
    if "KERNEL_GATE_OWN_TUNABLES" not in os.environ:
        _libc.mallopt(_MMAP_THRESHOLD_OPTION, _LARGEST_MMAP_THRESHOLD)
        _libc.mallopt(_TRIM_THRESHOLD_OPTION, 2 * _LARGEST_MMAP_THRESHOLD)


def resident_bytes() -> int:
    return _read_status("RssAnon")


def _bytes_in_use() -> int:
    _libc.malloc_trim(0)
    return resident_bytes()


class HostMemory:
    """This one counts nothing."""

    def start_row(self) -> None:
        pass

    @contextlib.contextmanager
    def leaving_out(self) -> Iterator[None]:
        """Surrounds work whose leftovers are not the workload's, such as compiling."""
        yield

    def peak_of(self, call: Callable[[], Any]) -> int | None:
        call()
        return None


class WatchedHostMemory(HostMemory):
    def __init__(self) -> None:
        # Large blocks then go back as soon as they are freed, so resident memory is memory in use.
        _libc.mallopt(_MMAP_THRESHOLD_OPTION, _SMALLEST_MAPPED_BYTES)
        self._start = 0
        self._is_leaving_out = False
        # A library may import on first use: PyTorch's optimisers bring in 80 MiB.
        self._hook = contextlib.ExitStack()
        self._hook.enter_context(import_hooks.around_imports(lambda _: self.leaving_out()))

    def start_row(self) -> None:
        self._start = _bytes_in_use()

    @contextlib.contextmanager
    def leaving_out(self) -> Iterator[None]:
        if self._is_leaving_out or not self._start:
            yield
            return
        before, self._is_leaving_out = _bytes_in_use(), True
        try:
            yield
        finally:
            self._start += _bytes_in_use() - before
            self._is_leaving_out = False

    def peak_of(self, call: Callable[[], Any]) -> int | None:
        """Not for a first call, which also maps its libraries' code."""
        held = _bytes_in_use() - self._start
        try:
            with open("/proc/self/clear_refs", "w") as marks:
                marks.write("5")  # Resets the high-water mark.
        except OSError:
            return super().peak_of(call)
        before = _read_status("VmRSS")
        call()
        return max(0, held) + max(0, _read_status("VmHWM") - before)
