"""Turns an exception into a reply."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import traceback
from collections.abc import Iterator
from typing import Any

_SHIM_FOLDER = os.path.dirname(__file__)
_MOST_MESSAGE_LINES = 12  # Some hold a whole graph or tensor.
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class WorkloadError(Exception):
    """The workload does not have the expected form. The message is the whole story."""

    kind = "broken"
    log = ""


class Unsupported(WorkloadError):
    """This row cannot exist. If both sides say so, it is skipped."""

    kind = "unsupported"


class MissingTool(WorkloadError):
    """The set-up's fault, which ends the run."""

    kind = "missing"


class MissingPackage(MissingTool):
    def __init__(self, package: str, alternative: str = "Or name another interpreter with --python.") -> None:
        super().__init__(f"{package} is not installed. Run `python -m pip install {package}`. {alternative}")


class CompileError(WorkloadError):
    def __init__(self, what: str, log: str) -> None:
        lines = log.strip().splitlines() or [""]
        first = next((line for line in lines if re.search(r"\berror\b.{0,12}:|undefined", line)), lines[0])
        super().__init__(f"{what}: {first.strip()}")
        self.log = "\n".join(lines[max(0, lines.index(first) - 2) :][:40])


def require_package(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise MissingPackage(name) from None


@contextlib.contextmanager
def describe_cause(what: str) -> Iterator[None]:
    """Exporters and compilers wrap the first error in pages of advice."""
    try:
        yield
    except WorkloadError:
        raise
    except Exception as error:
        cause: BaseException = error
        while inner := cause.__cause__ or getattr(cause, "inner_exception", None):
            cause = inner
        described = CompileError(what, f"{type(cause).__name__}: {_COLOURS.sub('', str(cause))}")
        described.log = _format_traceback(cause).partition("\nfrom user code:")[0] + _frames_in_message(error)
        raise described from None


def _frames_in_message(error: BaseException) -> str:
    """A compiler does not run the user's code, so it names their lines in its message."""
    frames = re.findall(
        r'^ +(File ".+", line \d+.*\n(?:    .*\n?)?)', _COLOURS.sub("", str(error)), re.MULTILINE
    )
    return "".join(["\nIt was compiling:\n", *("  " + frame for frame in frames)]) if frames else ""


def _format_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith((_SHIM_FOLDER, "<frozen importlib"))
    ]
    *stack, message = report.format()
    return "".join([*stack, *_COLOURS.sub("", message).splitlines(keepends=True)[:_MOST_MESSAGE_LINES]])


def describe(error: BaseException) -> dict[str, Any]:
    """The error's first line, and its traceback without the shim's and the import system's frames."""
    if isinstance(error, WorkloadError):
        return {"error": str(error), "traceback": error.log, "kind": error.kind}
    first_line = str(error).strip().partition("\n")[0]
    summary = f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
    return {"error": summary, "traceback": _format_traceback(error), "kind": "broken"}
