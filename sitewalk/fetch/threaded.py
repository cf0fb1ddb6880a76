"""Runs a blocking transport on as many threads as there are fetches."""

from __future__ import annotations

import threading
from queue import SimpleQueue

from sitewalk.errors import FetchError
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Transport


class Threaded:
    """A `Driver` for a blocking transport. Its threads are daemons, so a hung one is left."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._work: SimpleQueue[tuple[FetchRequest, Done] | None] = SimpleQueue()
        self._idle: list[None] = []  # a counter that needs no lock
        self._has_threads = False

    def start(self, request: FetchRequest, done: Done) -> None:
        self._work.put((request, done))
        try:
            self._idle.pop()
        except IndexError:
            self._add_thread()

    def close(self) -> None:
        self._work.put(None)
        if hasattr(self._transport, "close"):
            self._transport.close()

    def _add_thread(self) -> None:
        try:
            threading.Thread(target=self._serve, name="fetch", daemon=True).start()
        except RuntimeError:  # the system allows no more, so the fetch waits its turn
            if not self._has_threads:
                raise
        self._has_threads = True

    def _serve(self) -> None:
        while work := self._work.get():
            request, done = work
            result = self._fetch(request)
            self._idle.append(None)
            done(result)
            del result, work, request, done  # an idle thread should not hold a body
        self._work.put(None)  # the next thread ends too

    def _fetch(self, request: FetchRequest) -> FetchResponse | FetchError:
        try:
            response: object = self._transport.fetch(request)
        except FetchError as error:
            return error.with_traceback(None)
        except BaseException as error:  # a user's transport may even call sys.exit()
            return FetchError("transport", f"{type(error).__name__}: {error}")
        if not isinstance(response, FetchResponse):
            problem = f"the transport returned {type(response).__name__}, not a FetchResponse"
            return FetchError("transport", problem, fatal=True)
        return response
