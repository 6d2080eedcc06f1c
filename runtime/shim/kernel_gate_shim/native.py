"""The binding to the timer library: see runtime/timer/timer.hpp."""

from __future__ import annotations

import ctypes
import glob
import os
import sys
from collections.abc import Iterable
from typing import Any, Callable


class _Callable(ctypes.Structure):
    _fields_ = (
        ("invoke", ctypes.c_void_p),
        ("release", ctypes.c_void_p),
        ("target", ctypes.py_object),
        ("arguments", ctypes.py_object),
        ("keywords", ctypes.c_void_p),
        ("is_brief", ctypes.c_int),
    )


class _Keeper(ctypes.Structure):
    _fields_ = (("call", _Callable), ("result", ctypes.c_void_p))


class Scramble(ctypes.Structure):
    _fields_ = (
        ("elements", ctypes.c_void_p),
        ("count", ctypes.c_size_t),
        ("masks", ctypes.c_void_p),
        ("turns", ctypes.c_size_t),
        ("period", ctypes.c_size_t),
        ("element_bits", ctypes.c_int),
        ("mantissa_bits", ctypes.c_int),
        ("turn", ctypes.c_int64),
        ("next", ctypes.c_void_p),
    )


class _Block(ctypes.Structure):
    _fields_ = (
        ("seconds", ctypes.c_double),
        ("longest_call", ctypes.c_double),
        ("elapsed", ctypes.c_double),
        ("wall_seconds", ctypes.c_double),
        ("waits_for_itself", ctypes.c_int),
    )


class _GpuState(ctypes.Structure):
    _fields_ = (
        ("sm_clock_mhz", ctypes.c_uint),
        ("memory_clock_mhz", ctypes.c_uint),
        ("throttle_reasons", ctypes.c_uint64),
    )


class _Counters(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_double) for name in ("dram_throughput", "sm_throughput", "occupancy"))


class _Kernel(ctypes.Structure):
    _fields_ = (
        ("symbol", ctypes.c_char_p),
        ("digest", ctypes.c_char_p),
        ("grid", ctypes.c_int * 3),
        ("block", ctypes.c_int * 3),
        ("shared_bytes", ctypes.c_int),
        ("registers", ctypes.c_int),
        ("local_bytes", ctypes.c_int),
        ("instructions", ctypes.c_int),
        ("float64_instructions", ctypes.c_int),
        ("tensor_instructions", ctypes.c_int),
        ("occupancy", ctypes.c_double),
    )


# A PyDLL keeps the GIL, and raises any exception that a timed call has left behind.
_library = ctypes.PyDLL(os.path.join(os.path.dirname(os.path.dirname(__file__)), "libtimer.so"))
for _name in (
    "time_block",
    "queue_calls",
    "await_idle_gpu",
    "open_cupti",
    "read_gpu_state",
    "start_device_trace",
    "trace_block",
    "write_trace",
    "read_counters",
    "watch_kernels",
    "list_kernels",
):
    getattr(_library, f"kg_{_name}").restype = ctypes.c_char_p


def library() -> ctypes.PyDLL:
    return _library


def _check(error: bytes | None) -> None:
    if error is not None:
        raise RuntimeError(error.decode(errors="replace"))


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return list(value) if isinstance(value, ctypes.Array) else value


def _as_dict(structure: ctypes.Structure) -> dict[str, Any]:
    return {field[0]: _plain(getattr(structure, field[0])) for field in structure._fields_}


def _addresses(*functions: Any) -> list[ctypes.c_void_p]:
    return [ctypes.cast(each, ctypes.c_void_p) for each in functions]


_CALL_OF_PYTHON = _addresses(ctypes.pythonapi.PyObject_Call, ctypes.pythonapi.Py_DecRef)


def bind(function: Callable[..., Any], arguments: tuple[Any, ...], is_brief: bool = False) -> Any:
    """A call that the library can make without running any Python but the function's own."""
    return ctypes.byref(_Callable(*_CALL_OF_PYTHON, function, arguments, None, is_brief))


def _bind_own(invoke: Any, target: ctypes.Structure) -> Any:
    """A brief call of the library's own. The caller keeps `target` alive."""
    own = _Callable(*_addresses(invoke, _library.kg_release_nothing), is_brief=True)
    ctypes.c_void_p.from_buffer(own, _Callable.target.offset).value = ctypes.addressof(target)
    return ctypes.byref(own)


