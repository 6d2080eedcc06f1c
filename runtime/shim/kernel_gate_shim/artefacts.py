"""Files that are slow to make, kept in the gate's cache by a hash of all that goes into them."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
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
        with _locked(f"{kind}-{os.path.basename(path)[:2]}"):
            if not os.path.exists(path):
                _make_whole(path, make)
    os.utime(path)
    _evict(folder)
    os.makedirs(os.path.dirname(shortcut), exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(path, shortcut)
    return path


def update(name: str, change: Callable[[bytes], bytes]) -> None:
    """For a file that both sides add to, one after the other. It starts empty."""
    path = Path(os.environ["KERNEL_GATE_ARTEFACTS"], name)
    with _locked(name):
        write_whole(str(path), change(path.read_bytes() if path.exists() else b""))


def write_whole(path: str, content: bytes) -> None:
    _make_whole(path, lambda target: Path(target).write_bytes(content))


@contextlib.contextmanager
def _locked(name: str) -> Iterator[None]:
    with open(os.path.join(os.environ["KERNEL_GATE_ARTEFACTS"], f"lock-{name}"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _make_whole(path: str, make: Callable[[str], object]) -> None:
    unfinished = f"{path}.{os.getpid()}"
    make(unfinished)
    os.rename(unfinished, path)


def _evict(folder: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
        by_last_use = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)
        for entry in by_last_use[_KEPT_OF_A_KIND:]:
            os.remove(entry.path)
