"""Whether a fork of this process would be as good as a process that had come all the way itself."""

from __future__ import annotations

import contextlib
import ctypes
import os
import pickle
import random
import signal
import stat
import sys
from pathlib import Path
from typing import Any

from . import cuda_driver
from .artefacts import short_hash
from .forking import open_descriptors

# It only returns memory, and jemalloc knows about forks. pyarrow starts it, and so does pandas.
_HARMLESS_THREAD = "jemalloc_bg_thd\n"
_TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)


class ForkSafety:
    """What the process holds when this is made is the gate's own, and does not count."""

    def __init__(self) -> None:
        self._threads = count_threads()  # The pools of PyTorch and OpenBLAS start anew after a fork.
        self._files = _shareable_files()
        self._shared_mappings = _count_shared_mappings()

    def find_obstacle(self) -> str | None:
        """What the process has done that is still in the way."""
        obstacles = {
            "uses CUDA": cuda_driver.is_initialised(),
            "starts a thread": count_threads() > self._threads,
            "starts a process": has_children(),
            "keeps a file open": bool(_shareable_files() - self._files),
            "shares memory": _count_shared_mappings() > self._shared_mappings,
            "sets an alarm": any(signal.getitimer(timer)[0] for timer in _TIMERS),
        }
        return next((name for name, is_there in obstacles.items() if is_there), None)


class GeneratorWatch:
    """Notices when a generator that the gate seeds anew for each pair is drawn from, or seeded."""

    def __init__(self) -> None:
        self._states = _generator_states()

    def have_moved(self) -> bool:
        """Since the last time."""
        before, self._states = self._states, _generator_states()
        return any(self._states.get(name) != state for name, state in before.items())

    def digest(self) -> str:
        """Of their states, as of the last time."""
        return short_hash([repr(self._states).encode()])


def count_threads() -> int:
    count = 0
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):  # It has just ended.
            count += Path(f"/proc/self/task/{thread}/comm").read_text(errors="replace") != _HARMLESS_THREAD
    return count


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _count_shared_mappings() -> int:
    return Path("/proc/self/maps").read_bytes().count(b" rw-s ")


def _shareable_files() -> set[tuple[int, int]]:
    """Forks would share the position in these, or take each other's messages."""
    kinds = (stat.S_IFREG, stat.S_IFIFO, stat.S_IFSOCK)
    files = open_descriptors().values()
    return {(file.st_dev, file.st_ino) for file in files if stat.S_IFMT(file.st_mode) in kinds}


def _generator_states() -> dict[str, Any]:
    states: dict[str, Any] = {"random": random.getstate()}
    if numpy := _imported("numpy.random"):
        state = numpy.get_state(legacy=False)
        states["numpy"] = pickle.dumps(state)
    if torch := _imported("torch"):
        state = torch.default_generator.get_state()
        states["torch"] = ctypes.string_at(state.data_ptr(), len(state))
    return states


def _imported(name: str) -> Any:
    module = sys.modules.get(name)
    return None if module is None or getattr(module.__spec__, "_initializing", False) else module
