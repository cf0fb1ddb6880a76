"""The process of one job. It holds the job's lock, and stops when told to or orphaned."""

from __future__ import annotations

import faulthandler
import os
import signal
import threading
import time
from pathlib import Path
from typing import BinaryIO

import msgspec

from sitewalk import privacy
from sitewalk.config.options import build_options, parse_options
from sitewalk.errors import SitewalkError, UsageError
from sitewalk.logs import logging_to
from sitewalk.projects.jobs import Job
from sitewalk.projects.project import Project
from sitewalk.projects.queue import MAX_CRASHES, STOP_GRACE, Order
from sitewalk.projects.runs import Run
from sitewalk.projects.work import Work
from sitewalk.run.crawl import Crawl, interrupt
from sitewalk.safetext import printable, redact

_POLL = 0.1


class _Stopper:
    """Interrupts the crawl on a stop, and at the end of the input."""

    def __init__(self, job: Job, inbox: BinaryIO) -> None:
        self._job = job
        self._inbox = inbox
        self._crawl: Crawl | None = None
        self._is_orphan = threading.Event()
        self.delaying_exit = threading.Lock()
        threading.Thread(target=self._listen, name="inbox", daemon=True).start()
        threading.Thread(target=self._watch, name="stop", daemon=True).start()

    def run(self, crawl: Crawl) -> None:
        self._crawl = crawl
        try:
            crawl.run()
        finally:
            self._crawl = None

    def _listen(self) -> None:
        # Unbuffered, since Python cannot exit while a thread is inside a buffered read.
        while os.read(self._inbox.fileno(), 1):
            pass
        self._is_orphan.set()

    def _watch(self) -> None:
        while not (self._is_orphan.wait(_POLL) or self._job.must_stop()):
            pass
        crawl = self._crawl
        if crawl is None:  # any other step can be made again
            self.delaying_exit.acquire(timeout=STOP_GRACE)
            os._exit(0)
        # This timer needs no interpreter, so it also ends a child that is stuck in a regex.
        faulthandler.dump_traceback_later(STOP_GRACE, exit=True)
        interrupt(crawl)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    inbox = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:  # consumers must not share the pipe
        os.dup2(nothing.fileno(), 0)
    line = inbox.readline()
    if not line.endswith(b"\n"):
        return
    order = msgspec.json.decode(line, type=Order)
    folder = Path(order.folder)
    job = Run(folder) if order.is_run else Job(folder)
    try:
        lock = job.lock()
    except UsageError:  # another process has it
        time.sleep(_POLL)
        return
    log_options = build_options(parse_options(order.policy.options)).log
    try:
        if job.status().state == "running":
            with privacy.tracking(), logging_to(log_options):
                _do(job, order, _Stopper(job, inbox))
    finally:
        lock.release()


def _do(job: Job, order: Order, stopper: _Stopper) -> None:
    work = Work(job, order.policy, stopper.run)
    if not isinstance(job, Run):
        if _attempt(work, order.crashes):
            job.end(work.state, work.problem)
        return

    from sitewalk.projects.conclusion import conclude, judge

    project = Project(job.project_folder)
    os.chdir(project.folder)  # a relative path in its settings starts there
    if job.summary() is None:
        if not _attempt(work, order.crashes):
            return
        judge(project, job, work.problem)
    with stopper.delaying_exit:  # or an alert might be sent twice
        conclude(project, job, order.policy)


def _attempt(work: Work, crashes: int) -> bool:
    """Do the work, and return whether it ended by itself, well or not."""
    if crashes >= MAX_CRASHES:
        work.fail(f"its process died {crashes} times, perhaps for lack of memory")
        return True
    try:
        work.do()
    except (SitewalkError, OSError) as error:
        work.fail(printable(redact(str(error))))
    return not work.was_interrupted
