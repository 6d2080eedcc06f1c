"""A forked worker. Each public method of Session answers the request of its name: see docs/protocol.md."""

from __future__ import annotations

import contextlib
import os
import random
import sys
import tempfile
import time
from typing import Any, Callable

from . import (
    arrays,
    artefacts,
    autotuning,
    collector,
    containers,
    cuda_driver,
    driving,
    errors,
    forking,
    global_tensors,
    host_memory,
    native,
    peaks,
    process_settings,
    transfer,
)
from .autocast import watch_autocast
from .channel import Channel
from .imports import OwnCodeFinder
from .leaves import Leaf, arrays_in, find_unreadable, flatten_result
from .native_library import NativeCall, NativeLibrary
from .op_tracers import OpTracer
from .priming import Landmarks, Primer
from .program import Program
from .runtimes import Runtime
from .scouting.change_watch import ChangeWatch
from .scouting.outline import outline
from .scouting.scout import Scout
from .scouting.tracer import OwnFiles
from .workload import Workload, with_inputs_of

_CACHE_VARIABLES = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Reply = dict[str, Any]


class Session:
    _workload: Workload
    _program: Program
    _run: Callable[..., Any]
    _rehearses = True
    _reads_globals = True
    _can_pause = True

    def __init__(self, runtime: Runtime, finder: OwnCodeFinder, channel: Channel) -> None:
        self._runtime = runtime
        self._finder = finder
        self._channel = channel
        self._own_files = OwnFiles(finder.is_own)
        self._change: ChangeWatch | None = None
        self._scout: Scout | None = None
        self._landmarks = Landmarks()
        self._unchecked_row: tuple[Any, ...] | None = None
        """What a scout's row was made from, until its reach has been asked for."""
        self._has_flat_results = False
        self._compile_seconds = 0.0
        self._threads = 1
        self._device = "cpu"
        self._seed = 0
        self._autocast: set[str] = set()
        self._result: Any = None
        self._bound_run: Any = None
        self._bound_prepare: Any = None
        self._is_quiet = True
        self._is_eager_reference = False
        self._rehearsal_seconds = 0.0
        self._saved: dict[str, containers.SavedInput] = {}
        self._rewinders: list[Callable[[], None]] = []
        self._memory = host_memory.HostMemory()
        self._tracer = OpTracer()

    def find_gpu(self) -> Reply:
        return {"name": self._runtime.find_gpu()}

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
        self._restore_settings = process_settings.restorer()
        return {"compiles": self._runtime.compiles}

    def find_pause(self) -> Reply:
        return self._scout.pauses.describe() if self._scout else {"landmark": None}

    def find_reach(self) -> Reply:
        """After a row's first call."""
        row, self._unchecked_row = self._unchecked_row, None

        def call() -> None:
            self._program.prepare_call()
            driving.finished(self._run(*self._program.inputs))
            self._runtime.finish(self._device)

        return {"reached": self._scout and self._scout.end_row([row, self._program.inputs], call)[1]}

    def make_inputs(
        self,
        key: str,
        batch_size: int,
        dtype: str,
        arguments: dict[str, Any],
        inputs_from: str,
        other_draw: bool,
        rehearses: bool,
    ) -> Reply:
        """`inputs_from` is empty, or another version of the workload's file."""
        self.release()
        self._restore_settings()
        workload = self._workload
        if inputs_from:
            self._start_step(0)
            workload = with_inputs_of(*map(self._finder.load_workload, (inputs_from, self._path)))
        self._start_step(3 if other_draw else 1)
        self._level_heap()
        self._memory.start_row()
        self._unchecked_row = (workload, arguments, dtype, self._device) if self._scout else None
        with self._traced():
            functions, inputs = workload.with_inputs(
                batch_size, {"dtype": dtype, "device": self._device}, arguments
            )
        self._program = self._program_of(functions, inputs, dtype, f"{key} {inputs_from}")
        start = time.monotonic()
        if self._runtime.compiles and self._rehearses and rehearses:
            # A fault of the workload's own gets a plain traceback this way, and a hang the shorter limit.
            with self._memory.leaving_out(), self._program.rehearsal(), watch_autocast() as self._autocast:
                self._run_traced(lambda: driving.finished(functions.run(*inputs)))
        self._rehearsal_seconds = time.monotonic() - start
        return {"has_before_call": functions.before_call is not None}

    def adapt(self, eagerly: bool) -> Reply:
        """`eagerly` leaves out compiling, capturing and autocast, for a reference in a wider dtype."""
        start = time.monotonic()
        self._is_eager_reference = eagerly
        with self._memory.leaving_out():
            self._run = self._program.run if self._skips_runtime() else self._runtime.adapt(self._program)
        seconds = time.monotonic() - start
        self._compile_seconds += seconds
        self._start_step(2)
        return {"seconds": seconds + self._rehearsal_seconds}

    def widen_inputs(self, dtype: str) -> Reply:
        self._program.widen(dtype)
        return {}

    def release(self) -> Reply:
        self._drop_row()
        collector.collect()
        native.release_heap_padding()
        return {}

    def before_call(self) -> Reply:
        self._run_traced(self._program.prepare_call)
        return {}

    def mark_inputs(self) -> Reply:
        """Remembers the gradients, lists and objects for `rewind`. The gate has a copy of the arrays."""
        with self._memory.leaving_out():
            self._saved = self._program.save_containers()
            self._rewinders = self._program.gradient_restorers()
        return {"unreadable": find_unreadable("inputs", self._program.inputs)}

    def describe_use(self) -> Reply:
        """What the calls since `mark_inputs` did to inputs that are not arrays."""
        changed = {path: saved for path, saved in self._saved.items() if saved.has_changed()}
        self._rewinders += [saved.restore for saved in changed.values()]
        inputs = enumerate(self._program.inputs)
        used_up = [f"inputs[{index}]" for index, value in inputs if containers.is_used_up(value)]
        return {"changed": list(changed), "used_up": used_up}

    def rewind(self) -> Reply:
        """Back to `mark_inputs` or `prepare_timing`, and to the random numbers of the first call."""
        for step in self._rewinders:
            step()
        self._start_step(2)
        return {}

    def call(self) -> Reply:
        # What CUDA loads for a first call says nothing about the workload.
        loading = self._memory.leaving_out() if self._device == "cuda" else contextlib.nullcontext()
        is_compiled = self._runtime.compiles and not self._is_eager_reference
        watching = (
            contextlib.nullcontext(self._autocast)
            if is_compiled
            else watch_autocast(self._is_eager_reference)
        )
        with loading, watching as dtypes, self._traced():
            result = self._run(*self._program.inputs)
            is_put_off = driving.is_put_off(result)
            result = driving.finished(result) if is_put_off else result
        self._runtime.finish(self._device)
        self._result = result if self._skips_runtime() else self._runtime.fetch(result)
        if self._has_flat_results or (self._skips_runtime() and self._runtime.copies_weights):
            self._result = arrays_in(self._result)
        compile_seconds, self._compile_seconds = self._compile_seconds, 0.0
        return {
            "autocast": sorted(dtypes),
            "is_put_off": is_put_off,
            "compile_seconds": compile_seconds if self._runtime.compiles else 0,
            "graph_breaks": self._runtime.graph_breaks(),
            "autotuning": autotuning.take_choices(),
        }

    def measure_memory(self, drives: bool) -> Reply:
        """Of one more call, after `call`. Its result is gone."""

        def call() -> None:
            self._driven(drives)(*self._program.inputs)
            self._runtime.finish(self._device)

        self._result = None
        self._program.prepare_call()
        collector.collect()
        if self._device == "cuda":
            self._runtime.take_device_peak()
        host = self._memory.peak_of(call)
        return {"host": host, "device": self._runtime.take_device_peak() if self._device == "cuda" else None}

    def held_memory(self) -> Reply:
        device = self._runtime.device_bytes() if self._device == "cuda" else None
        return {"host": host_memory.resident_bytes(), "device": device}

    def footprint(self) -> Reply:
        share = cuda_driver.used_share_of_memory() if self._device == "cuda" else 0
        return {"device_share": share, "tunes": autotuning.has_tuned()}

    def invoke(self, watches: bool) -> Reply:
        """For a runtime whose `run` starts an executable."""
        reply: Reply = self._run(*self._program.inputs, watches)
        return reply

    def read_inputs(self, state: list[str] | None, known: list[str] | None, descriptor: int) -> Reply:
        """Of the weights, only the paths in `state`, unless that is None."""
        wanted = set(state or ())
        leaves = [
            leaf
            for leaf in self._input_leaves()
            if state is None or not leaf.is_weight or leaf.path in wanted
        ]
        return {"values": transfer.write_leaves(leaves, descriptor, known)}

    def read_result(self, known: list[str] | None, descriptor: int) -> Reply:
        leaves, self._result = flatten_result(self._result), None
        return {"values": transfer.write_leaves(leaves, descriptor, known)}

    def write_inputs(self, values: list[dict[str, Any]], are_new: bool, descriptor: int) -> Reply:
        """If they `are_new`, a cache can tell."""
        leaves = self._program.leaves()
        transfer.read_into_leaves(leaves, values, descriptor)
        for leaf in leaves if are_new else ():
            if any(value["path"] == leaf.path for value in values):
                arrays.note_change(leaf.value)
        weights = {leaf.path for leaf in leaves if leaf.is_state}
        has_copies = self._runtime.copies_weights and "_run" in vars(self) and not self._is_eager_reference
        is_stale = has_copies and any(value["path"] in weights for value in values)
        if is_stale:
            self._program.folder = tempfile.mkdtemp()
        return {"adapt_again": is_stale}

    def origins(self) -> Reply:
        return self._finder.origins()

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

    def gpu_state(self) -> Reply:
        return native.read_gpu_state()

    def start_trace(self, paths: list[str]) -> Reply:
        """After `prepare_timing`."""
        native.choose_traced_paths(paths)
        self._tracer = self._runtime.start_tracer(self._program)
        if self._device == "cuda":
            native.start_device_trace()
        is_python = not isinstance(self._program.run, NativeLibrary)
        return {"hides_lines": self._runtime.hides_lines and is_python}

    def trace_block(
        self, calls: int, clock: int, cold_l2: bool, warm_calls: int, is_reference: bool
    ) -> Reply:
        other = self._program.run if is_reference else self._tracer.run
        run = self._bound_run if other is None else native.bind(other, self._program.inputs)
        self._tracer.record(True)
        seconds = native.trace_block(
            run, self._bound_prepare, calls, clock, self._threads, cold_l2, warm_calls, is_reference
        )
        self._tracer.record(False)
        return {"seconds": seconds}

    def stop_trace(self, descriptor: int) -> Reply:
        native.write_trace(descriptor)
        return self._tracer.stop(artefacts.for_this_run(f"trace of {os.getpid()}"))

    def measure_peaks(self, dtypes: list[str]) -> Reply:
        return peaks.measure(self._device, dtypes)

    def read_counters(self, kernels: int, cold_l2: bool) -> Reply:
        return {"kernels": native.read_counters(self._bound_run, self._bound_prepare, cold_l2, kernels)}

    def _open(self, path: str) -> Workload:
        self._landmarks.pass_by("the start")
        workload = self._runtime.open(path, self._finder)
        self._landmarks.pass_by("the end")
        if self._scout is not None:
            self._scout.end_set_up(is_harness=lambda file: file == os.path.join(self._finder.snapshot, path))
            collector.freeze()  # Or each row would pay for walking all that was imported.
        return workload

    def _traced(self) -> contextlib.AbstractContextManager[None]:
        return self._scout.running_row() if self._scout and self._unchecked_row else contextlib.nullcontext()

    def _run_traced(self, step: Callable[[], Any]) -> None:
        with self._traced():
            step()

    def _take_own_settings(self, device: str, seed: int, flat_results: bool, watch_memory: bool) -> None:
        """Those of `load` in which the forks of one primed server may differ."""
        self._device, self._seed, self._has_flat_results = device, seed, flat_results
        if watch_memory:
            self._memory = host_memory.WatchedHostMemory()

    def _resume(self) -> None:
        """In a fork of a primed server, which has drawn nothing yet. The reply is that of `load`."""
        self._take_own_settings(**self._channel.receive()[0]["settings"])
        self._seed_generators(self._seed)

    def _program_of(self, functions: Workload, inputs: tuple[Any, ...], dtype: str, row: str) -> Program:
        folder = artefacts.for_this_run(f"{row} {self._path}")
        return Program(
            *functions[1:], inputs, dtype, self._device, self._threads, folder, self._finder.snapshot
        )

    def _drop_row(self) -> None:
        for name in ("_program", "_run"):
            vars(self).pop(name, None)
        self._result, self._bound_run, self._bound_prepare = None, None, None
        self._autocast, self._saved, self._rewinders = set(), {}, []

    def _skips_runtime(self) -> bool:
        return self._is_eager_reference and (self._runtime.compiles or self._runtime.hides_lines)

    def _driven(self, drives: bool) -> Callable[..., Any]:
        run = self._run
        return (lambda *inputs: driving.finished(run(*inputs))) if drives else run

    def _level_heap(self) -> None:
        if self._is_quiet:
            native.level_heap()

    def _input_leaves(self) -> list[Leaf]:
        """With their gradients, and those of the globals."""
        leaves = self._program.leaves()
        others = self._program.learning_globals() if self._reads_globals else []
        gradients = [
            leaf._replace(path=leaf.path + ".grad", value=arrays.gradient_of(leaf.value))
            for leaf in leaves + others
        ]
        leaves += map(global_tensors.placeholder_for, others)
        return leaves + [gradient for gradient in gradients if gradient.value is not None]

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
