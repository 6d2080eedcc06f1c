"""The fork server: imports a runtime once, then forks a fresh worker on request. It runs no workload code."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import sys
from typing import Any, NoReturn, cast

from . import errors, native
from .channel import Channel
from .imports import OwnCodeFinder
from .runtimes import Runtime
from .worker import Session, work

_GATE_DESCRIPTOR = 3


def _become_worker(descriptors: list[int], layout_seed: int, session: Session) -> NoReturn:
    try:
        socket, log = descriptors
        native.become_worker(layout_seed)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        faulthandler.enable()
        _padding = [bytes(size % 480) for size in range(layout_seed % 4096)]  # Shifts Python's own allocator.
        work(Channel(socket), session)
    finally:
        os._exit(0)


def _reap(worker: int) -> dict[str, Any]:
    """The gate has killed the worker and all that it started."""
    _, status = os.waitpid(worker, 0)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return {"status": status}


def serve() -> None:
    channel = Channel(_GATE_DESCRIPTOR)
    plan = json.loads(sys.argv[1])
    try:
        runtime = cast(Runtime, importlib.import_module(f".runtimes.{plan['runtime']}", __package__))
        with contextlib.suppress(ImportError):
            importlib.import_module("numpy.random")  # So that it can be seeded before a workload is imported.
    except Exception as error:
        channel.send(errors.describe(error))
        return
    finder = OwnCodeFinder(plan)
    finder.install()
    native.become_server()
    gc.collect()
    gc.freeze()  # Or a worker's first full collection would walk, and so copy, the whole framework.
    channel.send(runtime.versions())

    with contextlib.suppress(EOFError):
        while True:
            request, descriptors = channel.receive()
            if request["do"] == "reap":
                channel.send(_reap(request["worker"]))
                continue
            worker = os.fork()
            if worker == 0:
                channel.close()
                _become_worker(descriptors, request["layout_seed"], Session(runtime, finder))
            for descriptor in descriptors:
                os.close(descriptor)
            channel.send({"worker": worker})
