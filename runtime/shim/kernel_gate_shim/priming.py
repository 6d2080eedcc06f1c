"""Turns a worker into a primed server: it pauses within its imports, and its forks go on from there."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any, Callable

from . import forking, import_hooks, inductor_start, triton_start
from .channel import Channel
from .fork_safety import ForkSafety


class Landmarks:
    """Hears of the places at which a file's run could pause. This one does nothing about them."""

    def pass_by(self, landmark: str) -> None:
        """The ends of imports are landmarks too, but need no call."""


class Primer(Landmarks):
    def __init__(self, pause: dict[str, Any], channel: Channel, resume: Callable[[], None]) -> None:
        """`pause` is what a scout has found. `resume` runs in each fork, before it goes on."""
        self._pause, self._channel, self._resume = pause, channel, resume
        self._safety = ForkSafety()
        self._until_pause = contextlib.ExitStack()
        self._until_pause.enter_context(import_hooks.around_imports(self._importing))
        self._until_pause.enter_context(forking.asking_nvml())
        self._has_paused = False

    def pass_by(self, landmark: str) -> None:
        if landmark != self._pause["landmark"] or self._has_paused:
            return
        self._has_paused = True
        late_imports = self._pause["late_imports"]
        self._refuse_unless(not self._safety.find_obstacle(), len(late_imports))
        for index, (name, file) in enumerate(late_imports):
            self._refuse_unless(_imports(name, file) and not self._safety.find_obstacle(), index)
        if any(name.startswith("torch._inductor") for name, _ in late_imports):
            inductor_start.preload()
        elif "triton" in sys.modules:
            triton_start.preload()
        if any(name == inductor_start.CPU_PROBE for name, _ in late_imports):
            inductor_start.probe_cpu()
        self._refuse_unless(not self._safety.find_obstacle(), len(late_imports))
        self._until_pause.close()
        forking.serve_forks(self._channel, {"has_paused": True})
        self._resume()

    @contextlib.contextmanager
    def _importing(self, name: str) -> Iterator[None]:
        yield
        self.pass_by(name)

    def _refuse_unless(self, is_safe: bool, safe_imports: int) -> None:
        if not is_safe:
            self._channel.send({"has_paused": False, "safe_imports": safe_imports})
            os._exit(0)


def _imports(name: str, file: str) -> bool:
    try:
        spec = importlib.import_module(name).__spec__
    except Exception:
        return False
    return spec is None or spec.origin == file
