"""Messages to and from the gate: a 4-byte length, then JSON. Descriptors travel with the length."""

from __future__ import annotations

import json
import os
import socket
import struct
from typing import Any

_LENGTH = struct.Struct("=I")
_MOST_DESCRIPTORS = 2


def _private_socket(descriptor: int) -> socket.socket:
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = _private_socket(descriptor)

    def receive(self) -> tuple[dict[str, Any], list[int]]:
        """Raises EOFError once the gate has hung up."""
        header, descriptors, _, _ = socket.recv_fds(self._socket, _LENGTH.size, _MOST_DESCRIPTORS)
        if not header:
            raise EOFError
        (length,) = _LENGTH.unpack(header)
        body = b""
        while len(body) < length:
            chunk = self._socket.recv(length - len(body))
            if not chunk:
                raise EOFError
            body += chunk
        return json.loads(body), descriptors

    def send(self, message: dict[str, Any]) -> None:
        body = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        self._socket.sendall(_LENGTH.pack(len(body)) + body)

    def switch_to(self, descriptor: int) -> None:
        self._socket.close()
        self._socket = _private_socket(descriptor)
