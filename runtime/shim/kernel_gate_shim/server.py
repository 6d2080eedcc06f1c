"""The fork server: imports a runtime once, then forks a fresh worker on request. It runs no workload code."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

from . import collector, errors, native, preloading
from .audit import AuditSession
from .channel import Channel
from .imports import OwnCodeFinder
from .runtimes import Runtime
from .suites.session import SuiteSession
from .worker import Session, answer

_GATE_DESCRIPTOR = 3
_ASK_NVML = "PYTORCH_NVML_BASED_CUDA_CHECK"


def _become_worker(request: dict[str, Any], descriptors: list[int], runtime: Runtime) -> NoReturn:
    try:
        socket, log = descriptors
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        native.become_worker(request["layout_seed"])
        _padding = [
            bytes(size % 480) for size in range(request["layout_seed"] % 4096)
        ]  # For Python's allocator.
        faulthandler.enable()
        os.environ.update(request["environment"])
        tempfile.tempdir = None
        os.chdir(request["imports"]["snapshot"])
        finder = OwnCodeFinder(request["imports"])
        finder.install()
        channel = Channel(socket)
        if runtime.runs_suite:
            session: Session = SuiteSession(runtime, finder, channel)
        else:
            role = request["audit"]
            session = AuditSession(runtime, finder, role) if role else Session(runtime, finder)
        while True:
            answer(channel, session, *channel.receive())
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _reap(worker: int, ended: dict[int, int]) -> dict[str, Any]:
    """The gate has killed the worker. Waiting for any child also clears away the orphans."""
    while worker not in ended:
        child, status = os.wait()
        ended[child] = status
    return {"status": ended.pop(worker)}


@contextlib.contextmanager
def _asking_nvml() -> Iterator[None]:
    """Many modules ask whether there is a GPU. PyTorch's usual way of finding out does not survive a fork."""
    is_ours = _ASK_NVML not in os.environ
    os.environ.setdefault(_ASK_NVML, "1")
    yield
    if is_ours:
        del os.environ[_ASK_NVML]


def _import_runtime(name: str) -> Runtime:
    with _asking_nvml():
        runtime: Runtime = importlib.import_module(f".runtimes.{name}", __package__).RUNTIME
        for module in os.environ.get("KERNEL_GATE_PRELOAD", "").split():
            importlib.import_module(module)
        with contextlib.suppress(ImportError):
            importlib.import_module("numpy.random")  # So that it can be seeded before a workload is imported.
    return runtime


def serve() -> None:
    channel = Channel(_GATE_DESCRIPTOR)
    try:
        runtime = _import_runtime(sys.argv[1])
    except Exception as error:
        is_missing = isinstance(error, ModuleNotFoundError) and "." not in (error.name or ".")
        channel.send(
            errors.describe(errors.MissingPackage(getattr(error, "name", "")) if is_missing else error)
        )
        return
    native.become_server()
    collector.freeze()
    channel.send(runtime.versions())

    ended: dict[int, int] = {}
    with contextlib.suppress(EOFError):
        while True:
            request, descriptors = channel.receive()
            if request["do"] == "reap":
                channel.send(_reap(request["worker"], ended))
                continue
            if request["do"] == "preload":
                with _asking_nvml():
                    preloading.preload(request["modules"])
                collector.freeze()
                channel.send({})
                continue
            worker = os.fork()
            if worker == 0:
                channel.close()
                _become_worker(request, descriptors, runtime)
            ended.pop(worker, None)  # An orphan may have had its id.
            for descriptor in descriptors:
                os.close(descriptor)
            channel.send({"worker": worker})
