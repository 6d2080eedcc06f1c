"""Reads and overwrites PyTorch tensors, NumPy arrays and views of others, without importing a framework."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Callable, NamedTuple

from .artefacts import short_hash
from .dlpack import ForeignArray
from .gpu_array import GpuArray

# What the gate can read. Other floating-point types are widened to float32.
_STORAGES = frozenset(
    ["float16", "bfloat16", "float32", "float64", "bool"]
    + [f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)]
)
_PIECE_BYTES = 4 << 20


class Dense(NamedTuple):
    dtype: str
    storage: str
    shape: list[int]
    pieces: Callable[[], Iterable[memoryview]]
    """Its bytes in order, as often as asked. Each piece is writable, and lasts until the next is taken."""


def in_one_piece(dtype: str, storage: str, shape: list[int], data: Any) -> Dense:
    return Dense(dtype, storage, shape, lambda: [memoryview(data)])


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_array(value: Any) -> bool:
    if is_tensor(value):
        return not value.is_meta
    numpy = sys.modules.get("numpy")
    return isinstance(value, GpuArray) or (
        numpy is not None
        and isinstance(value, (numpy.ndarray, numpy.generic))
        and value.dtype.kind in "biufc"
    )


def is_writable(array: Any) -> bool:
    """As a whole: a broadcast view or a sparse tensor is not."""
    if is_tensor(array):
        is_plain = array.layout == sys.modules["torch"].strided and not array.is_nested
        return is_plain and all(step != 0 or size <= 1 for step, size in zip(array.stride(), array.shape))
    if isinstance(array, ForeignArray):
        return array.is_writable()
    return isinstance(array, GpuArray) or bool(array.flags.writeable)


def is_plain_tensor(array: Any) -> bool:
    """One that PyTorch's own ops can fill, and whose elements the gate reads as they are."""
    torch = sys.modules.get("torch")
    return (
        torch is not None
        and type(array) in (torch.Tensor, torch.nn.Parameter)
        and str(array.dtype).removeprefix("torch.") in _STORAGES
        and array.layout == torch.strided
        and not (array.is_nested or array.is_meta)
    )


def describe_form(array: Any) -> dict[str, Any]:
    """What its bytes do not say: see Value in gate/worker/values.hpp."""
    kind, layout = type(array), ""
    if is_tensor(array):
        torch = sys.modules["torch"]
        is_plain = kind in (torch.Tensor, torch.nn.Parameter)
        writable = is_writable(array) and not array.is_quantized
        steps = [step for step, size in zip(array.stride(), array.shape) if size > 1] if writable else []
        layout = f"on {array.device.type} with strides {steps}"
    else:
        is_plain, writable = kind.__module__ == "numpy" or isinstance(array, GpuArray), is_writable(array)
        layout = f"with strides {list(getattr(array, 'strides', ()))}"
    return {
        "subclass": "" if is_plain else kind.__name__,
        "layout": layout,
        "is_writable": writable,
        "takes_pattern": writable and is_plain_tensor(array) and not array.is_inference(),
    }


def plain_memory(array: Any, storage: str, size: int) -> memoryview | None:
    """Its own bytes, if they are on the host, just as `to_dense` gives them."""
    torch = sys.modules.get("torch")
    if (
        torch is None
        or type(array) not in (torch.Tensor, torch.nn.Parameter)
        or array.layout != torch.strided
    ):
        return None
    if not array.is_cpu or array.dtype != getattr(torch, storage, None) or array.is_nested or array.is_neg():
        return None
    fits = array.is_contiguous() and array.numel() * array.element_size() == size > 0
    return memoryview((ctypes.c_ubyte * size).from_address(array.data_ptr())) if fits else None


def gradient_of(value: Any) -> Any:
    return value.grad if is_tensor(value) and (value.is_leaf or value.retains_grad) else None


def to_dense(value: Any) -> Dense:
    """The elements in row-major order on the host. Complex numbers become a last axis of two. The structure
    of a sparse or nested tensor becomes part of its dtype."""
    if isinstance(value, GpuArray):
        return in_one_piece(value.dtype, value.dtype, value.shape, value.read())
    return _dense_tensor(value) if is_tensor(value) else _dense_numpy(value)


def _abridged(shapes: list[list[int]]) -> str:
    text = str(shapes)
    return text if len(text) <= 60 else f"{text[:40]}... ({short_hash([text.encode()])[:8]})"


def _non_zeros(sparse: Any) -> tuple[Any, Any]:
    """Their places and values, whichever layout it has and whichever zeros it stores."""
    sparse = sparse.to_sparse_coo().coalesce()
    values = sparse.values()
    is_kept = values != 0 if values.dim() == 1 else (values != 0).flatten(1).any(1)
    return sparse.indices()[:, is_kept], values[is_kept]


