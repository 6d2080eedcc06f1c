"""Finds the repository's code in other packages' modules and classes, where their own code would call it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from ..introspection import variables_by_module
from .tracer import OwnFiles

_LARGEST_REGISTRY = 100  # Larger ones are tables of data.


def find_patches(own_files: OwnFiles) -> Iterator[Any]:
    modules = variables_by_module()
    files = {name: variables.get("__file__") for name, variables in modules.items()}
    own_modules = {name for name, file in files.items() if isinstance(file, str) and own_files[file]}

    def is_own(value: Any) -> bool:
        kind = type(value)
        if kind is FunctionType:
            return bool(own_files[value.__code__.co_filename])
        return str(members_of(value if issubclass(kind, type) else kind).get("__module__")) in own_modules

    for name in modules.keys() - own_modules:
        for value in list(modules[name].values()):
            if type(value) is dict and "__builtins__" in value:
                continue
            yield from filter(is_own, [value, *_entries_of(value, name)])
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    yield from (each for logger in loggers for each in getattr(logger, "handlers", ()) if is_own(each))


def _entries_of(value: Any, module: str) -> list[Any]:
    """Of a registry, or of a class that the module defines."""
    if issubclass(type(value), type) and members_of(value).get("__module__") == module:
        return [each for each in members_of(value).values() if type(each) is FunctionType]
    if type(value) not in (dict, list) or len(value) > _LARGEST_REGISTRY:
        return []
    return list(value.values() if type(value) is dict else value)


def members_of(kind: type) -> Any:
    """As `vars`, but a metaclass has no say."""
    return type.__dict__["__dict__"].__get__(kind)
