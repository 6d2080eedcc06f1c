"""Turns an exception into a reply."""

from __future__ import annotations

import os
import traceback
from typing import Any

_SHIM_FOLDER = os.path.dirname(__file__)


class WorkloadError(Exception):
    """The workload does not have the expected form. The message is the whole story."""


def describe(error: BaseException) -> dict[str, Any]:
    """The error's first line, and its traceback without the shim's and the import system's frames."""
    if isinstance(error, WorkloadError):
        return {"error": str(error), "traceback": ""}
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith((_SHIM_FOLDER, "<frozen importlib"))
    ]
    first_line = str(error).strip().partition("\n")[0]
    summary = f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
    return {"error": summary, "traceback": "".join(report.format())}
