"""Finds how far a primed server may run a file."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any

from .. import forking
from ..fork_safety import ForkSafety, GeneratorWatch
from .late_imports import LateImports
from .tracer import OwnFiles, Tracer

# A library has thousands of modules, and a look takes a millisecond or two.
_SECONDS_BETWEEN_LOOKS = 0.025
_CLOCK_READS_OF_A_WAIT = 10_000  # Fewer may be timing some ways to do a thing, and choosing one.


class PauseSearch:
    def __init__(self, own_files: OwnFiles, tracer: Tracer) -> None:
        self._tracer = tracer
        self._safety, self._generators = ForkSafety(), GeneratorWatch()
        self._started = self._looked = self._imported = time.monotonic()
        self._while_open = contextlib.ExitStack()
        self._while_open.enter_context(forking.asking_nvml())
        self.is_open = True
        """Whether a later landmark could still serve."""
        self._landmark: str | None = None
        self._seconds = self._seconds_of_load = 0.0
        self._obstacle = self._latest_import = self._draws = ""
        self._has_drawn = False
        self.late_imports = LateImports(own_files, tracer)
        self._importers: list[str] = []
        """For each module that is being executed, its top package, or nothing if it is the repository's."""

    def describe(self) -> dict[str, Any]:
        return {
            "landmark": self._landmark,
            "seconds": self._seconds,
            "late_imports": self.late_imports.describe(),
            "draws": self._draws,
            "obstacle": self._obstacle,
            "seconds_of_load": self._seconds_of_load,
        }

    def pass_by(self, landmark: str) -> None:
        now = time.monotonic()
        if not self.is_open or (self._importers and now - self._looked < _SECONDS_BETWEEN_LOOKS):
            return
        self._looked = now
        if obstacle := self._find_chance():
            self.close()
        if obstacle := obstacle or self._safety.find_obstacle():
            self._obstacle = self._obstacle or f"code near `{self._latest_import}` {obstacle}"
            return
        self._landmark, self._seconds, self._obstacle = landmark, now - self._started, ""
        self._draws = self._generators.digest()
        self.late_imports.start_over(self._importers)

    def end_load(self) -> None:
        self._seconds_of_load = self._seconds_of_load or self._imported - self._started
        self.close()

    def close(self) -> None:
        self.is_open = False
        self._while_open.close()

    @contextlib.contextmanager
    def executing(self, spec: ModuleSpec, is_own: bool) -> Iterator[None]:
        package = "" if is_own else spec.name.partition(".")[0]
        changes_hands = is_own != self._is_own_turn()
        if changes_hands:
            self._note_draws()
        importers = list(self._importers)
        self._importers.append(package)
        try:
            with self.late_imports.executing(spec, package, importers):
                yield
        finally:
            if changes_hands:
                self._note_draws()
            self._importers.pop()
            self._latest_import, self._imported = spec.name, time.monotonic()

    def _find_chance(self) -> str | None:
        """What is left to chance before the pause would come out the same in all pairs."""
        self._note_draws()
        if self._has_drawn or self._tracer.left_to_chance:
            return "draws or seeds random numbers"
        is_timing = any(reads < _CLOCK_READS_OF_A_WAIT for reads in self._tracer.clock_reads.values())
        return "reads the clock" if is_timing else None

    def _is_own_turn(self) -> bool:
        return not self._importers or not self._importers[-1]

    def _note_draws(self) -> None:
        """What other packages draw as they are imported, such as an id, has no bearing on the rows."""
        self._has_drawn |= self.is_open and self._generators.have_moved() and self._is_own_turn()
