"""The pair of queues between the producer and one consumer: a socket pair that carries messages.

Unlike multiprocessing's own pipes, the producer's end never blocks, not even on a consumer that
froze in the middle of a message.
"""

from __future__ import annotations

import socket
from collections.abc import Iterator

_HEADER = 4
_READ_SIZE = 256 * 1024


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(_HEADER) + message


def messages(sock: socket.socket) -> Iterator[bytes]:
    """The consumer's end: each message in turn, until the producer is gone."""
    stream = sock.makefile("rb")
    try:
        while len(header := stream.read(_HEADER)) == _HEADER:
            message = stream.read(size := int.from_bytes(header))
            if len(message) < size:
                return
            yield message
    except OSError:
        return


class ProducerEnd:
    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.sock = sock
        self.unsent = bytearray()
        self._received = bytearray()

    def flush(self) -> None:
        try:
            del self.unsent[: self.sock.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the consumer is gone, as the next read will show
            self.unsent.clear()

    def read(self) -> list[bytes] | None:
        """The whole messages that have come. None when the consumer is gone."""
        try:
            data = self.sock.recv(_READ_SIZE)
        except BlockingIOError:
            return []
        except OSError:
            return None
        if not data:
            return None
        buffer, whole = self._received, []
        buffer += data
        while len(buffer) >= (end := _HEADER + int.from_bytes(buffer[:_HEADER])):
            whole.append(bytes(buffer[_HEADER:end]))
            del buffer[:end]
        return whole
