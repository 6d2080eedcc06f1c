"""The first server: imports a runtime once, and forks workers. It runs no workload code."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import os
import sys
import tempfile
import traceback
from typing import Any, NoReturn

from . import bytecode, collector, errors, forking, inductor_start, triton_start
from .audit import AuditSession
from .channel import Channel
from .imports import OwnCodeFinder
from .runtimes import Runtime
from .suites.session import SuiteSession
from .worker import Session, answer

_GATE_DESCRIPTOR = 3


def _work(channel: Channel, request: dict[str, Any], runtime: Runtime) -> NoReturn:
    try:
        faulthandler.enable()
        os.environ.update(request["environment"])
        tempfile.tempdir = None
        os.chdir(request["imports"]["snapshot"])
        finder = OwnCodeFinder(request["imports"])
        finder.install()
        if request["audit"]:
            session: Session = AuditSession(runtime, finder, channel, request["audit"])
        else:
            session = (SuiteSession if runtime.runs_suite else Session)(runtime, finder, channel)
        while True:
            answer(channel, session, *channel.receive())
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _import_runtime(name: str) -> Runtime:
    with forking.asking_nvml(), collector.paused():
        runtime: Runtime = importlib.import_module(f".runtimes.{name}", __package__).RUNTIME
        for module in os.environ.get("KERNEL_GATE_PRELOAD", "").split():
            importlib.import_module(module)
        with contextlib.suppress(ImportError):
            importlib.import_module("numpy.random")  # So that it can be seeded before a workload is imported.
    return runtime


def serve() -> None:
    channel = Channel(_GATE_DESCRIPTOR)
    if folder := os.environ.get("KERNEL_GATE_BYTECODE"):
        with contextlib.suppress(OSError):
            bytecode.cache_in(folder)
    try:
        runtime = _import_runtime(sys.argv[1])
    except Exception as error:
        is_missing = isinstance(error, ModuleNotFoundError) and "." not in (error.name or ".")
        channel.send(
            errors.describe(errors.MissingPackage(getattr(error, "name", "")) if is_missing else error)
        )
        return

    def warm_up(device: str, is_audit: bool, will_compile: bool) -> None:
        runtime.warm_up(device)
        if will_compile and "torch" in sys.modules:
            inductor_start.preload()
            if device == "cpu":
                inductor_start.probe_cpu()
        if is_audit and device == "cuda":  # It has no primed servers to do that.
            triton_start.preload()

    _work(channel, forking.serve_forks(channel, runtime.versions(), warm_up), runtime)