class Keeper:
    """Its `bound` is as from `bind`, but holds the latest result."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._keeper = _Keeper(_Callable(*_CALL_OF_PYTHON, function, arguments))
        self._release = ctypes.pythonapi.Py_DecRef
        self.bound = _bind_own(_library.kg_invoke_keeper, self._keeper)

    def result(self) -> Any:
        return ctypes.cast(self._keeper.result, ctypes.py_object).value

    def drop(self) -> None:
        address, self._keeper.result = self._keeper.result, None
        self._release(ctypes.c_void_p(address))

    __del__ = drop


def scramble(elements: Scramble, turn: int) -> None:
    """They must have no masks yet."""
    elements.turn = -1
    _library.kg_scramble(ctypes.byref(elements), ctypes.c_int64(turn))


def bind_scrambles(scrambles: list[Scramble]) -> Any:
    for each, following in zip(scrambles, scrambles[1:]):
        each.next = ctypes.addressof(following)
    return _bind_own(_library.kg_invoke_scrambles, scrambles[0])


def bind_library(library: ctypes.CDLL) -> Any:
    """The same for a compiled workload, with no Python at all."""
    return ctypes.byref(_Callable(*_addresses(library.kg_invoke, library.kg_release), None, None, None))


def become_server() -> None:
    _library.kg_become_server()


def become_worker(layout_seed: int) -> None:
    _library.kg_become_worker(ctypes.c_uint32(layout_seed))


def level_heap() -> None:
    _library.kg_level_heap()


def move_heap() -> bool:
    return bool(_library.kg_move_heap())


def slow_down(share: float) -> None:
    _library.kg_slow_down(ctypes.c_double(share))


def map_constants() -> None:
    _library.kg_map_constants()


def release_heap_padding() -> None:
    _library.kg_release_heap_padding()


def digest(pieces: Iterable[memoryview]) -> str:
    """They must be writable. Python's own hashes are slower than copying."""
    text = ctypes.create_string_buffer(33)
    for piece in pieces:
        _library.kg_digest(
            (ctypes.c_char * piece.nbytes).from_buffer(piece), ctypes.c_size_t(piece.nbytes), text
        )
    return text.value.decode()


def time_block(run: Any, prepare: Any, calls: int, clock: int, cores: int, cold_l2: bool) -> dict[str, Any]:
    """`run` and `prepare` come from `bind`; `prepare` may be None."""
    block = _Block()
    _check(
        _library.kg_time_block(
            run, prepare, ctypes.c_int64(calls), clock, cores, cold_l2, ctypes.byref(block)
        )
    )
    return _as_dict(block)


def queue_calls(run: Any, prepare: Any, calls: int, flushes: int) -> None:
    _check(_library.kg_queue_calls(run, prepare, ctypes.c_int64(calls), flushes))


def await_idle_gpu() -> None:
    _check(_library.kg_await_idle_gpu())


def _cupti_folders() -> bytes:
    wheels = [folder for entry in sys.path for folder in glob.glob(f"{glob.escape(entry)}/nvidia/cu*/lib")]
    return os.fsencode(":".join(wheels))


def open_cupti() -> None:
    _check(_library.kg_open_cupti(_cupti_folders()))


def has_used_one_stream() -> bool:
    return bool(_library.kg_has_used_one_stream())


def read_gpu_state() -> dict[str, Any]:
    state = _GpuState()
    _check(_library.kg_read_gpu_state(ctypes.byref(state)))
    return _as_dict(state)


def watch_kernels() -> None:
    _check(_library.kg_watch_kernels(_cupti_folders()))


def list_kernels(run: Any) -> list[dict[str, Any]]:
    kernels, count = ctypes.POINTER(_Kernel)(), ctypes.c_size_t()
    _check(_library.kg_list_kernels(run, ctypes.byref(kernels), ctypes.byref(count)))
    return [_as_dict(each) for each in kernels[: count.value]]


def trace_modules(calling_code: Any, called: list[Any]) -> None:
    """The caller keeps both alive."""
    _library.kg_trace_modules(ctypes.py_object(calling_code), ctypes.py_object(called))


def choose_traced_paths(paths: list[str]) -> None:
    _library.kg_choose_traced_paths((ctypes.c_char_p * (len(paths) + 1))(*map(os.fsencode, paths)))


def start_device_trace() -> None:
    _check(_library.kg_start_device_trace(_cupti_folders()))


def trace_block(
    run: Any,
    prepare: Any,
    calls: int,
    clock: int,
    cores: int,
    cold_l2: bool,
    warm_calls: int,
    kind: int,
) -> float:
    block = _Block()
    arguments = (run, prepare, ctypes.c_int64(calls), clock, cores, cold_l2, ctypes.byref(block))
    _check(_library.kg_trace_block(*arguments, warm_calls, kind))
    return float(block.seconds)


def write_trace(descriptor: int) -> None:
    _check(_library.kg_write_trace(descriptor))


def read_counters(run: Any, prepare: Any, cold_l2: bool, most_kernels: int) -> list[dict[str, Any]]:
    counters = (_Counters * most_kernels)()
    count = ctypes.c_size_t(most_kernels)
    _check(_library.kg_read_counters(_cupti_folders(), run, prepare, cold_l2, counters, ctypes.byref(count)))
    return [_as_dict(each) for each in counters[: count.value]]
