"""Runs a script, or a module as `python -m` does."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
import sys
import tokenize
from types import ModuleType
from typing import Any

from .timers import Timers

_DECORATOR = "__kernel_gate_timer__"


def forgive_existing_folders(snapshot: str) -> None:
    """Every process runs the suite from its start, and an earlier one has made the folder for its results."""
    real = os.mkdir

    def mkdir(path: Any, *arguments: Any, **keywords: Any) -> None:
        try:
            real(path, *arguments, **keywords)
        except FileExistsError:
            if not (os.path.isdir(path) and os.fsdecode(os.path.abspath(path)).startswith(snapshot)):
                raise

    vars(os)["mkdir"] = mkdir


def run_script(file: str, module_name: str, arguments: list[str], timers: Timers) -> None:
    main = ModuleType("__main__")
    main.__file__ = file
    sys.argv[:] = [file, *arguments]
    sys.path.insert(0, os.getcwd() if module_name else os.path.dirname(os.path.realpath(file)))
    if module_name:
        name = f"{module_name}.__main__" if os.path.basename(file).startswith("__main__") else module_name
        main.__spec__ = importlib.util.spec_from_file_location(name, file)
        main.__package__ = name.rpartition(".")[0]
        if main.__package__:
            importlib.import_module(main.__package__)
    with tokenize.open(file) as source:
        syntax = ast.parse(source.read(), file)
    # A timer that the script itself defines is called before the script is over, so it cannot be patched.
    for owner in (node for node in ast.walk(syntax) if isinstance(node, (ast.Module, ast.stmt))):
        names = timers.own_timers_in(main, owner.name if isinstance(owner, ast.ClassDef) else "")
        for node in ast.iter_child_nodes(owner) if names else ():
            if isinstance(node, ast.FunctionDef) and node.name in names:
                place = node.decorator_list[0] if node.decorator_list else node
                node.decorator_list.append(ast.copy_location(ast.Name(_DECORATOR, ast.Load()), place))
    vars(main)[_DECORATOR] = timers.own_timer
    sys.modules["__main__"] = main
    try:
        exec(compile(syntax, file, "exec", dont_inherit=True), vars(main))
    except SystemExit as end:
        if end.code:
            raise
