"""Fills a tensor from what the gate drew, on its own device: see Variation in gate/worker/values.hpp."""

from __future__ import annotations

import math
import sys
from typing import Any

from . import native

_TURNS = 1 << 17  # Then the factors come round again.
# Primes, so that the repeats line up with no axis.
_PERIOD_OF_SAMPLES = 262_139
_PERIOD_OF_MASKS = 1021


class Pattern:
    def __init__(self, target: Any, drawn: Any, seed: int | None, spread: float) -> None:
        """`drawn` is flat, and is repeated if it is shorter. With a seed, each element gets a factor."""
        self._torch, self._target = sys.modules["torch"], target.data
        self._drawn = drawn.to(target.device)
        # An oracle's wider tensor must get the numbers that the narrow one does.
        is_direct = target.dtype == drawn.dtype and target.is_contiguous()
        self._room = self._target if is_direct else self._drawn.new_empty(target.shape)
        self._factors = None
        self.scramble: native.Scramble | None = None
        """If the library can take the target from one turn to the next by itself."""
        self._scramble: native.Scramble | None = None

        flat, is_whole = self._room.view(-1), len(drawn) == target.numel()
        period = len(drawn) if is_whole else _PERIOD_OF_SAMPLES
        rows = len(flat) // period
        parts = zip((flat[: rows * period].view(rows, period), flat[None, rows * period :]), (0, rows))
        self._parts = [(part, self._drawn[: part.shape[1]], start) for part, start in parts if part.numel()]
        if seed is None:
            return
        generator = self._torch.Generator().manual_seed(seed)
        if is_whole and target.is_cpu:
            self._prepare_scramble(generator)
            self.scramble = self._scramble if is_direct else None
        else:
            shares = self._torch.rand(
                period + rows + _TURNS, generator=generator, dtype=self._torch.float32, device="cpu"
            )
            self._factors = (1 - shares * spread).to(self._drawn)

    def fill(self, turn: int) -> None:
        for part, drawn, start in self._parts:
            if self._factors is None:
                part.copy_(drawn)
            else:  # Each row starts one factor further on, so no two are alike.
                factors = self._factors.as_strided(part.shape, (1, 1), start + turn % _TURNS)
                self._torch.mul(drawn, factors, out=part)
        if self._scramble is not None:
            native.scramble(self._scramble, turn)
        if self._room is not self._target:
            self._target.copy_(self._room)

    def _prepare_scramble(self, generator: Any) -> None:
        torch, kind = self._torch, self._torch.finfo(self._drawn.dtype)
        self._drawn /= 2  # Another mantissa can nearly double it.
        size = (_TURNS + _PERIOD_OF_MASKS) * kind.bits // 8
        self._masks = torch.randint(256, (size,), generator=generator, dtype=torch.uint8, device="cpu")
        self._scramble = native.Scramble(
            self._room.data_ptr(),
            self._room.numel(),
            self._masks.data_ptr(),
            _TURNS,
            _PERIOD_OF_MASKS,
            kind.bits,
            -round(math.log2(kind.eps)),
        )
