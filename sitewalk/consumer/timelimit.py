"""A time limit for users' code. What it cannot interrupt, the producer's watchdog kills."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable


class OutOfTime(BaseException):
    """Not an Exception, so that `except Exception` lets it through."""


class TimeLimit:
    """Made and used on one thread. On the main thread of a Unix process it also ends a sleep."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._armed = False
        on_main = threading.current_thread() is threading.main_thread()
        self._by_signal = on_main and hasattr(signal, "setitimer")
        if self._by_signal:
            signal.signal(signal.SIGALRM, self._ring)

    def run(self, work: Callable[[], None]) -> None:
        cancel = self._set_alarm() if self._by_signal else self._set_timer()
        try:
            self._armed = True
            work()
        finally:
            self._armed = False
            cancel()

    def _ring(self, *_: object) -> None:
        if self._armed:
            raise OutOfTime

    def _set_alarm(self) -> Callable[[], object]:
        signal.setitimer(signal.ITIMER_REAL, self._seconds, 1.0)  # and again, if it is swallowed
        return lambda: signal.setitimer(signal.ITIMER_REAL, 0)

    def _set_timer(self) -> Callable[[], object]:
        import ctypes

        thread = ctypes.c_ulong(threading.get_ident())

        def interrupt() -> None:
            if self._armed:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))

        timer = threading.Timer(self._seconds, interrupt)
        timer.daemon = True
        timer.start()
        return timer.cancel
