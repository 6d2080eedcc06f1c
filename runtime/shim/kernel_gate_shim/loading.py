"""A worker's requests that import a workload's file, as a scout, a primed server or a plain process."""

from __future__ import annotations

import os
import random
import sys
import tempfile
import time
from typing import Any

from . import (
    collector,
    cuda_driver,
    global_tensors,
    host_memory,
    native,
    process_settings,
    triton_start,
)
from .channel import Channel
from .imports import OwnCodeFinder
from .priming import Landmarks, Primer
from .runtimes import Runtime
from .scouting.change_watch import ChangeWatch
from .scouting.outline import outline
from .scouting.scout import Scout
from .scouting.tracer import OwnFiles
from .workload import Workload

_CACHE_VARIABLES = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Reply = dict[str, Any]


class LoadingSession:
    _workload: Workload
    _can_pause = True

    def __init__(self, runtime: Runtime, finder: OwnCodeFinder, channel: Channel) -> None:
        self._runtime = runtime
        self._finder = finder
        self._channel = channel
        self._own_files = OwnFiles(finder.is_own)
        self._change: ChangeWatch | None = None
        self._scout: Scout | None = None
        self._landmarks = Landmarks()
        self._has_flat_results = False
        self._compile_seconds = 0.0
        self._threads = 1
        self._device = "cpu"
        self._seed = 0
        self._is_quiet = True
        self._watches_kernels = False
        self._bytes_of_weights = 0
        """What the import made, in a worker that watches memory."""
        self._memory = host_memory.HostMemory()

    def find_gpu(self) -> Reply:
        name = self._runtime.find_gpu()
        return {
            "name": name,
            "identity": cuda_driver.identity(),
            "memory": cuda_driver.total_memory(),
            "capability": int(cuda_driver.architecture()) / 10,
        }

    def outline(self, files: list[str]) -> Reply:
        return {"outlines": [outline(file) for file in files]}

    def watch_change(self, edits: dict[str, list[Reply]], files: list[str]) -> Reply:
        """Before a `load` that watches files."""
        self._change = ChangeWatch(edits, files, self._own_files)
        return {}

    def load(
        self,
        path: str,
        threads: int,
        settings: Reply,
        watch_files: bool,
        empty_caches: bool,
        all_cores: int,
        pause: Reply | None,
    ) -> Reply:
        """With `all_cores`, it has so many threads, and nothing is done to steady its memory."""
        self._is_quiet = not all_cores
        threads = threads if self._runtime.fixes_threads else max(threads, all_cores)
        self._threads, self._path = threads, path
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        if empty_caches:
            os.environ.update({name: tempfile.mkdtemp() for name in _CACHE_VARIABLES})
        if self._is_quiet:
            host_memory.fix_allocator_thresholds()
        self._take_own_settings(**settings)
        self._runtime.require(self._device)
        if watch_files:
            self._finder.watch_files()
        can_pause = self._can_pause and path.endswith(".py")
        # CUDA does not survive a fork, so it then starts with the first row.
        self._runtime.configure(threads, "cpu" if can_pause else self._device)
        self._seed_generators(self._seed)
        if pause is not None:
            self._landmarks = Primer(pause, self._channel, self._resume)
        elif watch_files and can_pause:
            self._landmarks = self._scout = Scout(self._own_files, self._change)
        start = time.monotonic()
        self._workload = self._open(path)
        if not path.endswith(".py"):
            self._compile_seconds = time.monotonic() - start
        if self._scout is not None and self._device == "cuda" and "triton" in sys.modules:
            triton_start.preload()  # Now, since the sides make their first calls one after the other.
        self._watch_kernels()  # Not sooner, or a scout would find CUDA started.
        if isinstance(self._memory, host_memory.WatchedHostMemory):
            self._bytes_of_weights = global_tensors.bytes_on_host(self._finder.snapshot)
        self._restore_settings = process_settings.restorer()
        return {"compiles": self._runtime.compiles}

    def find_pause(self) -> Reply:
        return self._scout.pauses.describe() if self._scout else {"landmark": None}

    def origins(self) -> Reply:
        return self._finder.origins()

    def _open(self, path: str) -> Workload:
        self._landmarks.pass_by("the start")
        workload = self._runtime.open(path, self._finder)
        self._landmarks.pass_by("the end")
        if self._scout is not None:
            self._scout.end_set_up(is_harness=lambda file: file == os.path.join(self._finder.snapshot, path))
            collector.freeze()  # Or each row would pay for walking all that was imported.
        return workload

    def _take_own_settings(
        self,
        device: str,
        seed: int,
        flat_results: bool,
        watch_memory: bool,
        watch_kernels: bool,
        one_stream: bool,
    ) -> None:
        """Those of `load` in which the forks of one primed server may differ."""
        self._device, self._seed, self._has_flat_results = device, seed, flat_results
        self._watches_kernels = watch_kernels
        if one_stream:  # The driver's seven other queues take most of the time that a context takes to make.
            os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")
        if watch_memory:
            self._memory = host_memory.WatchedHostMemory()

    def _resume(self) -> None:
        """In a fork of a primed server, which has drawn nothing yet. The reply is that of `load`."""
        self._take_own_settings(**self._channel.receive()[0]["settings"])
        self._watch_kernels()
        self._seed_generators(self._seed)

    def _watch_kernels(self) -> None:
        try:
            if self._watches_kernels:
                native.watch_kernels()
        except RuntimeError:  # The gate warns of a missing CUPTI when it chooses its timer.
            self._watches_kernels = False

    def _start_step(self, step: int) -> None:
        """Each step gets the same random numbers on both sides, however many the one before it drew."""
        # A workload cannot take more threads than its row has. Giving some up is a cost like any other.
        torch = sys.modules.get("torch")
        self._runtime.configure(
            min(self._threads, torch.get_num_threads()) if torch else self._threads, self._device
        )
        self._seed_generators(self._seed + step)

    def _seed_generators(self, seed: int) -> None:
        seed %= 2**32
        random.seed(seed)
        self._runtime.seed(seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed)
