"""Gives each of an audit's calls its inputs and its seed: see Burst in gate/worker/fresh_calls.hpp."""

from __future__ import annotations

import itertools
import sys
from typing import Any, Callable

from . import native, transfer
from .patterns import Pattern
from .program import Program


def _seeders(device: str) -> list[Any]:
    """The generators themselves, since torch.manual_seed takes longer than many calls."""
    seeders = [sys.modules["numpy"].random.seed] if "numpy" in sys.modules else []
    if torch := sys.modules.get("torch"):
        on_gpu = torch.cuda.default_generators[:1] if device == "cuda" else ()
        seeders += [generator.manual_seed for generator in (torch.default_generator, *on_gpu)]
    return seeders


class Feed:
    def __init__(self, program: Program, written: set[str], uses_before_call: bool) -> None:
        self._targets = {leaf.path: leaf.value for leaf in program.leaves()}
        self._restorers = program.restorers(written)
        self._last_steps: list[Callable[[], None]] = [program.prepare_call] if uses_before_call else []
        self._seeders = _seeders(program.device)
        self._patterns: list[Pattern] = []
        self._is_brief = not self._restorers and not uses_before_call
        """Whether `run` would time such calls with nothing between them."""

    def stage(self, entries: list[dict[str, Any]], source: int) -> None:
        self._patterns = [
            transfer.read_pattern(self._targets[each["path"]], each, source) for each in entries
        ]

    def bind(self, burst: dict[str, Any], source: int, *further: Callable[[], None]) -> Any:
        """`steps_for`, as the timer takes it."""
        scrambles = [each.scramble for each in self._patterns if each.scramble]
        needs_python = burst["inputs"] or len(burst["seeds"]) > 1 or further or not self._is_brief
        if needs_python or not scrambles or len(scrambles) < len(self._patterns):
            return native.bind(self.steps_for(burst, source, *further), (), self._is_brief)
        self.steps_for({**burst, "first_turn": burst["first_turn"] - 1}, source)()
        return native.bind_scrambles(scrambles)

    def steps_for(
        self, burst: dict[str, Any], source: int, *further: Callable[[], None]
    ) -> Callable[[], None]:
        """What to do before each of its calls."""
        inputs, seeds, first_turn = burst["inputs"], burst["seeds"], burst["first_turn"]
        patterns = [] if first_turn is None else self._patterns
        last_steps, indices = [*self._last_steps, *further], itertools.count()

        def load_call() -> None:
            index = next(indices)
            for restore in self._restorers:
                restore()
            for entry in inputs[index] if inputs else ():
                transfer.read_into(self._targets[entry["path"]], entry, source)
            for pattern in patterns:
                pattern.fill(first_turn + index)
            for seed_generator in self._seeders if index < len(seeds) else ():
                seed_generator(seeds[index])
            for step in last_steps:
                step()

        return load_call
