"""Running one project from the command line, once or on its schedule."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime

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


def wait_until_due(project: Project) -> None:
    if _interrupted_run(project):
        return
    announced = None
    while (due := project.next_run_at()) is None or due > datetime.now(UTC):
        if due and due != announced:
            log.info("The next run is at %s.", f"{due.astimezone():%Y-%m-%d %H:%M:%S %Z}")
        announced = due
        left = (due - datetime.now(UTC)).total_seconds() if due else _LONGEST_SLEEP
        time.sleep(max(min(left, _LONGEST_SLEEP), 0))


def _interrupted_run(project: Project) -> Run | None:
    """Return the unfinished run, unless the settings have changed since it began."""
    run = project.last_run()
    if run is None or not run.status().is_active:
        return None
    return run if run.whole_request() == project.request() else None
