"""Finds the arrays that a timed function works on. They become its row's inputs."""

from __future__ import annotations

import collections
import contextlib
import dis
import functools
import inspect
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, Callable

from .. import arrays
from ..errors import WorkloadError
from ..leaves import arrays_in, is_optimiser
from .timer_call import TimerCall

# Their objects are machinery, through which all of the process can be reached.
_TOOLS = ("triton", "_pytest", "pytest_benchmark")


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _variables_of(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # It is not set yet.
            yield name, cell.cell_contents
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()))
    yield from (function.__kwdefaults__ or {}).items()
    for name in _global_names(code):
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _arrays_in(value: Any) -> list[Any]:
    if type(value).__module__.partition(".")[0] in _TOOLS:
        return []
    try:
        return arrays_in(value)
    except WorkloadError:  # It is too large to be walked.
        return []


def _learning_leaves(outputs: list[Any]) -> list[Any]:
    """The tensors that a backward pass from these would give a gradient."""
    waiting, seen = [tensor.grad_fn for tensor in outputs], set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return [node.variable for node in seen if type(node).__name__ == "AccumulateGrad"]


class Inputs:
    """The library's functions are not looked into: what they keep is their own business."""

    def __init__(
        self, call: TimerCall, is_of_suite: Callable[[CodeType], bool], frames: list[FrameType]
    ) -> None:
        self.by_name: dict[str, Any] = {}
        self.arrays: list[Any] = []
        self._is_of_suite = is_of_suite
        self.held: dict[int, Any] = {}
        """All that was met on the way, by its id."""
        self._optimisers: dict[str, Any] = {}
        self._add_call("function", call.function, call.arguments, call.keywords)
        for index, tensor in enumerate(call.gradients_of):
            self._add(f"grad_to_none[{index}]", tensor)
        outputs = [each for each in self.arrays if arrays.is_tensor(each) and each.grad_fn is not None]
        self.holds_graph = bool(outputs)
        # An optimiser's list of weights has no names, so a model that has them all speaks for it.
        for name, optimiser in self._optimisers.items():
            if any(
                id(weight) not in self.held for group in optimiser.param_groups for weight in group["params"]
            ):
                self._keep(name, optimiser, _arrays_in(optimiser))
        self._add_weights(_learning_leaves(outputs), frames)

    def _add_call(
        self, name: str, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        for index, value in enumerate(arguments):
            self._add(f"argument {index}", value)
        for keyword, value in keywords.items():
            self._add(keyword, value)
        self._add(name, function)

    def _add(self, name: str, value: Any) -> None:
        if id(value) in self.held:
            return
        self.held[id(value)] = value
        if isinstance(value, functools.partial):
            self._add_call(name, value.func, value.args, value.keywords)
        elif isinstance(value, FunctionType):
            function = inspect.unwrap(value)
            if isinstance(function, MethodType):
                self._add(name, function)
            elif isinstance(function, FunctionType) and self._is_of_suite(function.__code__):
                for variable, held in _variables_of(function):
                    self._add(variable, held)
        elif inspect.ismethod(value) or inspect.isbuiltin(value):
            self._add(name, value.__self__)
            self._add(name, getattr(value, "__func__", None))
        elif is_optimiser(value):
            self._optimisers[name] = value
        elif found := _arrays_in(value):
            self._keep(name, value, found)

    def _keep(self, name: str, value: Any, found: list[Any]) -> None:
        self.held.update((id(array), array) for array in found)
        while name in self.by_name:
            name += "'"
        self.by_name[name] = value
        self.arrays += found

    def _add_weights(self, tensors: list[Any], frames: list[FrameType]) -> None:
        """The sides' graphs differ, so these go by the suite's variables, or else by a unique shape."""
        missing = {id(tensor): tensor for tensor in tensors if id(tensor) not in self.held}
        for frame in frames:
            for name, value in list(frame.f_locals.items()) if missing else ():
                found = [] if name.startswith("__") or is_optimiser(value) else _arrays_in(value)
                if [array for array in found if missing.pop(id(array), None) is not None]:
                    self._keep(name, _Weight(value), found)
        by_form = collections.defaultdict(list)
        for tensor in missing.values():
            by_form[f"weight of shape {list(tensor.shape)}"].append(tensor)
        for form, alike in sorted(by_form.items()):
            if len(alike) == 1:
                self._keep(form, _Weight(alike[0]), alike)


class _Weight:
    """Within an object, it counts as state, which only one side need have."""

    def __init__(self, value: Any) -> None:
        self.value = value
