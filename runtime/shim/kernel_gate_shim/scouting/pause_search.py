"""Finds how far a primed server may run a file, and what else it may import for its forks."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any

from .. import forking, inductor_start
from ..fork_safety import ForkSafety, GeneratorWatch, count_threads
from .tracer import OwnFiles, Tracer

# A library has thousands of modules, and a look takes a millisecond or two.
_SECONDS_BETWEEN_LOOKS = 0.025
_SECONDS_OF_A_PROBE = 1  # At the least.
_FRAMES_BELOW_A_SETTER = 4  # As in `os.environ.setdefault`.


class PauseSearch:
    def __init__(self, own_files: OwnFiles, tracer: Tracer) -> None:
        self._own_files, self._tracer = own_files, tracer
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
        self._came_probed = inductor_start.has_probed_cpu()
        self._late_imports: list[tuple[str, str, float]] = []
        self._takes_late_imports = True
        self._importers: list[str] = []
        """For each module that is being executed, its top package, or nothing if it is the repository's."""
        self._unfinished = {""}
        """The same at the landmark. Their modules cannot be imported early."""
        self._own_executions = 0
        sys.addaudithook(self._note_setting)

    def describe(self) -> dict[str, Any]:
        late_imports = [each for each in self._late_imports if each[0] != inductor_start.CPU_PROBE]
        if self._takes_late_imports and inductor_start.has_probed_cpu() and not self._came_probed:
            probe = sys.modules[inductor_start.CPU_PROBE]
            late_imports.append((probe.__name__, str(probe.__file__), _SECONDS_OF_A_PROBE))
        return {
            "landmark": self._landmark,
            "seconds": self._seconds,
            "late_imports": late_imports,
            "draws": self._draws,
            "obstacle": self._obstacle,
            "seconds_of_load": self._seconds_of_load,
        }

    def pass_by(self, landmark: str) -> None:
        now = time.monotonic()
        if not self.is_open or (self._importers and now - self._looked < _SECONDS_BETWEEN_LOOKS):
            return
        self._looked = now
        # What is drawn before the pause would be the same in all pairs.
        self._note_draws()
        has_drawn = self._has_drawn or bool(self._tracer.left_to_chance)
        if obstacle := "draws or seeds random numbers" if has_drawn else self._safety.find_obstacle():
            self._obstacle = self._obstacle or f"code near `{self._latest_import}` {obstacle}"
            if has_drawn:
                self.close()
            return
        self._landmark, self._seconds, self._late_imports, self._obstacle = (
            landmark,
            now - self._started,
            [],
            "",
        )
        self._draws = self._generators.digest()
        self._takes_late_imports, self._unfinished = True, {"", *self._importers}

    def end_load(self) -> None:
        self._seconds_of_load = self._seconds_of_load or self._imported - self._started
        self.close()

    def close(self) -> None:
        self.is_open = False
        self._while_open.close()

    @contextlib.contextmanager
    def executing(self, spec: ModuleSpec, is_own: bool) -> Iterator[None]:
        self._own_executions += is_own
        package = "" if is_own else spec.name.partition(".")[0]
        is_outermost = (
            spec.has_location
            and package not in self._unfinished
            and self._unfinished.issuperset(self._importers)
        )
        changes_hands = is_own != self._is_own_turn()
        if changes_hands:
            self._note_draws()
        self._importers.append(package)
        try:
            with self._weighing(spec) if is_outermost else contextlib.nullcontext():
                yield
        finally:
            if changes_hands:
                self._note_draws()
            self._importers.pop()
            self._latest_import, self._imported = spec.name, time.monotonic()

    def _is_own_turn(self) -> bool:
        return not self._importers or not self._importers[-1]

    def _note_draws(self) -> None:
        """What other packages draw as they are imported, such as an id, has no bearing on the rows."""
        self._has_drawn |= self.is_open and self._generators.have_moved() and self._is_own_turn()

    @contextlib.contextmanager
    def _weighing(self, spec: ModuleSpec) -> Iterator[None]:
        before, start, landmark = (count_threads(), self._own_executions), time.monotonic(), self._landmark
        yield
        if landmark != self._landmark:  # The pause lies within it.
            return
        # What follows may need this one.
        self._takes_late_imports &= before == (count_threads(), self._own_executions)
        if self._takes_late_imports:
            self._late_imports.append((spec.name, str(spec.origin), time.monotonic() - start))

    def _note_setting(self, event: str, _: tuple[Any, ...]) -> None:
        """A module may read the environment as it is imported."""
        if event not in ("os.putenv", "os.unsetenv"):
            return
        frame = sys._getframe(1)
        for _depth in range(_FRAMES_BELOW_A_SETTER):
            if frame.f_globals.get("__name__") not in (os.__name__, "collections.abc"):
                break
            frame = frame.f_back or frame
        self._takes_late_imports &= not self._own_files[frame.f_code.co_filename]
