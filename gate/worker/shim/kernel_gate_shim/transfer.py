"""Moves leaves through the gate's shared memory: see gate/worker/values.hpp."""

from __future__ import annotations

import array
import contextlib
from typing import Any

from . import arrays
from .leaves import Leaf


def _dense_numbers(value: Any) -> arrays.Dense | None:
    shape = [len(value)] if isinstance(value, list) else []
    numbers = value if isinstance(value, list) else [value]
    if any(isinstance(number, complex) for number in numbers):
        shape, numbers = [*shape, 2], [part for number in numbers for part in (number.real, number.imag)]
    is_whole = all(isinstance(number, int) for number in numbers)
    try:
        packed = array.array("q" if is_whole else "d", numbers)
    except (TypeError, OverflowError):
        return None
    storage = "int64" if is_whole else "float64"
    return arrays.Dense(storage, storage, shape, memoryview(packed), packed)


def write_leaves(leaves: list[Leaf], descriptor: int) -> list[dict[str, Any]]:
    """Writes the leaves' bytes one after another, and returns where each is."""
    entries = []
    with open(descriptor, "wb") as file:
        for leaf in leaves:
            is_array = arrays.is_array(leaf.value)
            dense = arrays.to_dense(leaf.value) if is_array else _dense_numbers(leaf.value)
            if dense is None:
                text = repr(leaf.value).encode(errors="replace")
                dense = arrays.Dense("text", "uint8", [len(text)], memoryview(text), text)
            entries.append(
                {
                    "path": leaf.path,
                    "dtype": dense.dtype,
                    "storage": dense.storage,
                    "shape": dense.shape,
                    "offset": file.tell(),
                    "is_array": is_array,
                    "is_state": leaf.is_state,
                }
            )
            file.write(dense.data)
    return entries


def read_into_leaves(leaves: list[Leaf], entries: list[dict[str, Any]], descriptor: int) -> None:
    targets = {leaf.path: leaf.value for leaf in leaves}
    with open(descriptor, "rb") as file:
        for entry in entries:
            data = bytearray(entry["bytes"])
            file.seek(entry["offset"])
            file.readinto(data)
            # Broadcast views, sparse tensors and the like keep their values.
            with contextlib.suppress(RuntimeError, ValueError, TypeError):
                arrays.overwrite(targets[entry["path"]], entry["storage"], data)
