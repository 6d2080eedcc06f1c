"""A worker's requests that make a row's inputs, call it untimed, and show its values."""

from __future__ import annotations

import contextlib
import tempfile
import time
from typing import Any, Callable

from . import (
    arrays,
    artefacts,
    autotuning,
    collector,
    containers,
    driving,
    global_tensors,
    native,
    transfer,
)
from .abridging import Abridger
from .autocast import watch_autocast
from .channel import Channel
from .imports import OwnCodeFinder
from .leaves import Leaf, arrays_in, find_unreadable, flatten_result
from .loading import LoadingSession, Reply
from .program import Program
from .runtimes import Runtime
from .workload import Workload, with_inputs_of


class CallingSession(LoadingSession):
    _program: Program
    _run: Callable[..., Any]
    _rehearses = True
    _reads_globals = True
    _abridger: Abridger | None = None

    def __init__(self, runtime: Runtime, finder: OwnCodeFinder, channel: Channel) -> None:
        super().__init__(runtime, finder, channel)
        self._unchecked_row: tuple[Any, ...] | None = None
        """What a scout's row was made from, until its reach has been asked for."""
        self._autocast: set[str] = set()
        self._result: Any = None
        self._is_eager_reference = False
        self._rehearsal_seconds = 0.0
        self._saved: dict[str, containers.SavedInput] = {}
        self._rewinders: list[Callable[[], None]] = []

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
        # What compiles has been rehearsed. A graph's capture is the last time that its Python runs.
        with (
            self._memory.leaving_out(),
            contextlib.nullcontext() if self._runtime.compiles else self._traced(),
        ):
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
        host = None if host is None else host + self._bytes_of_weights
        return {"host": host, "device": self._runtime.take_device_peak() if self._device == "cuda" else None}

    def list_kernels(self, drives: bool) -> Reply:
        """Of one more call, after `call`, in a worker that watches them."""
        if not self._watches_kernels:
            return {"kernels": []}
        self._program.prepare_call()
        return {"kernels": native.list_kernels(native.bind(self._driven(drives), self._program.inputs))}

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
        return {"values": transfer.write_leaves(leaves, descriptor, known, self._abridger)}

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

    def _traced(self) -> contextlib.AbstractContextManager[None]:
        return self._scout.running_row() if self._scout and self._unchecked_row else contextlib.nullcontext()

    def _run_traced(self, step: Callable[[], Any]) -> None:
        with self._traced():
            step()

    def _program_of(self, functions: Workload, inputs: tuple[Any, ...], dtype: str, row: str) -> Program:
        folder = artefacts.for_this_run(f"{row} {self._path}")
        return Program(
            *functions[1:], inputs, dtype, self._device, self._threads, folder, self._finder.snapshot
        )

    def _drop_row(self) -> None:
        for name in ("_program", "_run"):
            vars(self).pop(name, None)
        self._result = None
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
