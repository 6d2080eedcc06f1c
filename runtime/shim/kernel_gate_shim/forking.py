"""What every server does: it forks a fresh worker on request."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, Callable

from . import collector, native
from .channel import Channel

_ASK_NVML = "PYTORCH_NVML_BASED_CUDA_CHECK"

worker_id = 0
"""The process that the gate talks to. A workload may fork others."""
_paddings: list[Any] = []


@contextlib.contextmanager
def asking_nvml() -> Iterator[None]:
    """Many modules ask whether there is a GPU. PyTorch's usual way of finding out does not survive a fork."""
    is_ours = _ASK_NVML not in os.environ
    os.environ.setdefault(_ASK_NVML, "1")
    yield
    if is_ours:
        os.environ.pop(_ASK_NVML, None)


def serve_forks(
    channel: Channel, greeting: dict[str, Any], warm_up: Callable[[str, bool, bool], None] | None = None
) -> dict[str, Any]:
    """Returns only in a new worker, with the request that made it. `channel` is then the worker's own."""
    native.become_server()
    collector.freeze()
    channel.send(greeting)
    ended: dict[int, int] = {}
    while True:
        try:
            request, descriptors = channel.receive()
        except EOFError:
            os._exit(0)
        if request["do"] == "reap":
            channel.send(_reap(request["worker"], ended))
            continue
        if request["do"] == "warm_up" and warm_up is not None:
            with asking_nvml():
                warm_up(request["device"], request["is_audit"], request["will_compile"])
            collector.freeze()
            channel.send({})
            continue
        worker = os.fork()
        if worker == 0:
            _become_worker(channel, request["layout_seed"], *descriptors)
            return request
        ended.pop(worker, None)  # An orphan may have had its id.
        for descriptor in descriptors:
            os.close(descriptor)
        channel.send({"worker": worker})


def open_descriptors() -> dict[int, os.stat_result]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # That of the listing itself.
            found[int(name)] = os.fstat(int(name))
    return found


def _become_worker(channel: Channel, layout_seed: int, socket: int, log: int) -> None:
    global worker_id
    worker_id = os.getpid()
    channel.switch_to(socket)
    server_log = os.fstat(2)
    for descriptor, file in open_descriptors().items():
        if descriptor in (1, 2) or (os.path.samestat(file, server_log) and descriptor > 2):
            os.dup2(log, descriptor, inheritable=descriptor <= 2)
    os.close(log)
    native.become_worker(layout_seed)
    _paddings.append([bytes(size % 480) for size in range(layout_seed % 4096)])  # For Python's allocator.


def _reap(worker: int, ended: dict[int, int]) -> dict[str, Any]:
    """The gate has killed the worker. Waiting for any child also clears away the orphans."""
    while worker not in ended:
        child, status = os.wait()
        ended[child] = status
    return {"status": ended.pop(worker)}
