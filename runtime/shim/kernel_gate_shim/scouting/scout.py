"""Keeps apart what runs at import, in a set-up and in a row, and draws the conclusions."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any, Callable

from .. import import_hooks
from ..fork_safety import has_children
from ..introspection import frames_from
from ..priming import Landmarks
from .change_watch import ChangeWatch
from .mentions import decides_by_chance
from .pause_search import PauseSearch
from .tracer import Code, OwnFiles, Tracer

_FEWEST_FURTHER_CALLS, _MOST_FURTHER_CALLS, _SECONDS_OF_FURTHER_CALLS = 2, 100, 0.02


class Scout(Landmarks):
    def __init__(self, own_files: OwnFiles, change: ChangeWatch | None) -> None:
        """It starts tracing at once. Without a change, every row counts as reached."""
        self._own_files, self._change = own_files, change
        self.tracer = Tracer(own_files)
        self.pauses = PauseSearch(own_files, self.tracer)
        self._at_import: dict[int, Any] = {}
        self._by_all_rows: set[str] = set()
        self._by_this_test: set[str] = set()
        self._has_met_change = False
        self._hooks = contextlib.ExitStack()
        self._hooks.enter_context(import_hooks.around_executions(self._executing))
        self._hooks.enter_context(import_hooks.around_imports(self._importing))
        self.tracer.hook_frameworks()
        if change is not None:
            self.tracer.follow_others()
        self.tracer.switch(True)

    def pass_by(self, landmark: str) -> None:
        with self.tracer.switched(False):
            self.pauses.pass_by(landmark)

    def running_row(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds a workload's own code, up to the row's `end_row`."""
        return self.tracer.switched(self._is_of_use())

    def start_test(self) -> None:
        """What the one before did after its timer is no set-up."""
        ran, self._by_this_test = self._take(), set()
        self._has_met_change |= self._change is not None and bool(self._change.among(ran))

    def end_set_up(self, is_harness: Callable[[str], bool], is_for_one_test: bool = False) -> list[Any]:
        """Returns what ran in it. A harness mentions all of its rows, so only what it did run counts."""
        self.tracer.switch(False)
        self.pauses.end_load()
        ran = self._take()
        if self._change is None or self._by_all_rows:
            return ran
        running = [Code(frame.f_code, frame.f_globals) for frame in frames_from(sys._getframe())]
        roots = [each for each in ran if not (type(each) is Code and is_harness(each.code.co_filename))]
        if self._has_met_change:  # It may have left a result in a cache, from which this set-up has taken it.
            roots = [*ran, *(each for each in running if is_harness(each.code.co_filename))]
        roots += self._take_chances()
        if not is_for_one_test:
            loaded = (each for each in [*ran, *self._at_import.values()] if type(each) is Code)
            roots += [each for each in loaded if decides_by_chance(each.code)]
        reached = self._change.among(ran) or (self._follow(self._change, roots) if roots else set())
        (self._by_this_test if is_for_one_test else self._by_all_rows).update(reached)
        self._has_met_change |= bool(reached)
        return ran

    def end_row(self, roots: list[Any], call: Callable[[], Any]) -> tuple[list[Any], list[str] | None]:
        """What ran in it, and some of the change that it may use; None if that is not known."""
        self.tracer.switch(False)
        ran = self._take()
        reached = self._find_reach(roots, ran)
        if reached == set():
            try:
                self._call_further(call)
            except Exception:
                return ran, None
            reached = self._find_reach(roots, [*ran, *self._take()])
        self._has_met_change |= reached != set()
        return ran, None if reached is None else sorted(reached)

    def _find_reach(self, roots: list[Any], ran: list[Any]) -> set[str] | None:
        if self._change is None or self.tracer.has_gaps or has_children():
            return None
        self._by_all_rows |= self._change.among(self._at_import.values()) | self._change.read_as_text
        self._at_import.clear()
        reached = self._by_all_rows | self._by_this_test | self._change.among(ran)
        roots = [*roots, *ran, *self._take_chances()]
        return reached or self._follow(self._change, roots)

    def _call_further(self, call: Callable[[], Any]) -> None:
        """A second call often takes another way, perhaps through code that cannot be followed."""
        until = time.monotonic() + _SECONDS_OF_FURTHER_CALLS
        with self.tracer.switched(True):
            for count in range(_MOST_FURTHER_CALLS):
                if count >= _FEWEST_FURTHER_CALLS and time.monotonic() > until:
                    break
                call()

    def _follow(self, change: ChangeWatch, roots: list[Any]) -> set[str]:
        return change.reachable_from(roots, self.tracer.operators)

    def _is_of_use(self) -> bool:
        return (self._change is not None and not self._by_all_rows) or self.pauses.late_imports.takes_more

    def _take(self) -> list[Any]:
        ran, self.tracer.ran = self.tracer.ran, {}
        return list(ran.values())

    def _take_chances(self) -> list[Any]:
        """Another process might take other branches in these."""
        chances, self.tracer.left_to_chance = self.tracer.left_to_chance, {}
        return list(chances.values())

    @contextlib.contextmanager
    def _executing(self, spec: ModuleSpec) -> Iterator[None]:
        is_own = bool(spec.has_location and self._own_files[str(spec.origin)])
        is_traced = is_own and (self._is_of_use() or self.pauses.is_open)
        outer, self.tracer.ran = self.tracer.ran, self._at_import
        try:
            with self.pauses.executing(spec, is_own), self.tracer.switched(is_traced):
                yield
        finally:
            self.tracer.ran = outer

    @contextlib.contextmanager
    def _importing(self, name: str) -> Iterator[None]:
        with self.tracer.switched(False):
            yield
            self.tracer.hook_frameworks()
            self.pauses.pass_by(name)
