"""Steers imports to this side's snapshot, and records where code came from so that the gate can check."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, Callable

from .introspection import variables_by_module


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


class OwnCodeFinder:
    """Goes before every other finder, including those that editable installs add."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._snapshot: str = plan["snapshot"]
        self._roots: list[str] = plan["roots"]
        self._mirrors: list[str] = plan["mirrors"]
        self._environments: list[str] = plan["environments"]
        self._shared_modules: list[str] = plan["shared_modules"]
        self._missing: set[str] = set()
        self._opened: set[str] = set()
        self._written: set[str] = set()
        self._reported: set[str] = set()
        self._search_path_as_given = list(sys.path)
        self._last_resort: str | None = None
        self.after_import: Callable[[ModuleType], object] | None = None

    @property
    def snapshot(self) -> str:
        return self._snapshot

    def install(self) -> None:
        moved = [self._in_snapshot(entry) for entry in sys.path]
        self._roots += [entry for entry in moved if entry and entry not in self._roots]
        sys.path[:] = [entry for entry, own in zip(sys.path, moved) if not own]
        self._put_first(self._roots)
        sys.meta_path.insert(0, self)

    def load_workload(self, relative_path: str) -> ModuleType:
        """Imports the file as part of its package if it is in one, and with its siblings in reach."""
        file = os.path.join(self._snapshot, relative_path)
        folder = top = os.path.dirname(file)
        names = [os.path.splitext(os.path.basename(file))[0]]
        while top != self._snapshot and os.path.exists(os.path.join(top, "__init__.py")):
            top, package = os.path.split(top)
            names.insert(0, package)
        if top not in self._roots:
            self._roots.insert(0, top)
            self._put_first([top])
        if folder not in self._roots:
            # Siblings inside a package can be imported by bare name too, but hide nothing that is installed.
            self._last_resort = folder
            sys.path.append(folder)
        sys.argv[:] = [file]

        name = ".".join(names)
        if len(names) > 1 and importlib.util.find_spec(names[0]):
            try:
                importlib.import_module(".".join(names[:-1]))
            except ModuleNotFoundError as error:
                # An installed build of the package may leave the workload's own folder out.
                if not name.startswith(f"{error.name}."):
                    raise
        if getattr(sys.modules.get(name), "__file__", None) == file:
            return sys.modules[name]
        return self._execute(name + "_workload" if name in sys.modules else name, file)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if any(name == shared or name.startswith(shared + ".") for shared in self._shared_modules):
            return PathFinder.find_spec(name, self._search_path_as_given) if path is None else None
        spec = self._find_in_own_folders(name, path) or self._ask_other_finders(name, path, target)
        if spec is not None:
            spec = self._redirect(spec)
        if spec is None:
            self._missing.add(name)
        elif self.after_import is not None and type(spec.loader) is SourceFileLoader:
            execute, after_import = spec.loader.exec_module, self.after_import
            vars(spec.loader)["exec_module"] = lambda module: (execute(module), after_import(module))
        return spec

    def is_own(self, file: str) -> bool:
        """Whether it is in the snapshot, or in what the build installed."""
        return any(_is_within(file, folder) for folder in (self._snapshot, *self._roots))

    def watch_files(self) -> None:
        """Slows every audited event down, so it is never on in a timed process."""

        def record(event: str, arguments: tuple[Any, ...]) -> None:
            if event in ("open", "ctypes.dlopen") and isinstance(arguments[0], (str, bytes, os.PathLike)):
                file = os.path.abspath(os.fsdecode(arguments[0]))
                self._opened.add(file)
                if event == "open" and arguments[2] & (os.O_TRUNC | os.O_APPEND):
                    self._written.add(file)

        sys.addaudithook(record)

    def origins(self) -> dict[str, Any]:
        """Each module is reported once."""
        resolved_folders: dict[str, str] = {}

        def resolve(file: str) -> str:
            folder, name = os.path.split(file)
            if folder not in resolved_folders:
                resolved_folders[folder] = os.path.realpath(folder)
            return os.path.realpath(file) if os.path.islink(file) else f"{resolved_folders[folder]}/{name}"

        modules = {}
        for name, variables in variables_by_module().items():
            if name in self._reported:
                continue
            self._reported.add(name)
            file = variables.get("__file__")
            if isinstance(file, str) and os.path.isabs(file):
                modules[name] = resolve(file)
        opened = [resolve(file) for file in list(self._opened)]
        written = [resolve(file) for file in list(self._written)]
        return {"modules": modules, "opened": opened, "written": written, "missing": sorted(self._missing)}

    @staticmethod
    def _put_first(folders: list[str]) -> None:
        sys.path[:0] = folders
        inherited = os.environ.get("PYTHONPATH")
        os.environ["PYTHONPATH"] = os.pathsep.join([*folders, inherited] if inherited else folders)

    @staticmethod
    def _execute(name: str, file: str) -> ModuleType:
        spec = importlib.util.spec_from_file_location(name, file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{file} is not a Python file")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _in_snapshot(self, path: str) -> str | None:
        """The snapshot's twin of a path in the working tree or in the build's copy of it."""
        real = os.path.realpath(path)
        if _is_within(real, self._snapshot) or any(_is_within(real, folder) for folder in self._environments):
            return None
        for mirror in self._mirrors:
            if _is_within(real, mirror):
                return self._snapshot + real[len(mirror) :]
        return None

    def _find_in_own_folders(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        if name in sys.builtin_module_names:
            return None
        # In sys.path's order, where the workload may have put folders of its own first.
        folders = [
            entry
            for entry in (sys.path if path is None else path)
            if entry in self._roots or _is_within(str(entry), self._snapshot)
        ]
        if path is None and self._last_resort in folders:
            folders.remove(self._last_resort)
        spec = PathFinder.find_spec(name, folders)
        return spec if spec is not None and spec.has_location else None

    def _ask_other_finders(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    return spec
        return None

    def _redirect(self, spec: ModuleSpec) -> ModuleSpec | None:
        twin = self._in_snapshot(spec.origin) if spec.origin and spec.has_location else None
        if twin is not None:
            if not os.path.exists(twin):
                # Returning None would let the next finder load the working tree's file.
                self._missing.add(spec.name)
                raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
            return importlib.util.spec_from_file_location(spec.name, twin)
        folders = list(spec.submodule_search_locations or ()) if "." not in spec.name else []
        twins = [self._in_snapshot(folder) for folder in folders]
        if any(twins):
            spec.submodule_search_locations = [twin or folder for twin, folder in zip(twins, folders)]
        return spec
