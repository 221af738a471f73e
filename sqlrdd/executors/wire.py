"""How the driver talks to the launcher (fixed-size notes) and to executors (messages with a length in front)."""

from __future__ import annotations

import os
import pickle
import socket
import struct
from typing import Any, BinaryIO

from sqlrdd.storage.mapping import map_descriptor, memory_file

NOTE = struct.Struct("<cqq")
"""A kind, an executor's number, and its process id or exit code."""

FORK, KILL, FORKED, EXITED = b"f", b"k", b"F", b"X"

_LENGTH = struct.Struct("<Q")
_READ_SIZE = 1 << 16
_ALIGNMENT = 64
_DESCRIPTOR = struct.Struct("i")
_ROOM_FOR_A_DESCRIPTOR = socket.CMSG_LEN(_DESCRIPTOR.size)


class Channel:
    """One end of a connection on which the two sides take turns, so that at most one message is under way.

    A message's PickleBuffers go into a file in memory, which the other side is given and maps.
    """

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._buffer = memoryview(bytearray(_READ_SIZE))
        self._message: memoryview | None = None
        self._attached: list[memoryview] = []
        self._filled = 0

    def send(self, value: object) -> None:
        buffers: list[pickle.PickleBuffer] = []
        message = pickle.dumps(value, 5, buffer_callback=buffers.append)
        header = _LENGTH.pack(len(message))
        if buffers:
            with memory_file() as file:
                _attach([buffer.raw() for buffer in buffers], file)
                header = header[socket.send_fds(self.connection, [header], [file.fileno()]) :]
        for piece in (header + message,) if len(message) < _READ_SIZE else (header, message):
            self.connection.sendall(piece)

    def receive_some(self) -> Any:
        """Read once, and return the value if that completes it. Raises EOFError when the other side is gone."""
        target = self._buffer if self._message is None else self._message
        try:
            received, extras, _, _ = self.connection.recvmsg_into(
                [target[self._filled :]], _ROOM_FOR_A_DESCRIPTOR, socket.MSG_CMSG_CLOEXEC
            )
        except ConnectionError:
            received = 0
        if not received:
            raise EOFError
        for _, _, descriptor in extras:
            self._attached = _attachments(*_DESCRIPTOR.unpack(descriptor))
        self._filled += received
        if self._message is None:
            if self._filled < _LENGTH.size:
                return None
            self._message = memoryview(bytearray(_LENGTH.unpack_from(target)[0]))
            self._message[: self._filled - _LENGTH.size] = target[_LENGTH.size : self._filled]
            self._filled -= _LENGTH.size
        if self._filled < len(self._message):
            return None
        message, buffers, self._message, self._attached, self._filled = self._message, self._attached, None, [], 0
        return pickle.loads(message, buffers=buffers)


def _attach(buffers: list[memoryview], file: BinaryIO) -> None:
    """Each after its length, and both padded."""
    for buffer in buffers:
        file.writelines([_LENGTH.pack(len(buffer)).ljust(_ALIGNMENT), buffer, bytes(-len(buffer) % _ALIGNMENT)])
    file.flush()


def _attachments(descriptor: int) -> list[memoryview]:
    try:
        rest, buffers = map_descriptor(descriptor, writable=True), []
    finally:
        os.close(descriptor)
    while rest:
        end = _ALIGNMENT + _LENGTH.unpack_from(rest)[0]
        buffers.append(rest[_ALIGNMENT:end])
        rest = rest[end + -end % _ALIGNMENT :]
    return buffers
