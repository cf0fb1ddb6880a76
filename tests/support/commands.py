"""Running the command line as a user does, in a process of its own."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]


def command(*args):
    return [sys.executable, str(ROOT / "crawler.py"), *map(str, args)]


def run(*args, code=0, **options):
    """The finished process. Its exit code must be `code`, and it must show no crash of ours."""
    done = subprocess.run(
        command(*args), capture_output=True, encoding="utf-8", timeout=200, **options
    )
    assert done.returncode == code, f"exit {done.returncode}\n{done.stderr[-3000:]}"
    assert "Traceback" not in done.stderr or "error on http" in done.stderr, done.stderr
    return done


def start(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
    return subprocess.Popen(command(*args), start_new_session=True, **options)


def rows(text):
    return [json.loads(line) for line in text.split("\n") if line]


def wait_until(condition, what="the condition"):
    """Polls, with a bound so generous that only a fault reaches it."""
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def consumers_of(pid=None):
    """The live consumer processes of a producer; by default, of this process."""
    found = []
    for child in psutil.Process(pid).children():
        try:
            if "--multiprocessing-fork" in child.cmdline():
                found.append(child)
        except psutil.Error:
            continue
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
