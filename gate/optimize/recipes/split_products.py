"""The recipe "split products". All from the first definition on is copied into the user's file."""

import functools
from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def _scale_for_halves(largest: tl.tensor) -> tl.tensor:
    """The power of two that takes a row's largest element to just under 2**15."""
    exponent = tl.maximum(largest.to(tl.int32, bitcast=True) >> 23 & 255, 15)
    return ((268 - exponent) << 23).to(tl.float32, bitcast=True)


@triton.jit
def _write_halves(
    source: tl.tensor,
    largest: tl.tensor,
    halves: tl.tensor,
    rows: tl.tensor,
    depth: tl.tensor,
    batch_step: tl.tensor,
    row_step: tl.tensor,
    step: tl.tensor,
) -> None:
    """Writes each scaled row as float16, and after it what that rounding has left over."""
    blocks, batch, index = tl.cdiv(depth, 64), tl.program_id(1).to(tl.int64), tl.program_id(0).to(tl.int64)
    row = index // blocks * 64 + tl.arange(0, 64)[:, None]
    column = index % blocks * 64 + tl.arange(0, 64)[None, :]
    places = source + batch * batch_step + row * row_step + column * step
    values = tl.load(places, (row < rows) & (column < depth), 0.0)
    values *= _scale_for_halves(tl.load(largest + batch * rows + row, row < rows, 1.0))
    high = values.to(tl.float16)
    targets = halves + (batch * rows + row) * (128 * blocks) + column
    tl.store(targets, high, row < rows)
    tl.store(targets + 64 * blocks, (values - high.to(tl.float32)).to(tl.float16), row < rows)


@triton.jit
def _multiply_halves(
    left: tl.tensor,
    left_tops: tl.tensor,
    right: tl.tensor,
    right_tops: tl.tensor,
    result: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    depth: tl.tensor,
) -> None:
    # Neighbouring programs take eight rows of tiles, so that they find their operands in the cache.
    batch, band = tl.program_id(1).to(tl.int64), 8 * tl.cdiv(columns, 128)
    first, place = tl.program_id(0) // band * 8, tl.program_id(0) % band
    height = tl.minimum(tl.cdiv(rows, 128) - first, 8)
    row = (first + place % height) * 128 + tl.arange(0, 128)
    column = place // height * 128 + tl.arange(0, 128)
    left_row, right_row = batch * rows + row % rows, batch * columns + column % columns
    lefts = left + left_row[:, None] * (2 * depth) + tl.arange(0, 32)[None, :]
    rights = right + right_row[None, :] * (2 * depth) + tl.arange(0, 32)[:, None]
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, depth, 32):
        left_high, right_high = tl.load(lefts + start), tl.load(rights + start)
        part = tl.dot(tl.load(lefts + depth + start), right_high)
        part = tl.dot(left_high, tl.load(rights + depth + start), part)
        total += tl.dot(left_high, right_high, part)  # Tensor cores cut a long sum off, and do not round it.
    left_unit = 1 / _scale_for_halves(tl.load(left_tops + left_row))
    total *= left_unit[:, None] * (1 / _scale_for_halves(tl.load(right_tops + right_row)))[None, :]
    is_inside = (row < rows)[:, None] & (column < columns)[None, :]
    tl.store(result + left_row[:, None] * columns + column[None, :], total, is_inside)


def _halves_of(matrices: Any) -> tuple[Any, Any]:
    matrices = matrices.resolve_neg()
    batches, rows, depth = matrices.shape
    largest = torch.linalg.vector_norm(matrices, float("inf"), dim=-1).contiguous()
    blocks = triton.cdiv(depth, 64)
    halves = matrices.new_empty((batches, rows, 2, 64 * blocks), dtype=torch.float16)
    grid = (triton.cdiv(rows, 64) * blocks, batches)
    _write_halves[grid](matrices, largest, halves, rows, depth, *matrices.stride())
    return halves, largest


def _split_product(left: Any, right: Any) -> Any:
    """`left @ right`, where `right` is one matrix or has the batch axes of `left`."""
    result = left.new_empty((*left.shape[:-1], right.shape[-1]))
    right = right.mT.reshape(-1, *right.mT.shape[-2:])
    left = left.reshape(len(right), -1, left.shape[-1])
    rows, columns, depth = left.shape[1], right.shape[1], 64 * triton.cdiv(left.shape[2], 64)
    grid = (triton.cdiv(rows, 128) * triton.cdiv(columns, 128), len(right))
    _multiply_halves[grid](
        *_halves_of(left), *_halves_of(right), result, rows, columns, depth, num_warps=8, num_stages=3
    )
    return result


def _is_plain_float32(operand: Any) -> bool:
    """Triton reads bare memory on the current GPU, and gives no derivatives."""
    return (
        type(operand) in (torch.Tensor, torch.nn.Parameter)
        and (operand.dtype, operand.layout, operand.is_nested) == (torch.float32, torch.strided, False)
        and operand.is_cuda
        and operand.device.index == torch.cuda.current_device()
        and not (operand.requires_grad and torch.is_grad_enabled())
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
        and not torch.is_autocast_enabled()
    )


def _is_worth_splitting(left: Any, right: Any) -> bool:
    """Splitting passes over the operands three times, which only a large product makes up for."""
    if min(left.dim(), right.dim()) < 2 or left.shape[-1] != right.shape[-2]:
        return False
    depth, columns = right.shape[-2:]
    if depth < 128 or left.numel() * columns < 2**28 or right.shape[:-2] not in ((), left.shape[:-2]):
        return False
    rows = left.shape[-2] if right.dim() > 2 else left.numel() // depth
    return bool(rows * columns > 192 * (rows + columns))


class _SplitProducts(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        products = (torch.matmul, torch.mm, torch.bmm, torch.Tensor.__matmul__)
        methods = (torch.Tensor.matmul, torch.Tensor.mm, torch.Tensor.bmm)
        is_linear = function is torch.nn.functional.linear
        if (is_linear or function in products or function in methods) and not kwargs:
            operands = [each for each in args if each is not None]
            if all(_is_plain_float32(each) for each in operands):
                left, right = operands[0], operands[1].t() if is_linear else operands[1]
                if _is_worth_splitting(left, right):
                    return sum(operands[2:], _split_product(left, right))
        return function(*args, **(kwargs or {}))


def _with_split_products(function: Any) -> Any:
    """Runs its large float32 products on tensor cores, as three products of float16 halves.

    That is as accurate as float32, except for elements under 1e-5 of the largest in their row or column.
    An infinity gives NaN.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with _SplitProducts():
            return function(*args, **kwargs)

    return call
