"""How the driver talks to the launcher (fixed-size notes) and to executors (messages with a length in front)."""

from __future__ import annotations

import socket
import struct

NOTE = struct.Struct("<cqq")
"""A kind, an executor's number, and its process id or exit code."""

FORK, KILL, FORKED, EXITED = b"f", b"k", b"F", b"X"

_LENGTH = struct.Struct("<Q")
_READ_SIZE = 1 << 16


class Channel:
    """One end of a connection on which the two sides take turns, so that at most one message is under way."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._buffer = memoryview(bytearray(_READ_SIZE))
        self._message: memoryview | None = None
        self._filled = 0

    def send(self, message: bytes) -> None:
        header = _LENGTH.pack(len(message))
        for piece in (header + message,) if len(message) < _READ_SIZE else (header, message):
            self.connection.sendall(piece)

    def receive_some(self) -> memoryview | None:
        """Read once, and return the message if that completes it. Raises EOFError when the other side is gone."""
        target = self._buffer if self._message is None else self._message
        try:
            received = self.connection.recv_into(target[self._filled :])
        except ConnectionError:
            received = 0
        if not received:
            raise EOFError
        self._filled += received
        if self._message is None:
            if self._filled < _LENGTH.size:
                return None
            self._message = memoryview(bytearray(_LENGTH.unpack_from(target)[0]))
            self._message[: self._filled - _LENGTH.size] = target[_LENGTH.size : self._filled]
            self._filled -= _LENGTH.size
        if self._filled < len(self._message):
            return None
        message, self._message, self._filled = self._message, None, 0
        return message
