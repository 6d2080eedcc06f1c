"""A forked worker. Each public method of Session answers the request of its name: see docs/protocol.md.

Those that time and trace calls are here, and the others are in its base classes.
"""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from . import (
    artefacts,
    autotuning,
    collector,
    cuda_driver,
    errors,
    forking,
    host_memory,
    native,
    peaks,
)
from .calling import CallingSession
from .channel import Channel
from .imports import OwnCodeFinder
from .loading import Reply
from .native_library import NativeCall, NativeLibrary
from .op_tracers import OpTracer
from .runtimes import Runtime

_LINES_ONLY, _REFERENCE = 1, 2  # See CallKind in runtime/timer/trace_format.hpp.


class Session(CallingSession):
    def __init__(self, runtime: Runtime, finder: OwnCodeFinder, channel: Channel) -> None:
        super().__init__(runtime, finder, channel)
        self._bound_run: Any = None
        self._bound_prepare: Any = None
        self._tracer = OpTracer()

    def held_memory(self) -> Reply:
        device = self._runtime.device_bytes() if self._device == "cuda" else None
        return {"host": host_memory.resident_bytes(), "device": device}

    def footprint(self) -> Reply:
        share = cuda_driver.used_share_of_memory() if self._device == "cuda" else 0
        return {
            "device_share": share,
            "tunes": autotuning.has_tuned(),
            "one_stream": native.has_used_one_stream(),
        }

    def forget_tuning(self) -> Reply:
        autotuning.forget()
        return {}

    def prepare_timing(self, reset: list[str], call_by_call: bool, drives: bool) -> Reply:
        """`reset` names the inputs and gradients that go back to their present state before every call."""
        program = self._program
        saved = program.save_containers(set(reset)).values()
        self._rewinders = [*(each.restore for each in saved), *program.restorers(set(reset))]
        steps = [*self._rewinders, program.prepare_call]

        def prepare() -> None:
            for step in steps:
                step()

        if isinstance(self._run, NativeCall):
            self._run.library.use_inputs(self._run.inputs)
            self._bound_run = native.bind_library(self._run.library.functions)
        else:
            self._bound_run = native.bind(self._driven(drives), program.inputs)
        self._bound_prepare = native.bind(prepare, ()) if call_by_call else None
        collector.collect()
        collector.charge_full_collections()
        self._level_heap()
        return {}

    def slow_down(self, share: float) -> Reply:
        native.slow_down(share)
        return {}

    def time_block(self, calls: int, clock: int, cold_l2: bool) -> Reply:
        try:
            return native.time_block(
                self._bound_run, self._bound_prepare, calls, clock, self._threads, cold_l2
            )
        except RuntimeError as error:
            if isinstance(self._run, NativeCall) and str(error) == "the workload failed":
                self._run.library.ask("kg_last_error")
            raise

    def move_heap(self) -> Reply:
        return {"moved": self._is_quiet and native.move_heap()}

    def map_constants(self) -> Reply:
        if self._device == "cpu":
            native.map_constants()
        return {}

    def open_cupti(self) -> Reply:
        native.open_cupti()
        return {}

    def await_idle_gpu(self) -> Reply:
        native.await_idle_gpu()
        return {}

    def gpu_state(self) -> Reply:
        return native.read_gpu_state()

    def start_trace(self, paths: list[str]) -> Reply:
        """After `prepare_timing`."""
        native.choose_traced_paths(paths)
        self._tracer = self._runtime.start_tracer(self._program)
        if self._device == "cuda":
            native.start_device_trace()
        is_python = not isinstance(self._program.run, NativeLibrary)
        return {
            "hides_lines": self._runtime.hides_lines and is_python,
            "can_omit_ops": self._tracer.can_omit_ops,
        }

    def trace_block(self, calls: int, clock: int, cold_l2: bool, warm_calls: int, kind: int) -> Reply:
        other = self._program.run if kind == _REFERENCE else self._tracer.run
        run = self._bound_run if other is None else native.bind(other, self._program.inputs)
        with self._tracer.tracing(records_ops=kind != _LINES_ONLY):
            seconds = native.trace_block(
                run, self._bound_prepare, calls, clock, self._threads, cold_l2, warm_calls, kind
            )
        return {"seconds": seconds}

    def stop_trace(self, descriptor: int) -> Reply:
        native.write_trace(descriptor)
        return self._tracer.stop(artefacts.for_this_run(f"trace of {os.getpid()}"))

    def measure_peaks(self, dtypes: list[str]) -> Reply:
        return peaks.measure(self._device, dtypes)

    def read_counters(self, kernels: int, cold_l2: bool) -> Reply:
        return {"kernels": native.read_counters(self._bound_run, self._bound_prepare, cold_l2, kernels)}

    def _drop_row(self) -> None:
        super()._drop_row()
        self._bound_run = self._bound_prepare = None


def answer(channel: Channel, session: Session, request: Reply, descriptors: list[int]) -> None:
    request.update(zip(("descriptor", "source"), descriptors))
    try:
        reply = getattr(session, request.pop("do"))(**request)
    except BaseException as error:  # sys.exit() in a workload is its failure too.
        reply = errors.describe(error)
        with contextlib.suppress(Exception):
            sys.stdout.flush()
    if os.getpid() != forking.worker_id:
        os._exit(0)  # A child that the workload forked has come back through the shim.
    channel.send(reply)
