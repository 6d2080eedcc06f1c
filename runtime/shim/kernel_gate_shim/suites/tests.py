"""Runs pytest, in this process and in the order in which the tests were collected."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Generator
from typing import Any, Protocol

import pytest

from .. import errors
from .timers import Timers

# Of pytest and its plug-ins: what would start other processes, stop early, trace calls or hide a crash.
_OPTIONS = {
    "numprocesses": 0,
    "dist": "no",
    "maxfail": 0,
    "no_cov": True,
    "capture": "no",
    "color": "no",
    "no_header": True,
    "reruns": 0,
    "continue_on_collection_errors": True,
    "benchmark_skip": False,
    "benchmark_compare_fail": None,
    "benchmark_histogram": [],
}


class Listener(Protocol):
    def end_collection(self) -> None: ...
    def wants_test(self, name: str) -> bool: ...
    def end_fixtures(self) -> None: ...
    def note_failure(self, test: str, failure: dict[str, Any]) -> None: ...


class _Plugin:
    def __init__(self, file: str | None, listener: Listener, timers: Timers) -> None:
        self._file, self._listener, self._timers = file, listener, timers
        self.files: dict[str, None] = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        vars(early_config.known_args_namespace).update(_OPTIONS)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        vars(config.option).update(_OPTIONS, collectonly=self._file is None)
        if self._file is not None:
            typed = [word.partition("::") for word in config.args]
            own = [test for path, _, test in typed if os.path.abspath(path) == _original_of(self._file)]
            config.args[:] = [f"{self._file}::{test}" for test in own] if own and all(own) else [self._file]
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        places = {id(item): place for place, item in enumerate(items)}
        yield
        items.sort(key=lambda item: places.get(id(item), len(places)))
        self.files.update(dict.fromkeys(str(item.path) for item in items))

    def pytest_collection_finish(self) -> None:
        self._timers.patch_loaded_modules()  # pytest imports tests and plug-ins by its own means.
        self._listener.end_collection()

    @pytest.hookimpl(optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool:
        """A test lasts as long as the gate measures it."""
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool | None:
        """pytest's own way to skip a test takes milliseconds, and a process may pass hundreds."""
        if self._listener.wants_test(_name_of(item)):
            return None
        item.session._setupstate.teardown_exact(nextitem)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._listener.end_fixtures()

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        is_test = isinstance(node, pytest.Item)
        if not is_test and self._file is None and os.path.isfile(node.path):
            self.files[str(node.path)] = None  # Its own process will tell why.
            return
        failure = errors.describe(error.__cause__ if not is_test and error.__cause__ else error)
        failure["traceback"] = "".join(_from_first_frame_in(str(node.path), failure["traceback"]))
        failure["is_benchmark"] = not is_test or "benchmark" in getattr(node, "fixturenames", ())
        self._listener.note_failure(_name_of(node) if is_test else "", failure)


def _original_of(file: str) -> str:
    """Of a version that one side has lent to the other."""
    return file.replace("_at_base.py", ".py").replace("_at_head.py", ".py")


def _name_of(item: Any) -> str:
    return str(item.nodeid).partition("::")[2]


def _from_first_frame_in(file: str, traceback: str) -> list[str]:
    lines = traceback.splitlines(keepends=True)
    return lines[next((index for index, line in enumerate(lines) if f'File "{file}"' in line), 0) :]


def skip_test() -> None:
    pytest.skip("The gate does not need it in this process.")


def run_tests(file: str | None, arguments: list[str], listener: Listener, timers: Timers) -> list[str]:
    """Runs those of `file`. Without one, it only collects, and returns the files that have tests."""
    plugin = _Plugin(file, listener, timers)
    sys.argv[:] = ["pytest", *arguments]
    sys.path.insert(0, os.getcwd())
    with contextlib.redirect_stderr(io.StringIO()) if file is None else contextlib.nullcontext() as complaint:
        status = pytest.main(arguments, [plugin])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        lines = [line for line in (complaint.getvalue() if complaint else "").splitlines() if line.strip()]
        causes = [line for line in lines if "error" in line.lower() and "usage" not in line] or [
            f"status {status}"
        ]
        failure = errors.WorkloadError(f"pytest stopped: {causes[-1].removeprefix('E ').strip()}")
        failure.log = "\n".join(lines)
        raise failure
    return list(plugin.files)
