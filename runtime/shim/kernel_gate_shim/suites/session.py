"""A worker that runs a suite. It answers the gate's requests from inside the call of a timer."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
import zlib
from collections.abc import Collection
from types import CodeType
from typing import Any, Callable

from .. import arrays, collector, driving, native
from ..channel import Channel
from ..imports import OwnCodeFinder
from ..introspection import frames_from
from ..leaves import arrays_in
from ..loading import Reply
from ..runtimes import Runtime
from ..worker import Session, answer
from ..workload import Workload
from . import statements
from .call_sites import CallSite
from .closures import Inputs
from .library_use import LibraryWatch
from .script import forgive_existing_folders, run_script
from .timer_call import TimerCall
from .timers import Timers


def _is_on_gpu(array: Any) -> bool:
    return bool(array.is_cuda if arrays.is_tensor(array) else getattr(array, "is_on_gpu", False))


class _Stop:
    """The timer's call that the suite has stopped in."""

    def __init__(self, call: TimerCall, site: CallSite, files: set[str]) -> None:
        self.call, self.site, self.files = call, site, files
        self.has_run = False
        self.error: BaseException | None = None
        self.restorers: list[Callable[[], None]] | None = None

    def find_inputs(self) -> Inputs:
        outwards = frames_from(sys._getframe())  # The suite is waiting further up this stack.
        return Inputs(
            self.call, self._is_of_suite, [each for each in outwards if self._is_of_suite(each.f_code)]
        )

    def _is_of_suite(self, code: CodeType) -> bool:
        return code.co_filename in self.files or code.co_filename == statements.FILE_NAME


