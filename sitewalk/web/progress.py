"""Whether a crawl is running, how it ended, and the command that goes on with it."""

from __future__ import annotations

import shlex
import time
from collections import defaultdict
from typing import NamedTuple

from sitewalk.config.options import flag_of
from sitewalk.records import Stats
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
    is_running, stats = store.has_writer(), store.stats
    if is_running and stats.stop_reason is None:
        return Progress(stats, "in progress", "notice", is_running=True)
    command = _resume_command(store, stats)
    if stats.stop_reason is None:
        return Progress(stats, "not running", "warning", command)
    if stats.stop_reason != "done":
        return Progress(
            stats, f"stopped: {stats.stop_reason.replace('_', ' ')}", "warning", command
        )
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
    """A server may ask for any wait, however long."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(min(moment, 2**35)))


def _resume_command(store: Store, stats: Stats) -> str | None:
    retry = bool(stats.problem and stats.failed)
    if not (stats.queued or retry or stats.stop_reason is None):
        return None
    words = ["sitewalk", "--resume", "--store", store.name]
    if retry:
        words.append("--retry-failed")
    if stats.stop_reason == "max_pages":
        words += ["--max-pages", "none"]
    for name, parts in store.settings.withheld.items():
        for value in [f"{part}: …" for part in parts] or ["…"]:
            words += [flag_of(name), value]
    return shlex.join(words)
