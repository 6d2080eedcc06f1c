"""Any library's array, seen through DLPack: CuPy, JAX, TensorFlow and the like."""

from __future__ import annotations

import ctypes
import itertools
import math
from typing import Any, Callable

from . import cuda_driver
from .gpu_array import GpuArray

_HOST, _CUDA, _PINNED_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_FORMATS: dict[int, Any] = {1: "B", 2: "H", 4: "I", 8: "Q"}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("axes", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ForeignArray(GpuArray):
    """With any strides, on the host or a GPU. Complex numbers become a last axis of two."""

    def __init__(self, source: Any) -> None:
        capsule = source.__dlpack__()
        tensor = _open_capsule(capsule, b"dltensor").contents
        if tensor.device_type not in (_HOST, _CUDA, _PINNED_HOST, _CUDA_MANAGED) or tensor.lanes != 1:
            raise BufferError
        kind, bits, shape = _KINDS[tensor.kind], tensor.bits, tensor.shape[: tensor.axes]
        steps = tensor.strides[: tensor.axes] if tensor.strides else _row_major(shape)
        if kind == "complex":
            kind, bits, shape, steps = "float", bits // 2, [*shape, 2], [*(2 * step for step in steps), 1]
        if bits % 8:
            raise BufferError
        dtype = kind if kind == "bool" else f"{kind}{bits}"
        super().__init__(dtype, shape, tensor.data + tensor.byte_offset, capsule)
        self._source = source
        self.is_on_gpu = tensor.device_type in (_CUDA, _CUDA_MANAGED)
        self._item, self._steps = bits // 8, steps
        self._is_row_major = all(
            size <= 1 or step == usual for size, step, usual in zip(shape, steps, _row_major(shape))
        )

    def is_writable(self) -> bool:
        """DLPack's plain form does not say, so the library is asked to write nothing."""
        try:
            self._source[:0] = self._source[:0]
        except Exception:
            return False
        return self._is_row_major

    def read(self) -> bytearray:
        if self._is_row_major or not self.size:
            return self._read_bytes(0, self.size)
        reaches = [(size - 1) * step for size, step in zip(self.shape, self._steps)]
        first = sum(reach for reach in reaches if reach < 0)
        item = self._item
        span = self._read_bytes(first * item, (sum(map(abs, reaches)) + 1) * item)
        elements = memoryview(span).cast(_FORMATS[item])
        *outer, (size, step) = zip(self.shape, self._steps)
        data = bytearray()
        for offsets in itertools.product(
            *([index * each for index in range(count)] for count, each in outer)
        ):
            start = sum(offsets) - first
            data += (
                elements[start::step][:size].tobytes()
                if step
                else elements[start : start + 1].tobytes() * size
            )
        return data

    def write(self, data: bytearray) -> None:
        if not self.is_writable():
            raise ValueError("read-only")
        self._copy(self.address, ctypes.addressof((ctypes.c_char * len(data)).from_buffer(data)), len(data))

    def restorer(self) -> Callable[[], Any]:
        saved = self._source.copy() if hasattr(self._source, "copy") else None
        if saved is not None:
            return lambda: self._source.__setitem__(Ellipsis, saved)
        data = self.read()
        return lambda: self.write(data)

    def _read_bytes(self, offset: int, size: int) -> bytearray:
        data = bytearray(size)
        self._copy(ctypes.addressof((ctypes.c_char * size).from_buffer(data)), self.address + offset, size)
        return data

    def _copy(self, target: int, source: int, size: int) -> None:
        if not self.is_on_gpu:
            ctypes.memmove(target, source, size)
        elif size:
            cuda_driver.use_gpu()
            cuda_driver.synchronise()
            cuda_driver.copy(target, source, size)
            cuda_driver.synchronise()


def _row_major(shape: list[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def view(value: Any) -> ForeignArray | None:
    """None unless it is an array that the gate can read."""
    if not hasattr(type(value), "__dlpack__"):
        return None
    try:
        return ForeignArray(value)
    except Exception:  # Each library refuses in its own way.
        return None
