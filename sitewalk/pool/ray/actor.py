"""The Ray actor that holds one consumer.

The consumer is its child process, exactly as it would be the producer's. So a handler has a main
thread, where its time limit can end a sleep, and a handler that hangs cannot silence the actor.

This module travels by value and imports nothing of ours at the top, so that it also runs on a node
that lacks the package, and can say so.
"""

from __future__ import annotations

import socket
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

_GRACE = 1.5


class ConsumerActor:
    """`send`, `hear` and `end` are called at the same time, each on its own thread."""

    def __init__(self) -> None:
        self._heard: SimpleQueue[bytes | int] = SimpleQueue()

    def start(self, version: str, import_path: list[str]) -> tuple[str, str | None]:
        """The node's name, and what is wrong with it if no consumer can run there."""
        import ray

        address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        node = f"{socket.gethostname()} ({address})"
        try:
            from sitewalk.version import __version__

            if __version__ != version:
                return node, f"it has sitewalk {__version__}; install {version}, as on the producer"
            import sitewalk.consumer.loop  # noqa: F401 (are its dependencies there too?)
            from sitewalk.pool.spawn import spawn_consumer
            from sitewalk.pool.watcher import Watcher
        except ImportError as error:
            return node, f"{error}; install sitewalk {version} in {sys.executable} there"
        # For the modules beside a handler, where the node has the same folders.
        sys.path += [folder for folder in import_path if folder not in sys.path]
        self._process, self._sock = spawn_consumer(())
        self._watcher = Watcher(self._process.pid)
        self._reaper = threading.Thread(target=self._reap, daemon=True)
        self._reaper.start()
        threading.Thread(target=self._listen, daemon=True).start()
        return node, None

    def send(self, messages: list[bytes]) -> None:
        from sitewalk.pool.spawn import framed

        with suppress(OSError):  # it is gone, as `hear` will say
            self._sock.sendall(b"".join(map(framed, messages)))

    def hear(self) -> list[bytes | int]:
        """Waits for a report, and takes all that have gathered. The last of all is an exit code."""
        heard = [self._heard.get()]
        while not self._heard.empty():
            heard.append(self._heard.get())
        return heard

    def end(self) -> None:
        """A consumer leaves when its pipe closes. One that is stuck is killed."""
        self._hang_up(socket.SHUT_RDWR)
        self._reaper.join(_GRACE)
        self._process.kill()
        self._reaper.join()

    def _listen(self) -> None:
        from sitewalk.pool.spawn import messages

        for message in messages(self._sock):
            self._heard.put(message)
        self.end()
        self._heard.put(self._process.exitcode or 0)

    def _reap(self) -> None:
        self._process.join()
        self._watcher.dismiss()
        self._hang_up(socket.SHUT_RD)  # a process that a handler forked can hold the pipe open

    def _hang_up(self, how: int) -> None:
        with suppress(OSError):
            self._sock.shutdown(how)
