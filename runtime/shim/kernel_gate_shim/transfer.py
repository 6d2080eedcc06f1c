"""Moves leaves through the gate's shared memory: see gate/worker/values.hpp."""

from __future__ import annotations

import array
import contextlib
import math
import os
import sys
from typing import Any, BinaryIO

from . import arrays, native
from .abridging import Abridger
from .global_tensors import Placeholder
from .leaves import Leaf, Unreadable
from .patterns import Pattern

_LEAST_ELEMENTS_FOR_DIGEST = 1 << 16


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
    return arrays.in_one_piece(storage, storage, shape, packed)


def _dense_text(dtype: str, text: str) -> arrays.Dense:
    data = text.encode(errors="replace")
    return arrays.in_one_piece(dtype, "uint8", [len(data)], data)


def _dense_other(value: Any) -> arrays.Dense:
    if isinstance(value, Unreadable):
        return _dense_text("unreadable", value.kind)
    if isinstance(value, Placeholder):
        return _dense_text(value.form, "")
    return _dense_numbers(value) or _dense_text("text", repr(value))


def _append_leaves(
    leaves: list[Leaf], file: BinaryIO, known: list[str] | None, abridger: Abridger | None
) -> list[dict[str, Any]]:
    entries = []
    for leaf in leaves:
        is_array = arrays.is_array(leaf.value)
        short = abridger.shorten(leaf) if abridger else None
        if short is not None:
            dense = arrays.to_dense(short)._replace(shape=list(leaf.value.shape))
        else:
            dense = arrays.to_dense(leaf.value) if is_array else _dense_other(leaf.value)
        has_digest = known is not None and is_array and math.prod(dense.shape) >= _LEAST_ELEMENTS_FOR_DIGEST
        digest = native.digest(dense.pieces()) if has_digest else ""
        entries.append(
            {
                "path": leaf.path,
                "dtype": dense.dtype,
                "storage": dense.storage,
                "shape": dense.shape,
                "offset": file.tell(),
                "held": 0 if short is None else len(short),
                "is_structured": bool(abridger and short is not None and abridger.is_structured(leaf)),
                "digest": digest,
                "is_array": is_array,
                "is_state": leaf.is_state,
                "is_weight": leaf.is_weight,
                **(arrays.describe_form(leaf.value) if is_array else {}),
            }
        )
        if digest not in (known or ()):
            file.writelines(dense.pieces())
    return entries


def write_leaves(
    leaves: list[Leaf], descriptor: int, known: list[str] | None = None, abridger: Abridger | None = None
) -> list[dict[str, Any]]:
    """Writes the leaves' bytes one after another, and returns where each is. With `known`, large ones get a
    digest, and are left out if it is among those."""
    with open(descriptor, "wb") as file:
        return _append_leaves(leaves, file, known, abridger)


def read_pattern(target: Any, entry: dict[str, Any], descriptor: int) -> Pattern:
    torch = sys.modules["torch"]
    data = bytearray(os.pread(descriptor, entry["bytes"], entry["offset"]))
    drawn = torch.frombuffer(data, dtype=getattr(torch, entry["storage"])).clone()  # To align it.
    return Pattern(target, drawn, entry["pattern"]["seed"], entry["pattern"]["spread"])


def read_into(target: Any, entry: dict[str, Any], descriptor: int) -> None:
    if "pattern" in entry:
        read_pattern(target, entry, descriptor).fill(entry["pattern"]["turn"])
        return
    if isinstance(target, list):
        numbers = array.array("q" if entry["storage"] == "int64" else "d")
        numbers.frombytes(os.pread(descriptor, entry["bytes"], entry["offset"]))
        target[:] = numbers if len(numbers) == len(target) else target
        return
    own_memory = arrays.plain_memory(target, entry["storage"], entry["bytes"])
    data = bytearray(entry["bytes"] if own_memory is None else 0)
    unfilled, offset = memoryview(data) if own_memory is None else own_memory, entry["offset"]
    while unfilled and (count := os.preadv(descriptor, [unfilled], offset)):
        unfilled, offset = unfilled[count:], offset + count
    if own_memory is None:
        # Broadcast views, sparse tensors and the like keep their values.
        with contextlib.suppress(RuntimeError, ValueError, TypeError):
            arrays.overwrite(target, entry["storage"], data)


def read_into_leaves(leaves: list[Leaf], entries: list[dict[str, Any]], descriptor: int) -> None:
    targets = {leaf.path: leaf.value for leaf in leaves}
    with open(descriptor, "rb"):
        for entry in entries:
            read_into(targets[entry["path"]], entry, descriptor)
