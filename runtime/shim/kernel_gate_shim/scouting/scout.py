"""Keeps apart what runs at import, in a set-up and in a row, and draws the conclusions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any, Callable

from .. import import_hooks
from ..priming import Landmarks
from .change_watch import ChangeWatch
from .pause_search import PauseSearch
from .tracer import Code, OwnFiles, Tracer


class Scout(Landmarks):
    def __init__(self, own_files: OwnFiles, change: ChangeWatch | None) -> None:
        """It starts tracing at once. Without a change, every row counts as reached."""
        self._own_files, self._change = own_files, change
        self.tracer = Tracer(own_files)
        self.pauses = PauseSearch(own_files, self.tracer)
        self._at_import: dict[int, Any] = {}
        self._by_all_rows: set[str] = set()
        self._by_this_test: set[str] = set()
        self._has_test_met_change = False
        self._hooks = contextlib.ExitStack()
        self._hooks.enter_context(import_hooks.around_executions(self._executing))
        self._hooks.enter_context(import_hooks.around_imports(self._importing))
        self.tracer.leave_out_compilers()
        if change is not None:
            self.tracer.follow_threads()
        self.tracer.switch(True)

    def pass_by(self, landmark: str) -> None:
        with self.tracer.switched(False):
            self.pauses.pass_by(landmark)

    def running_row(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds a workload's own code, up to the row's `end_row`."""
        return self.tracer.switched(self._change is not None and not self._by_all_rows)

    def start_test(self) -> None:
        """What the one before did after its timer is no set-up."""
        self.tracer.ran, self._by_this_test = {}, set()

    def end_set_up(self, is_harness: Callable[[str], bool], is_for_one_test: bool = False) -> list[Any]:
        """Returns what ran in it. A harness mentions all of its rows, so only what it did run counts."""
        self.tracer.switch(False)
        self.pauses.end_load()
        ran = self._take()
        if self._change is None:
            return ran
        harness = [each for each in ran if type(each) is Code and is_harness(each.code.co_filename)]
        roots = [each for each in ran if not (type(each) is Code and is_harness(each.code.co_filename))]
        # That test may have left a result in a cache, which this one would otherwise have made itself.
        roots += harness if is_for_one_test and self._has_test_met_change else []
        roots += self._take_chances()
        reached = self._change.among(ran) | (self._change.reachable_from(roots) if roots else set())
        (self._by_this_test if is_for_one_test else self._by_all_rows).update(reached)
        self._has_test_met_change |= is_for_one_test and bool(reached)
        return ran

    def end_row(self, roots: list[Any]) -> tuple[list[Any], list[str] | None]:
        """What ran in it, and all of the change that it may use; None if that is not known."""
        self.tracer.switch(False)
        ran = self._take()
        if self._change is None or self.tracer.has_gaps:
            return ran, None
        self._by_all_rows |= self._change.among(self._at_import.values()) | self._change.read_as_text
        self._at_import.clear()
        reached = self._by_all_rows | self._by_this_test | self._change.among(ran)
        chances = self._take_chances()
        return ran, sorted(reached or self._change.reachable_from([*roots, *ran, *chances]))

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
        is_traced = is_own and (self._change is not None or self.pauses.is_open)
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
            self.tracer.leave_out_compilers()
            self.pauses.pass_by(name)
