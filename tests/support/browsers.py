"""For tests that render in real Chromium."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from sitewalk import UsageError
from sitewalk.fetch.browser import find_chromium
from tests.support.commands import wait_until
from tests.support.sites import Reply


@pytest.fixture(scope="session")
def chromium(loopback_only):
    pytest.importorskip("playwright")
    try:
        return find_chromium(None)
    except UsageError:
        pytest.skip("needs Chromium on PATH")


@pytest.fixture
def scratch(monkeypatch):
    """Where browsers keep their files. Chromium needs a shorter path than tmp_path has."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o755)  # for root, the browser runs as nobody
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


@contextmanager
def without_sandbox(chromium):
    """A browser that fails as Chromium does where namespaces are forbidden."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "chromium")
        program.write_text(
            f'#!/bin/sh\ncase "$*" in *--no-sandbox*) exec {chromium} "$@" ;; esac\n'
            "echo 'No usable sandbox!' >&2; exit 1\n"
        )
        for path in (program, program.parent):
            path.chmod(0o755)
        yield program


def app(script, markup=""):
    """An empty shell. `show(html)` fills it, and the script may `await`."""
    show = "const show = (html) => root.insertAdjacentHTML('beforeend', html);"
    return f"<!doctype html><div id=root></div>{markup}<script type=module>{show}{script}</script>"


def javascript(source, **headers):
    return Reply(source, type="text/javascript", headers=headers)


def browser_processes(pid=None):
    """A process's descendants that belong to Playwright or Chromium, with their command lines."""
    found = {}
    for child in psutil.Process(pid).children(recursive=True):
        try:
            line = " ".join(child.cmdline())
        except psutil.Error:
            continue
        if any(mark in line for mark in ("run-driver", "--remote-debugging-pipe", "--type=")):
            found[child] = line
    return found


def browsers(pid=None):
    return [
        process
        for process, line in browser_processes(pid).items()
        if "--remote-debugging-pipe" in line and "--type=" not in line
    ]


def wait_for_idle_tab(driver, session, seen):
    """Add to `seen` the tab that the session's last page left for the next."""
    idle = driver._browsers._current._idle
    seen.append(wait_until(lambda: idle and idle[-1].owner.identity[0] == session and idle[-1]))
