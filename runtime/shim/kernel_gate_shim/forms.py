"""Gives inputs other sizes and strides, for an audit: see InputForm in gate/config/matrix.hpp."""

from __future__ import annotations

import ast
import contextlib
import inspect
import math
import operator
import sys
from types import ModuleType
from typing import Any

from . import arrays
from .errors import WorkloadError
from .leaves import flatten

_MAKERS = ("make_inputs", "get_inputs", "get_init_inputs")
_GUARD_ELEMENTS = 1 << 14


def with_sizes(value: Any, sizes: dict[int, int]) -> Any:
    """With each whole number replaced that is among `sizes`, in tuples and lists too."""
    if type(value) in (tuple, list):
        replaced = type(value)(with_sizes(each, sizes) for each in value)
        return value if all(map(operator.is_, replaced, value)) else replaced
    return sizes.get(value, value) if type(value) is int else value


def numbers_in(value: Any) -> list[int]:
    if type(value) in (tuple, list):
        return [number for each in value for number in numbers_in(each)]
    return [value] if type(value) is int else []


def sizes_in_code(module: ModuleType, with_globals: bool) -> list[int]:
    """The whole numbers that its functions spell out, but for those that make the inputs."""
    found = []
    with contextlib.suppress(OSError, TypeError):
        for definition in ast.parse(inspect.getsource(module)).body:
            if isinstance(definition, (ast.FunctionDef, ast.ClassDef)) and definition.name not in _MAKERS:
                for node in ast.walk(definition):
                    if isinstance(node, ast.Constant):
                        found += numbers_in(node.value)
                    elif isinstance(node, ast.Name) and with_globals:
                        found += numbers_in(vars(module).get(node.id))
    return [number for number in found if 0 < number < 2**62]


def _resized(array: Any, shape: list[int]) -> Any:
    """Cropped, or with its elements repeated."""
    for axis, size in enumerate(shape):
        if size != array.shape[axis]:
            array = array[(slice(None),) * axis + ([index % array.shape[axis] for index in range(size)],)]
    return array


def _laid_out(array: Any, layout: str) -> Any:
    def empty(shape: tuple[int, ...]) -> Any:
        """With NaN in the gaps and past the end, so that a stray read shows even if it is multiplied by 0."""
        if arrays.is_tensor(array):
            return array.new_full(shape, math.nan if array.is_floating_point() else 0)
        return sys.modules["numpy"].full(shape, math.nan if array.dtype.kind == "f" else 0, array.dtype)

    shape = tuple(array.shape)
    if layout == "transposed":
        axes = tuple(reversed(range(len(shape))))
        room = empty(shape[::-1])
        view = room.permute(axes) if arrays.is_tensor(room) else room.transpose(axes)
    elif not layout:
        count = math.prod(shape)
        view = empty((count + _GUARD_ELEMENTS,))[:count].reshape(shape)
    else:
        view = empty((*shape[:-1], 2 * shape[-1] + 3))[..., 1 : 2 * shape[-1] : 2]
    view[...] = array
    return view


def reshaped(inputs: tuple[Any, ...], shapes: dict[str, list[int]], layout: str) -> tuple[Any, ...]:
    """Tensors change in place, so that whatever holds them still does."""
    result = list(inputs)
    places = {f"inputs[{index}]": index for index in range(len(inputs))}
    for leaf in flatten("inputs", inputs):
        if leaf.path not in shapes:
            continue
        is_tensor = arrays.is_tensor(leaf.value)
        if not is_tensor and (leaf.path not in places or type(leaf.value).__module__ != "numpy"):
            raise WorkloadError(f"`{leaf.path}` cannot be given another form")
        array = leaf.value.detach() if is_tensor else leaf.value
        if list(array.shape) != shapes[leaf.path]:
            array = _resized(array, shapes[leaf.path])
        array = _laid_out(array, layout)
        if is_tensor:
            leaf.value.grad, leaf.value.data = None, array
        else:
            result[places[leaf.path]] = array
    return tuple(result)
