"""Whether a crawl is running, how it ended, and the command that goes on with it."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import NamedTuple

from sitewalk.records import Stats
from sitewalk.run.resume_command import resume_arguments
from sitewalk.store import Store
from sitewalk.store.notes import HOSTS, PAUSES, SEED_REACHED


class Progress(NamedTuple):
    """A crawl's state in words, with the tone of its badge."""

    stats: Stats
    label: str
    tone: str
    command: str | None = None
    is_running: bool = False


def progress_of(store: Store) -> Progress:
    # In this order, so that a crawl which ends in between is not taken for a killed one.
    is_running = store.has_writer()
    stats = store.stats
    if is_running and stats.stop_reason is None:
        return Progress(stats, "in progress", "notice", is_running=True)
    arguments = resume_arguments(stats, store.name, store.settings.withheld)
    command = arguments and f"sitewalk {arguments}"
    if stats.stop_reason is None:
        return Progress(stats, "not running", "warning", command)
    if stats.stop_reason != "done":
        label = "stopped: " + stats.stop_reason.replace("_", " ")
        return Progress(stats, label, "warning", command)
    if not stats.problem:
        return Progress(stats, "done", "good")
    if store.get(SEED_REACHED):
        return Progress(stats, "incomplete", "warning", command)
    return Progress(stats, "failed", "error", command)


def troubled_hosts(store: Store) -> dict[str, str]:
    """By host: why the crawl leaves it alone, or goes slowly."""
    states = defaultdict(list)
    for host, facts in store.all(HOSTS).items():
        why = f": {facts.trouble}" if facts.trouble else ""
        if facts.given_up:
            states[host].append(f"given up{why}")
        elif facts.down_since:
            states[host].append(f"down since {_clock(facts.down_since)}{why}")
        if facts.rate:
            states[host].append(f"kept to {round(facts.rate, 2):g} requests a second")
    for host, until in store.all(PAUSES).items():
        if until > time.time():
            states[host].append(f"paused until {_clock(until)}")
    return {host: "; ".join(words) for host, words in states.items()}


def _clock(moment: float) -> str:
    """Format a Unix time. It is capped, since a server may ask for a wait of any length."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(min(moment, 2**35)))
