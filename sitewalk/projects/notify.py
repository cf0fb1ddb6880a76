"""Where a project's alerts go. Each target knows the last run that it heard of, so none is lost."""

from __future__ import annotations

import hashlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.projects.history import Alert, Summary
from sitewalk.projects.sender import Delivery, check_typed_url, shown_url
from sitewalk.projects.state_files import read_state, write_state

_MAX_TARGETS = 20
_MAX_HELD_ALERTS = 20
"""Of those that a target missed, it gets the latest."""
_SEND_TIMEOUT = 90.0
_START = (
    "import sys, json; sys.path[:] = json.loads(sys.argv[1]); "
    "from sitewalk.projects.sender import main; main()"
)
_editing = threading.Lock()


class Target(Struct, frozen=True):
    """A notify URL, as it may be shown."""

    id: str
    shown: str
    unsent: int


class _Saved(Struct):
    url: str
    shown: str
    trusted: bool
    """It came from the command line, and not from a browser."""
    last_told: int

    @property
    def id(self) -> str:
        return hashlib.blake2b(self.url.encode(), digest_size=4).hexdigest()


class Notifier:
    """A project's notify URLs, in a file that only its owner can read."""

    def __init__(self, path: Path, project: str, history: Callable[[], list[Summary]]) -> None:
        self._path = path
        self._project = project
        self._history = history

    def targets(self) -> list[Target]:
        history = self._history()
        return [Target(each.id, each.shown, len(_unsent(each, history))) for each in self._read()]

    def add(self, url: str, *, trusted: bool = False, allow_private: bool = False) -> None:
        """Add a target, which hears of the runs from now on."""
        if not trusted:
            check_typed_url(url.strip(), allow_private)
        target = self._new_target(url.strip(), trusted)
        with _editing:
            saved = self._read()
            if len(saved) >= _MAX_TARGETS:
                raise UsageError(f"a project has at most {_MAX_TARGETS} notify URLs")
            if all(each.url != target.url for each in saved):
                write_state(self._path, [*saved, target])

    def replace_all(self, urls: Sequence[str]) -> None:
        """Make these the targets. They are trusted. One that stays keeps its unsent alerts."""
        targets = [self._new_target(url, trusted=True) for url in dict.fromkeys(urls)]
        with _editing:
            last_told = {each.url: each.last_told for each in self._read()}
            for target in targets:
                target.last_told = last_told.get(target.url, target.last_told)
            write_state(self._path, targets)

    def remove(self, id: str) -> None:
        with _editing:
            write_state(self._path, [each for each in self._read() if each.id != id])

    def send_test(self, *, allow_private: bool = False) -> list[str]:
        """Send a test to each target, and return a line for each failure."""
        alert = Alert(f"{self._project}: test alert", "Alerts for this project will arrive here.")
        return list(filter(None, (_send(each, alert, allow_private) for each in self._read())))

    def send_unsent(self, *, allow_private: bool) -> list[str]:
        """Send each target one message with all that it has not heard. Return the failures."""
        history = self._history()
        failures = []
        for target in self._read():
            unsent = _unsent(target, history)
            if not unsent:
                continue
            if failure := _send(target, _joined(unsent), allow_private):
                failures.append(failure)
            else:
                self._note_told(target.url, history[-1].run)
        return failures

    def _new_target(self, url: str, trusted: bool) -> _Saved:
        last_run = max((each.run for each in self._history()), default=0)
        return _Saved(url, shown_url(url), trusted, last_run)

    def _note_told(self, url: str, run: int) -> None:
        saved = self._read()  # again, since a person may have changed it meanwhile
        for target in saved:
            if target.url == url:
                target.last_told = run
        write_state(self._path, saved)

    def _read(self) -> list[_Saved]:
        return read_state(self._path, list[_Saved]) or []


def _unsent(target: _Saved, history: Sequence[Summary]) -> list[Alert]:
    return [each.alert for each in history if each.alert and each.run > target.last_told]


def _joined(alerts: list[Alert]) -> Alert:
    """Put the newest alert first, and those that could not be sent under it."""
    newest, *earlier = reversed(alerts)
    parts = [newest.body]
    for alert in earlier[:_MAX_HELD_ALERTS]:
        parts.append(f"Not sent earlier: {alert.title}\n\n{alert.body}")
    if len(earlier) > _MAX_HELD_ALERTS:
        parts.append("Older alerts are in the project's history.json.")
    return Alert(newest.title, "\n\n".join(parts))


def _send(target: _Saved, alert: Alert, allow_private: bool) -> str | None:
    """Send in a process of its own, which the guard and a time limit can hold. Return a failure."""
    delivery = Delivery(target.url, alert, is_guarded=not (target.trusted or allow_private))
    command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path)]
    try:
        ended = subprocess.run(
            command, input=msgspec.json.encode(delivery), capture_output=True, timeout=_SEND_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        return f"could not send to {target.shown}: it did not answer in time"
    if ended.returncode == 0:
        return None
    reason = ended.stdout.decode("utf-8", "replace").strip() or "Apprise failed"
    return f"could not send to {target.shown}: {reason}"
