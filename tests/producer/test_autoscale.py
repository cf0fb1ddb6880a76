"""Autoscaling: reading the machine's limits from a made-up /proc and /sys, and acting on them."""

import os
import time
from itertools import groupby
from types import SimpleNamespace

import psutil
import pytest

from sitewalk import crawl
from sitewalk.config.crawling import PaceOptions
from sitewalk.frontier.politeness import Politeness
from sitewalk.pool import autoscale, machine
from sitewalk.pool.autoscale import next_limit
from sitewalk.pool.machine import Memory
from tests.support.sites import Reply, links

MIB, GIB = 2**20, 2**30
SHORT, AMPLE = Memory(10 * MIB, GIB), Memory(800 * MIB, GIB)


@pytest.fixture
def system(tmp_path, monkeypatch):
    """A machine with 8 CPUs and 16 GiB, 12 of them free. `files` are under /sys/fs/cgroup."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    whole = SimpleNamespace(available=12 * GIB, total=16 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: whole)

    def make(groups, files):
        everything = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {"proc/self/cgroup": groups, **everything}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 8),
        ("2:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": 400, "cpu/cpu.cfs_period_us": 100}, 4),
        ("2:cpu:/a\n0::/", {"cpu/a/cpu.cfs_quota_us": 200, "cpu/a/cpu.cfs_period_us": 100}, 2),
    ],
)
def test_a_cpu_quota_lowers_the_count(system, groups, files, cpus):
    assert machine.cpu_count(system(groups, files)) == cpus


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "max", "memory.current": GIB}),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 9223372036854771712}),
        ("0::/", {"memory.max": 15 * GIB, "memory.current": GIB}),
    ],
)
def test_without_a_tighter_limit_memory_is_the_machines(system, groups, files):
    assert machine.memory(system(groups, files)) == Memory(12 * GIB, 16 * GIB)


@pytest.mark.parametrize(
    ("groups", "folder", "limit", "usage", "prefix"),
    [
        ("0::/", "", "max", "current", ""),
        ("0::/a/b", "a/", "max", "current", ""),
        ("0::/a", "a/", "high", "current", ""),
        ("4:memory:/a\n0::/", "memory/a/", "limit_in_bytes", "usage_in_bytes", "total_"),
        ("4:memory:/docker/x", "memory/", "limit_in_bytes", "usage_in_bytes", "total_"),
    ],
)
def test_under_a_limit_the_page_cache_is_not_used_memory(
    system, groups, folder, limit, usage, prefix
):
    stat = f"{prefix}active_file {256 * MIB}\n{prefix}inactive_file {512 * MIB}\nshmem {MIB}"
    files = {limit: GIB, usage: GIB, "stat": stat}
    root = system(groups, {f"{folder}memory.{name}": text for name, text in files.items()})
    assert machine.memory(root).share_used == 0.25


def test_a_system_without_control_groups_has_the_machines_memory(tmp_path):
    assert machine.memory(tmp_path).total == psutil.virtual_memory().total
    assert machine.cpu_count(tmp_path) >= 1


def settled(memory, lag, start, least=1):
    """The limit after a minute of the same readings, with 4 consumers and at most 64."""
    politeness = Politeness(PaceOptions(concurrency=64, min_concurrency=least))
    politeness.limit = start
    for _ in range(60):
        politeness.limit = next_limit(politeness, memory, lag, 4)
    return politeness.limit


def test_short_memory_lowers_concurrency_to_its_floor():
    assert (settled(SHORT, 0.1, 64), settled(SHORT, 0, 64, least=10)) == (1, 10)


def test_a_full_machine_with_gigabytes_free_is_not_short():
    assert settled(Memory(8 * GIB, 256 * GIB), 0.1, 64) == 64


def test_short_cpu_lowers_concurrency_but_leaves_no_consumer_idle():
    assert (settled(AMPLE, 5, 64), settled(AMPLE, 5, 64, least=10)) == (4, 10)


def test_concurrency_rises_again_only_on_good_news():
    assert [settled(AMPLE, lag, 8) for lag in (0, 1.5, 0.1)] == [8, 8, 64]


def loads_until(run, condition):
    """Crawl until the `load` events so far meet the condition."""
    loads = []

    def watch(load):
        loads.append(load)
        if condition(loads) or len(loads) > 90:
            run.stop()

    run.on("load", watch)
    run.run()
    return loads


@pytest.fixture
def endless(serve):
    def page(seen):
        number = int(seen.path[1:])
        return Reply(links(*(f"/{number * 9 + n}" for n in range(1, 10))), delay=0.05)

    return serve({"*": page})


@pytest.mark.slow
def test_a_crawl_slows_while_memory_is_short_and_then_recovers(endless, monkeypatch):
    reading = [SHORT]
    monkeypatch.setattr(machine, "memory", lambda: reading[0])

    def has_recovered(loads):
        if loads[-1].concurrency == 1:
            reading[0] = AMPLE
        return reading[0] is AMPLE and loads[-1].concurrency == 3

    loads = loads_until(crawl(endless("/0"), concurrency=3, workers=1), has_recovered)
    assert [limit for limit, _ in groupby(load.concurrency for load in loads)] == [2, 1, 2, 3]
    assert loads[0].memory > 0.9 > loads[-1].memory


@pytest.mark.slow
def test_a_crawl_slows_when_pages_wait_for_their_handler(endless, monkeypatch):
    monkeypatch.setattr(autoscale, "MAX_LAG", 0.1)

    def slow(ctx):
        time.sleep(0.05)
        ctx.enqueue_links()

    run = crawl(endless("/0"), handler=slow, concurrency=16, per_host=16, workers=1)
    last = loads_until(run, lambda loads: loads[-1].concurrency < 16)[-1]
    assert last.concurrency < 16
    assert last.lag > 0.1
