"""Running one project from the command line, once or on its schedule."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime

from sitewalk.errors import UsageError
from sitewalk.logs import log
from sitewalk.projects.project import Project
from sitewalk.projects.queue import JobQueue, Policy
from sitewalk.projects.runs import Run

_LONGEST_SLEEP = 5.0
"""The clock is read again this often, since the machine may sleep or the schedule change."""


def run_once(project: Project, policy: Policy, on_tick: Callable[[Run], None]) -> Run:
    """Make a run, or finish the one that was interrupted, and return it once it has ended."""
    run = _interrupted_run(project)
    if run:
        log.info("Resuming run %d of %s.", run.number, project.name)
    else:
        run = project.new_run()
    with closing(JobQueue(policy)) as queue:
        queue.add(run, is_run=True)
        while queue.wait(run, timeout=0.2).is_active:
            on_tick(run)
        queue.wait(run)
    return run


def wait_until_due(project: Project) -> bool:
    """Wait for the next run, and return False if the schedule has ended.

    A slip in editing the settings must not end the watch, so it waits until they are mended.
    """
    announced = ""
    while True:
        left = _LONGEST_SLEEP
        try:
            project.request()
            due = datetime.now(UTC) if _interrupted_run(project) else project.next_run_at()
        except UsageError as error:
            level = logging.WARNING
            message = f"{error}; no run is made until that is mended"
        else:
            if due is None:
                log.info("The schedule has ended.")
                return False
            left = (due - datetime.now(UTC)).total_seconds()
            if left <= 0:
                return True
            level = logging.INFO
            message = f"The next run is at {due.astimezone():%Y-%m-%d %H:%M:%S %Z}."
        if message != announced:
            log.log(level, "%s", message)
        announced = message
        time.sleep(min(left, _LONGEST_SLEEP))


def _interrupted_run(project: Project) -> Run | None:
    """Return the unfinished run, unless the settings have changed since it began."""
    run = project.last_run()
    if run is None or not run.status().is_active:
        return None
    return run if run.whole_request() == project.request() else None
