"""A forked worker. Each public method of Session answers the request of its name: see docs/protocol.md."""

from __future__ import annotations

import contextlib
import gc
import inspect
import os
import random
import sys
from types import ModuleType
from typing import Any, Callable

from . import arrays, errors, native, transfer, triton_start
from .autocast import watch_autocast
from .channel import Channel
from .imports import OwnCodeFinder
from .leaves import Leaf, flatten
from .runtimes import Runtime

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Reply = dict[str, Any]


class Session:
    _workload: ModuleType
    _run: Callable[..., Any]

    def __init__(self, runtime: Runtime, finder: OwnCodeFinder) -> None:
        self._runtime = runtime
        self._finder = finder
        self._threads = 1
        self._device = "cpu"
        self._seed = 0
        self._inputs: tuple[Any, ...] = ()
        self._result: Any = None
        self._bound_run: Any = None
        self._bound_prepare: Any = None

    def find_gpu(self) -> Reply:
        return {"name": self._runtime.find_gpu()}

    def load(self, path: str, threads: int, device: str, seed: int, watch_files: bool) -> Reply:
        self._threads, self._device, self._seed = threads, device, seed
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        if watch_files:
            self._finder.watch_files()
        self._start_step(0)
        self._workload = self._finder.load_workload(path)
        for name, form in (("make_inputs", "batch_size, dtype, device"), ("run", "*inputs")):
            if not callable(getattr(self._workload, name, None)):
                raise errors.WorkloadError(f"It has no function `{name}`. Add `def {name}({form}):`")
        return {"has_before_call": hasattr(self._workload, "before_call")}

    def make_inputs(self, batch_size: int, dtype: str, arguments: dict[str, Any]) -> Reply:
        self.release()
        self._start_step(1)
        make = self._workload.make_inputs
        axes = self._axis_arguments(make, dtype)
        native.level_heap()
        made = make(batch_size, **axes, **arguments)
        self._inputs = () if made is None else tuple(made) if isinstance(made, (tuple, list)) else (made,)
        self._run = self._runtime.adapt(self._workload, self._inputs)
        self._start_step(2)
        return {}

    def release(self) -> Reply:
        self._inputs, self._result, self._bound_run, self._bound_prepare = (), None, None, None
        gc.collect()
        native.release_heap_padding()
        return {}

    def before_call(self) -> Reply:
        if hasattr(self._workload, "before_call"):
            self._workload.before_call(*self._inputs)
        return {}

    def call(self) -> Reply:
        with watch_autocast() as dtypes:
            self._result = self._run(*self._inputs)
        self._runtime.finish(self._device)
        return {"autocast": sorted(dtypes)}

    def read_inputs(self, descriptor: int) -> Reply:
        leaves = self._input_leaves()
        gradients = [
            leaf._replace(path=leaf.path + ".grad", value=arrays.gradient_of(leaf.value)) for leaf in leaves
        ]
        leaves += [gradient for gradient in gradients if gradient.value is not None]
        return {"values": transfer.write_leaves(leaves, descriptor)}

    def read_result(self, descriptor: int) -> Reply:
        leaves = [] if self._result is None else flatten("result", self._result)
        return {"values": transfer.write_leaves(leaves, descriptor)}

    def write_inputs(self, values: list[dict[str, Any]], descriptor: int) -> Reply:
        transfer.read_into_leaves(self._input_leaves(), values, descriptor)
        return {}

    def origins(self) -> Reply:
        return self._finder.origins()

    def triton_use(self) -> Reply:
        return {"use": triton_start.describe_use()}

    def prepare_timing(self, reset: list[str], call_by_call: bool) -> Reply:
        """`reset` names the inputs and gradients that go back to their present state before every call."""
        wanted = set(reset)
        steps = []
        for leaf in self._input_leaves():
            if leaf.path in wanted and arrays.is_array(leaf.value):
                steps.append(arrays.restorer(leaf.value))
            if leaf.path + ".grad" in wanted and arrays.is_tensor(leaf.value):
                steps.append(_gradient_restorer(leaf.value))

        def prepare() -> None:
            for step in steps:
                step()
            self.before_call()

        self._bound_run = native.bind(self._run, self._inputs)
        self._bound_prepare = native.bind(prepare, ()) if call_by_call else None
        gc.collect()
        native.level_heap()
        return {}

    def time_block(self, calls: int, clock: int, cold_l2: bool) -> Reply:
        return native.time_block(self._bound_run, self._bound_prepare, calls, clock, self._threads, cold_l2)

    def move_heap(self) -> Reply:
        return {"moved": native.move_heap()}

    def map_constants(self) -> Reply:
        if self._device == "cpu":
            native.map_constants()
        return {}

    def open_cupti(self) -> Reply:
        native.open_cupti()
        return {}

    def gpu_state(self) -> Reply:
        return native.read_gpu_state()

    def _input_leaves(self) -> list[Leaf]:
        return flatten("inputs", self._inputs)

    def _start_step(self, step: int) -> None:
        """Each step gets the same random numbers on both sides, however many the one before it drew."""
        self._runtime.configure(self._threads, self._device)
        seed = (self._seed + step) % 2**32
        random.seed(seed)
        self._runtime.seed(seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed)

    def _axis_arguments(self, make: Callable[..., Any], dtype: str) -> dict[str, str]:
        parameters = inspect.signature(make).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        passed = {}
        for name, value, default in (("dtype", dtype, "float32"), ("device", self._device, "cpu")):
            if takes_any or name in parameters:
                passed[name] = value
            elif value != default:
                raise errors.WorkloadError(
                    f'make_inputs cannot be told {name}="{value}". Give it a `{name}` parameter'
                )
        return passed


def _gradient_restorer(tensor: Any) -> Callable[[], None]:
    gradient = arrays.gradient_of(tensor)
    restore_values = None if gradient is None else arrays.restorer(gradient)

    def restore() -> None:
        tensor.grad = gradient
        if restore_values is not None:
            restore_values()

    return restore


def work(channel: Channel, session: Session) -> None:
    worker_id = os.getpid()
    while True:
        request, descriptors = channel.receive()
        if descriptors:
            request["descriptor"] = descriptors[0]
        try:
            reply = getattr(session, request.pop("do"))(**request)
        except BaseException as error:  # sys.exit() in a workload is its failure too.
            reply = errors.describe(error)
            with contextlib.suppress(Exception):
                sys.stdout.flush()
        if os.getpid() != worker_id:
            return  # A child that the workload forked has come back through the shim.
        channel.send(reply)
