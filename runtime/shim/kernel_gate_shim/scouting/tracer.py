"""Records which of the repository's functions run."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, Callable, NamedTuple

from ..introspection import frames_from

# Functions in C whose results differ from process to process.
_CHANCE = {"getpid", "urandom", "getrandom", "random", "getrandbits", "seed"}
_CLOCKS = {
    f"{name}{unit}"
    for name in ("time", "monotonic", "perf_counter", "process_time", "thread_time")
    for unit in ("", "_ns")
}
# Tracing would make these slow, or skew a tuner's choice. Each is a module, a class in it, and a function.
_UNTRACED = (
    ("torch._dynamo.convert_frame", "", "_compile"),
    ("triton.runtime.autotuner", "Autotuner", "_bench"),
    ("triton.runtime.jit", "JITFunction", "run"),
)


class Code(NamedTuple):
    code: CodeType
    variables: dict[str, Any]
    """Its globals."""


class OwnFiles(dict[str, str]):
    """From the name of a code's file to its real path, which is empty if it is not the repository's."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._is_own = is_own

    def __missing__(self, name: str) -> str:
        path = "" if name.startswith("<") else os.path.realpath(name)
        self[name] = path if path and (self._is_own(path) or self._is_own(name)) else ""
        return self[name]


class Tracer:
    def __init__(self, own_files: OwnFiles) -> None:
        self._own_files = own_files
        self.ran: dict[int, Any] = {}
        """By their ids: a Code for each function, and the Triton kernels. It may be replaced at any time."""
        self.left_to_chance: dict[int, Code] = {}
        """What was running when the repository's code drew something that differs between processes."""
        self.started: dict[int, CodeType] = {}
        """As `ran`, for another reader."""
        self.clock_reads: collections.Counter[int] = collections.Counter()
        """By the id of the code."""
        self.operators: dict[str, list[Any]] = collections.defaultdict(list)
        """By name, what was registered with PyTorch's dispatcher, where no reference shows."""
        self.has_gaps = False
        self._is_on = self._is_suspended = False
        self._patched: set[str] = set()

    def switch(self, is_on: bool) -> None:
        is_ours = sys.getprofile() == (self._note if self._is_on else None)
        self.has_gaps |= not is_ours  # The workload has a profiler of its own.
        self._is_on = is_on
        if is_ours:
            sys.setprofile(self._note if is_on else None)

    @contextlib.contextmanager
    def switched(self, is_on: bool) -> Iterator[None]:
        was_on = self._is_on
        self.switch(is_on)
        try:
            yield
        finally:
            self.switch(was_on)

    def follow_others(self) -> None:
        """Threads that start from now on are traced for as long as they live. Forks cannot be."""
        threading.setprofile(self._note)
        os.register_at_fork(after_in_parent=functools.partial(setattr, self, "has_gaps", True))

    def hook_frameworks(self) -> None:
        """Those that have been imported so far."""
        library = getattr(sys.modules.get("torch.library"), "Library", None)
        if library is not None and "torch.library" not in self._patched:
            self._patched.add("torch.library")
            library.impl = self._noting_operators(library.impl)
        for module, kind, name in _UNTRACED:
            owner = sys.modules.get(module)
            owner = getattr(owner, kind, None) if kind else owner
            if module not in self._patched and hasattr(owner, name):
                self._patched.add(module)
                setattr(owner, name, self._untraced(getattr(owner, name), is_kernel=bool(kind)))

    def _noting_operators(self, register: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(register)
        def impl(library: Any, op_name: Any, fn: Any, *arguments: Any, **keywords: Any) -> Any:
            if self._is_on:  # Else another package is being imported.
                name = str(op_name).rpartition("::")[2].partition(".")[0]
                # PyTorch's own operators are also called under other names.
                self.operators[name if isinstance(op_name, str) and library.ns != "aten" else ""].append(fn)
            return register(library, op_name, fn, *arguments, **keywords)

        return impl

    def _untraced(self, function: Callable[..., Any], is_kernel: bool) -> Callable[..., Any]:
        @functools.wraps(function)
        def untraced(*arguments: Any, **keywords: Any) -> Any:
            if is_kernel and (self._is_on or self._is_suspended):
                self.ran[id(arguments[0])] = arguments[0]
            is_main = threading.current_thread() is threading.main_thread()
            with self._suspended() if is_main and self._is_on else contextlib.nullcontext():
                return function(*arguments, **keywords)

        return untraced

    @contextlib.contextmanager
    def _suspended(self) -> Iterator[None]:
        """Kernels still count meanwhile, unlike those of the gate's own calls between two rows."""
        was_suspended, self._is_suspended = self._is_suspended, True
        try:
            with self.switched(False):
                yield
        finally:
            self._is_suspended = was_suspended

    def _note(self, frame: FrameType, event: str, callee: Any) -> None:
        if event == "call":
            code = frame.f_code
            if self._own_files[code.co_filename]:
                self.ran[id(code)], self.started[id(code)] = Code(code, frame.f_globals), code
        elif event == "c_call" and callee.__name__ in _CHANCE:
            self._note_chance(frame, callee.__name__)
        elif event == "c_call" and callee.__name__ in _CLOCKS and self._own_files[frame.f_code.co_filename]:
            self.clock_reads[id(frame.f_code)] += 1

    def _note_chance(self, frame: FrameType, name: str) -> None:
        # Loggers ask for the process's id, and `random.seed(0)` leaves nothing to chance.
        if name == "getpid" and not self._own_files[frame.f_code.co_filename]:
            return
        if name == "seed" and frame.f_locals.get("a") is not None:
            return
        for caller in frames_from(frame):
            is_import = caller.f_code.co_filename.startswith("<frozen importlib")
            if is_import or str(caller.f_globals.get("__name__")).startswith("kernel_gate_shim"):
                return
            if self._own_files[caller.f_code.co_filename]:
                self.left_to_chance[id(caller.f_code)] = Code(caller.f_code, caller.f_globals)
