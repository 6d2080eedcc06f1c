"""The imports after a landmark that a primed server can make ahead of their turn, with the same result."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from importlib.machinery import ModuleSpec

from .. import inductor_start
from ..fork_safety import count_threads
from ..introspection import frames_from
from .mentions import may_patch
from .tracer import OwnFiles, Tracer

_SECONDS_OF_A_PROBE = 1  # At the least.
# They import parts of themselves when first needed, and take nothing from other modules as they do.
_FRAMEWORKS = ("torch", "triton")


class LateImports:
    def __init__(self, own_files: OwnFiles, tracer: Tracer) -> None:
        self._own_files, self._tracer = own_files, tracer
        self._came_probed = inductor_start.has_probed_cpu()
        self._found: list[tuple[str, str, float]] = []
        self._unfinished = {""}
        self._own_executions = 0
        self._may_be_patched = False
        self.takes_more = True
        sys.addaudithook(self._note_setting)

    def start_over(self, importers: list[str]) -> None:
        """At a landmark. `importers` are the packages that are half imported there; "" is the repository."""
        self._found, self._unfinished = [], {"", *importers}
        self._may_be_patched, self.takes_more = False, True
        self._tracer.started.clear()

    def describe(self) -> list[tuple[str, str, float]]:
        """Each module with its file and its seconds."""
        found = [each for each in self._found if each[0] != inductor_start.CPU_PROBE]
        if self.takes_more and inductor_start.has_probed_cpu() and not self._came_probed:
            probe = sys.modules[inductor_start.CPU_PROBE]
            found.append((probe.__name__, str(probe.__file__), _SECONDS_OF_A_PROBE))
        return found

    @contextlib.contextmanager
    def executing(self, spec: ModuleSpec, package: str, importers: list[str]) -> Iterator[None]:
        self._own_executions += not package
        is_outermost = package not in self._unfinished and self._unfinished.issuperset(importers)
        if not (self.takes_more and is_outermost and spec.has_location and self._is_unpatched(package)):
            yield
            return
        before, start, found = (count_threads(), self._own_executions), time.monotonic(), self._found
        yield
        if found is self._found:  # Else a landmark lies within it.
            self.takes_more &= before == (count_threads(), self._own_executions)  # Later ones may need it.
            found += [(spec.name, str(spec.origin), time.monotonic() - start)] if self.takes_more else []

    def _is_unpatched(self, package: str) -> bool:
        """A module keeps what it takes from others, so it must come after whatever may have replaced that."""
        if package in _FRAMEWORKS:
            return True
        running = (
            frame.f_code
            for frame in frames_from(sys._getframe())
            if self._own_files[frame.f_code.co_filename]
        )
        self._may_be_patched |= any(map(may_patch, [*self._tracer.started.values(), *running]))
        self._tracer.started.clear()
        return not self._may_be_patched

    def _note_setting(self, event: str, _: tuple[object, ...]) -> None:
        """A module may read the environment as it is imported."""
        if event in ("os.putenv", "os.unsetenv"):
            helpers = (__name__, os.__name__, "collections.abc")
            setter = next(
                frame
                for frame in frames_from(sys._getframe())
                if frame.f_globals.get("__name__") not in helpers
            )
            self.takes_more &= not self._own_files[setter.f_code.co_filename]
