"""Fills a tensor from what the gate drew, on its own device: see Variation in gate/worker/values.hpp."""

from __future__ import annotations

import sys
from typing import Any

_TURNS = 1 << 17  # Then the factors come round again.
_PERIOD = 262_139  # A prime, so that the repeats line up with no axis.


class Pattern:
    def __init__(self, target: Any, drawn: Any, seed: int | None) -> None:
        """`drawn` is flat, and is repeated if it is shorter. With a seed, each element gets a factor."""
        torch = sys.modules["torch"]
        self._multiply, self._target = torch.mul, target.data
        drawn = drawn.to(target.device)
        is_whole = len(drawn) == target.numel()
        # An oracle's wider tensor must get the numbers that the narrow one does.
        is_direct = target.dtype == drawn.dtype and (is_whole or target.is_contiguous())
        self._room = None if is_direct else drawn.new_empty(target.shape)
        room = self._target if self._room is None else self._room
        if is_whole:
            whole = drawn.view(room.shape)
            self._parts = [(room, whole, whole.stride(), 0)]
            span = len(drawn)
        else:
            rows, rest = divmod(room.numel(), _PERIOD)
            body, tail = room.view(-1).split([rows * _PERIOD, rest])
            # Each row starts one factor further on, so no two are alike.
            self._parts = [
                (body.view(rows, -1), drawn[:_PERIOD], (1, 1), 0),
                (tail, drawn[:rest], (1,), rows),
            ]
            span = _PERIOD + rows
        self._factors = None
        if seed is not None:
            generator = torch.Generator().manual_seed(seed)
            shares = torch.rand(span + _TURNS, generator=generator, dtype=torch.float32, device="cpu")
            self._factors = (1 - shares / 2).to(drawn)

    def fill(self, turn: int) -> None:
        for part, drawn, strides, start in self._parts:
            if self._factors is None:
                part.copy_(drawn)
            else:
                factors = self._factors.as_strided(part.shape, strides, start + turn % _TURNS)
                self._multiply(drawn, factors, out=part)
        if self._room is not None:
            self._target.copy_(self._room)