def _dense_tensor(tensor: Any) -> Dense:
    torch = sys.modules["torch"]
    dtype = str(tensor.dtype).removeprefix("torch.")
    tensor = torch.Tensor.detach(tensor)  # Not a method that the instance was given.
    if tensor.is_nested:
        parts = tensor.unbind()
        dtype += f" nested as {_abridged([list(part.shape) for part in parts])}, flat "
        tensor = torch.cat([part.reshape(-1) for part in parts]) if parts else torch.empty(0)
    elif "sparse" in str(tensor.layout):
        places, values = _non_zeros(tensor)
        where = short_hash([b"".join(map(bytes, to_dense(places).pieces()))])[:8]
        dtype += f" sparse in {list(tensor.shape)} at places {where}, values "
        tensor = values
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    tensor = tensor.resolve_conj().resolve_neg()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    if str(tensor.dtype).removeprefix("torch.") not in _STORAGES:
        tensor = tensor.float() if dtype.startswith("float8") else tensor.view(torch.uint8)
    # Copying into a plain tensor also unwraps subclasses, which may have no memory of their own.
    if type(tensor) is not torch.Tensor or not tensor.is_contiguous():
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor)
    return Dense(
        dtype, str(tensor.dtype).removeprefix("torch."), list(tensor.shape), lambda: _pieces_of(tensor)
    )


def _pieces_of(plain: Any) -> Iterator[memoryview]:
    """A GPU's come through one small buffer, since fresh memory is several times as slow as the copying."""
    flat, count = plain.reshape(-1), _PIECE_BYTES // plain.element_size()
    buffer = None if plain.is_cpu else flat.new_empty(min(count, len(flat)), device="cpu")
    for start in range(0, len(flat), count):
        piece = flat[start : start + count]
        piece = piece if buffer is None else buffer[: len(piece)].copy_(piece)
        yield memoryview(
            (ctypes.c_ubyte * (len(piece) * piece.element_size())).from_address(piece.data_ptr())
        )


def _dense_numpy(array: Any) -> Dense:
    numpy = sys.modules["numpy"]
    dtype = array.dtype.name
    if array.dtype.kind == "c":
        array = numpy.stack([array.real, array.imag], axis=-1)
    storage = array.dtype.name if array.dtype.name in _STORAGES else "float64"
    return in_one_piece(dtype, storage, list(array.shape), bytearray(array.astype(storage).tobytes()))


def _assign(target: Any, source: Any) -> None:
    if isinstance(target, GpuArray):
        target.assign(source)
        return
    if not is_tensor(target):
        target[...] = source
        return
    # Through .data, autograd neither objects nor notices.
    mode = sys.modules["torch"].inference_mode() if target.is_inference() else contextlib.nullcontext()
    with mode:
        if target.shape != source.shape:
            target.data = source.clone()
        else:
            target.data.copy_(source)


def overwrite(target: Any, storage: str, data: bytearray) -> None:
    """The reverse of `to_dense`, for an array of the same shape. Raises if it cannot be written."""
    if isinstance(target, GpuArray):
        target.write(data)
    elif is_tensor(target):
        torch = sys.modules["torch"]
        target = torch.view_as_real(target.data) if target.is_complex() else target
        _assign(target, torch.frombuffer(data, dtype=getattr(torch, storage)).reshape(target.shape))
    else:
        source = sys.modules["numpy"].frombuffer(data, dtype=storage)
        source = source[::2] + 1j * source[1::2] if target.dtype.kind == "c" else source
        _assign(target, source.reshape(target.shape))


def restorer(target: Any) -> Callable[[], None]:
    """A function that gives the array its present values back."""
    if isinstance(target, ForeignArray):
        return target.restorer()
    saved = target.detach().clone() if is_tensor(target) else target.copy()
    return lambda: _assign(target, saved)


def note_change(array: Any) -> None:
    """Tells a cache that goes by a tensor's version what any in-place op would."""
    if is_tensor(array) and not array.is_inference():
        with contextlib.suppress(AttributeError):  # From PyTorch 2.1.
            sys.modules["torch"].autograd.graph.increment_version(array)


def widened(value: Any, dtype: str) -> Any:
    """With floating-point elements at least as wide as `dtype`. A tensor is changed in place."""
    if is_tensor(value) and value.is_floating_point() and not value.is_meta:
        wide = getattr(sys.modules["torch"], dtype)
        if value.element_size() < sys.modules["torch"].finfo(wide).bits // 8:
            value.data = value.data.to(wide)
    elif (
        "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray) and value.dtype.kind == "f"
    ):
        return value.astype(sys.modules["numpy"].promote_types(value.dtype, dtype))
    return value


def gradient_restorer(tensor: Any) -> Callable[[], None]:
    gradient = gradient_of(tensor)
    restore_values = None if gradient is None else restorer(gradient)

    def restore() -> None:
        tensor.grad = gradient
        if restore_values is not None:
            restore_values()

    return restore
