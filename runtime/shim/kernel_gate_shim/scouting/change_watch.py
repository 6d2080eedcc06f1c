"""Tells which of a change's functions and files some code has used, or could use later."""

from __future__ import annotations

import contextlib
import functools
import gc
import glob
import importlib.util
import inspect
import linecache
import sys
import threading
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from .patches import find_patches
from .references import References
from .tracer import Code, OwnFiles

_FRAMES_BELOW_A_READER = 5


class ChangeWatch:
    def __init__(self, edits: dict[str, list[dict[str, Any]]], files: list[str], own_files: OwnFiles) -> None:
        """`edits` has the changed functions of those `files` in which nothing else changed. Paths are whole.

        From now on, imports take those from memory, so any opening of a changed file is a use of it.
        """
        self._edits, self._files, self._own_files = edits, files, own_files
        self._imported: set[str] = set()
        self._scanned_modules = 0
        self._has_given_up = False
        self._patches: list[Any] = []
        self.read_as_text: set[str] = set()
        """The changed functions whose source was asked for, as TorchScript does."""
        for file in map(Path, files):
            for compiled in file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc"):
                compiled.unlink()
        self._serve({file: Path(file).read_bytes() for file in edits})
        self._watch_readers()

    def among(self, ran: Iterable[Any]) -> set[str]:
        """`ran` is from a Tracer."""
        return self._changed(each.code for each in ran if type(each) is Code)

    def reachable_from(self, roots: list[Any], operators: dict[str, Any]) -> set[str]:
        if self._has_given_up:  # It would take seconds again, for each row.
            return set(self._files)
        try:
            found = References([*roots, *self._find_callbacks()], self._own_files, operators)
        except Exception:  # An object that cannot be looked into is no fault of the workload's.
            return set(self._files)
        self._has_given_up = not found.is_whole
        if self._has_given_up:
            return set(self._files)
        reached = self._changed(found.codes)
        # A module can be had in more ways than can be followed.
        for file in self._imported:
            names = {each["name"] for each in self._edits[file] if not each["is_method"]}
            reached |= {f"{file}:{name}" for name in names & found.names}
        for path in map(Path, set(self._files) - self._imported):
            if found.texts & {path.name, path.parent.name if path.stem == "__init__" else path.stem}:
                reached.add(str(path))
        return reached | {file for file in self._files if file.endswith(".py") and found.may_import_more}

    def _find_callbacks(self) -> list[Any]:
        """What Python or another package may call by itself."""
        threads = [thread for thread in threading.enumerate() if thread is not threading.main_thread()]
        if self._scanned_modules != len(sys.modules):
            self._scanned_modules, self._patches = len(sys.modules), list(find_patches(self._own_files))
        return [*threads, *gc.callbacks, *self._patches]

    def _changed(self, codes: Iterable[CodeType]) -> set[str]:
        return {
            name
            for code in codes
            if code.co_name != "<module>"
            for name in self._changed_at(self._own_files[code.co_filename], code.co_firstlineno)
        }

    def _changed_at(self, file: str, line: int | None) -> list[str]:
        functions = self._edits.get(file, ())
        return [
            f"{file}:{each['name']}"
            for each in functions
            if line is None or each["first"] <= line <= each["last"]
        ]

    def _serve(self, sources: dict[str, bytes]) -> None:
        usual = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            file = self._own_files[loader.path]
            if file not in sources:
                return usual(loader, name)
            self._imported.add(file)
            lines = [line + "\n" for line in importlib.util.decode_source(sources[file]).split("\n")]
            linecache.cache[loader.path] = (len(sources[file]), None, lines, loader.path)
            return loader.source_to_code(sources[file], loader.path)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def _watch_readers(self) -> None:
        usual = inspect.findsource

        @functools.wraps(usual)
        def findsource(subject: Any) -> tuple[list[str], int]:
            lines, start = usual(subject)
            # Triton's kernels keep their functions, where they can be found.
            if not (inspect.isframe(subject) or inspect.istraceback(subject) or _is_triton(sys._getframe(1))):
                is_whole = inspect.isclass(subject) or inspect.ismodule(subject)
                with contextlib.suppress(TypeError):
                    file = self._own_files[inspect.getfile(subject)]
                    self.read_as_text.update(self._changed_at(file, None if is_whole else start + 1))
            return lines, start

        vars(inspect)["findsource"] = findsource


def _is_triton(frame: FrameType) -> bool:
    for _ in range(_FRAMES_BELOW_A_READER):
        if frame.f_globals is not vars(inspect):
            break
        frame = frame.f_back or frame
    return str(frame.f_globals.get("__name__")).startswith("triton.")
