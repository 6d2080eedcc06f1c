"""Files that are slow to make, kept in the gate's cache by a hash of all that goes into them."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterable
from typing import Callable

_KEPT_OF_A_KIND = 64


def short_hash(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little") + part)
    return digest.hexdigest()[:32]


def for_this_run(name: str) -> str:
    """A path that all this side's workers agree on."""
    return os.path.join(os.environ["KERNEL_GATE_SIDE_FOLDER"], short_hash([os.fsencode(name)]))


def cached(
    kind: str, shortcut: str, ingredients: Callable[[], Iterable[bytes]], make: Callable[[str], None]
) -> str:
    """Gives the file, after `make(path)` if it is not there. `shortcut` spares later workers the hashing."""
    if os.path.exists(shortcut):
        return os.readlink(shortcut)
    folder = os.path.join(os.environ["KERNEL_GATE_ARTEFACTS"], kind)
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, short_hash(ingredients()))
    if not os.path.exists(path):
        # The other side may want it too. It then waits, and gets the same one.
        with open(f"{os.path.dirname(folder)}/lock-{kind}-{os.path.basename(path)[:2]}", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.path.exists(path):
                unfinished = f"{path}.{os.getpid()}"
                make(unfinished)
                os.rename(unfinished, path)
    os.utime(path)
    _evict(folder)
    os.makedirs(os.path.dirname(shortcut), exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(path, shortcut)
    return path


def _evict(folder: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
        by_last_use = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)
        for entry in by_last_use[_KEPT_OF_A_KIND:]:
            os.remove(entry.path)