class SuiteSession(Session):
    _stop: _Stop

    def __init__(self, runtime: Runtime, finder: OwnCodeFinder, channel: Channel) -> None:
        super().__init__(runtime, finder, channel)
        self._wanted_test: str | None = None
        self._test = ""
        self._lists = False
        self._failures: list[Reply] = []
        self._watch: LibraryWatch | None = None
        self._reached: list[str] | None = None
        self._has_frozen = False

    def open_suite(
        self,
        arguments: list[str],
        module: str,
        directory: str,
        environment: dict[str, str],
        timers: list[str],
        seed: int,
    ) -> Reply:
        """After `load`. The suite's own random numbers are the same in every process, and so are its rows."""
        self._arguments, self._module, self._suite_seed = arguments, module, seed
        self._file = os.path.join(self._finder.snapshot, self._path)
        os.environ.update(environment)
        os.chdir(os.path.join(self._finder.snapshot, directory))
        os.environ["PWD"] = os.getcwd()
        forgive_existing_folders(self._finder.snapshot)
        self._timers = Timers(self._visit, timers, self._finder.snapshot, self._file)
        self._timers.patch_loaded_modules()
        self._finder.after_import = self._timers.patch
        self._seed_suite("")
        return {}

    def list_test_files(self) -> Reply:
        files = self._tests().run_tests(None, self._arguments, self, self._timers)
        own = [os.path.relpath(file, self._finder.snapshot) for file in files]
        return {"files": own, "failures": self._failures}

    def next_timer(self, test: str | None, calls: bool, lists: bool) -> Reply:
        """Starts the suite, and returns at its end. Further such requests reach `_visit`."""
        self._wanted_test, self._lists = test, lists
        self._landmarks.pass_by("the start")
        try:
            if self._runtime.runs_tests:
                self._tests().run_tests(self._file, self._arguments, self, self._timers)
            else:
                run_script(self._file, self._module, self._arguments, self._timers)
        finally:
            self._trace(False)
        return {"call": None, "failures": self._failures}

    def try_call(self) -> Reply:
        """Makes the one call that a listing gives each row."""
        stop = self._stop
        stop.has_run = True
        call, watch, self._watch = stop.call, self._watch, None

        def call_once() -> tuple[Any, bool]:
            call.prepare()
            result = driving.finished(call.run())
            uses_gpu = "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()
            self._runtime.finish("cuda" if uses_gpu else "cpu")
            return result, uses_gpu

        self._trace(True)
        try:
            result, uses_gpu = call_once()
        except Exception as error:
            stop.error = error
            raise
        finally:
            self._trace(False)
        roots = [call.function, call.arguments, call.keywords, call.set_up, call.gradients_of]
        ran, self._reached = self._scout.end_row(roots, call_once) if self._scout else ([], None)
        inputs = stop.find_inputs()
        found = inputs.arrays
        with contextlib.suppress(Exception):
            found += arrays_in(result)
        return {
            "is_on_gpu": any(map(_is_on_gpu, found)) if found else uses_gpu,
            "holds_graph": inputs.holds_graph,
            "foreign_code": watch and watch.foreign_code(ran, inputs.held.values(), stop.files),
            "files": sorted(os.path.relpath(file, self._finder.snapshot) for file in stop.files),
        }

    def find_reach(self) -> Reply:
        return {"reached": self._reached}

    def make_inputs(self, key: str, dtype: str, **_: Any) -> Reply:  # type: ignore[override]
        stop = self._stop
        stop.has_run = True
        self.release()
        self._start_step(1)
        self._level_heap()
        self._memory.start_row()
        stop.call.prepare()
        inputs = stop.find_inputs().by_name

        def prepare(*_: Any) -> None:
            stop.call.prepare()
            if stop.call.set_up is not None:
                inputs.update(stop.find_inputs().by_name)

        prepares = bool(stop.call.gradients_of or stop.call.set_up)
        self._program = self._program_of(
            Workload(dict, stop.call.run, prepare if prepares else None), (inputs,), dtype, key
        )
        return {"has_before_call": prepares}

    def write_inputs(self, values: list[dict[str, Any]], are_new: bool, descriptor: int) -> Reply:
        if self._stop.restorers is None:  # The rest of the suite must find its own values.
            self._stop.restorers = self._program.restorers()
        return super().write_inputs(values, are_new, descriptor)

    def end_collection(self) -> None:
        self._landmarks.pass_by("the first test")
        self._end_set_up()

    def wants_test(self, name: str) -> bool:
        if self._wanted_test not in (None, name):
            return False
        self._test = name
        self._trace(False)
        self._seed_suite(name)
        if self._scout is not None:
            self._scout.start_test()
        self._start_watch()
        return True

    def end_fixtures(self) -> None:
        """Later tests may share them."""
        self._end_set_up()
        self._trace(True)

    def note_failure(self, test: str, failure: Reply) -> None:
        self._failures.append({"test": test, **failure})

    def _open(self, path: str) -> Workload:
        return Workload(dict, dict)  # Each row brings its own functions.

    @staticmethod
    def _tests() -> Any:
        return importlib.import_module(".tests", __package__)  # It needs pytest.

    def _seed_suite(self, place: str) -> None:
        """A row's inputs do not depend on which rows were measured before it."""
        self._seed_generators(self._suite_seed + zlib.crc32(place.encode(errors="replace")))

    def _freeze_once(self) -> None:
        if not self._has_frozen:
            self._has_frozen = True
            collector.freeze()  # Or each row would pay for walking all that the suite has imported.

    def _resume(self) -> None:
        super()._resume()
        self._seed_suite("")
        self._channel.send({"compiles": False})
        self._wanted_test = self._serve()["test"]

    def _trace(self, is_on: bool) -> None:
        if self._scout is not None:
            self._scout.tracer.switch(is_on)

    def _start_watch(self) -> None:
        """There is none before a script's first timer, where its imports would tell nothing."""
        if self._lists:
            self._freeze_once()
            self._watch = LibraryWatch(self._finder.is_own)
            self._trace(True)

    def _end_set_up(self, files: Collection[str] = (), is_for_one_test: bool = False) -> None:
        def is_harness(file: str) -> bool:
            return file == self._file or file in files or file.endswith("conftest.py")

        ran = self._scout.end_set_up(is_harness, is_for_one_test) if self._scout else []
        if self._watch is not None:
            self._watch.note(ran)

    def _visit(self, call: TimerCall) -> None:
        self._trace(False)
        site = CallSite(call, self._finder.snapshot, self._runtime.runs_tests)
        stop = self._stop = _Stop(
            call, site, {self._file, *(frame.f_code.co_filename for frame in site.frames)}
        )
        self._end_set_up(stop.files, is_for_one_test=self._runtime.runs_tests)
        title = site.title()
        self._freeze_once()
        description = {"test": self._test, "title": title, **(self._describe(stop) if self._lists else {})}
        self._channel.send({"call": description, "failures": self._failures})
        self._failures = []
        request = self._serve()
        self._wanted_test = request["test"]
        for restore in stop.restorers or ():
            restore()
        self._drop_row()
        native.release_heap_padding()  # Or the suite's next arrays could never reuse the room of its last.
        del self._stop
        self._seed_suite(f"{self._test} {title}")
        if self._wanted_test not in (None, self._test):
            self._tests().skip_test()
        if call.caller is not None:  # pytest-benchmark takes only one row from a test.
            self._start_watch()
        call.afterwards = functools.partial(self._trace, True)
        if stop.error is not None:
            raise stop.error
        if request["calls"] and not stop.has_run:  # What follows may need its side effects.
            call.prepare()
            call.run()

    def _describe(self, stop: _Stop) -> Reply:
        lines = [
            frame.f_lineno for frame in frames_from(sys._getframe()) if frame.f_code.co_filename == self._file
        ]
        return {
            "details": stop.site.details([list(array.shape) for array in stop.find_inputs().arrays]),
            "line": lines[0] if lines else 1,
            "own_timer": stop.call.own_timer,
            "threads": stop.call.threads,
            "is_graphed": stop.call.is_graphed,
        }

    def _serve(self) -> Reply:
        """Answers requests, and returns the one that asks for the next timer."""
        while True:
            try:
                request, descriptors = self._channel.receive()
            except EOFError:  # The suite might catch it.
                os._exit(0)
            if request["do"] == "next_timer":
                return request
            answer(self._channel, self, request, descriptors)
