"""Keeps compiled modules in the gate's cache, by their source.

Python's own cache is of no use to a fresh snapshot, and many containers turn it off and ship without one.
"""

from __future__ import annotations

import _imp
import contextlib
import marshal
import os
import sys
import time
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType
from typing import Any

from .artefacts import short_hash, write_whole

_DAY = 24 * 3600
_KEPT_SECONDS = 14 * _DAY


def cache_in(folder: str) -> None:
    """For all that this process and its forks import from now on."""
    os.makedirs(folder, exist_ok=True)
    _evict(folder)
    compile_source = SourceFileLoader.source_to_code
    flavour = f"{sys.version} {sys.flags.optimize}".encode() + MAGIC_NUMBER

    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        if options or type(data) is not bytes:
            return compile_source(loader, data, path, *more, **options)
        entry = os.path.join(folder, short_hash([flavour, data]))
        try:
            with open(entry, "rb") as file:
                code: CodeType = marshal.loads(file.read())
            _imp._fix_co_filename(code, os.fspath(path))  # type: ignore[attr-defined]
        except (OSError, EOFError, ValueError, TypeError):
            code = compile_source(loader, data, path, *more)
            with contextlib.suppress(OSError):
                write_whole(entry, marshal.dumps(code))
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def _evict(folder: str) -> None:
    """At most once a day, since there may be thousands of entries."""
    marker, now = os.path.join(folder, "swept"), time.time()
    with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
        if os.path.exists(marker) and now - os.path.getmtime(marker) < _DAY:
            return
        write_whole(marker, b"")
        for entry in os.scandir(folder):
            if now - entry.stat().st_mtime > _KEPT_SECONDS:
                os.remove(entry.path)
