"""Consumers that would outlive their producer, or that leak."""

import resource
import subprocess
import sys

import psutil
import pytest

from sitewalk import crawl
from sitewalk.producer import loop
from sitewalk.producer.control import Clock
from tests.support.commands import consumers_of, is_gone, rows, run, start, wait_until
from tests.support.sites import links

linux = pytest.mark.skipif(sys.platform != "linux", reason="optional: it needs Linux")
HOLDS_THE_GIL = """
import ctypes, pathlib, signal
def scrape(ctx):
    signal.setitimer(signal.ITIMER_REAL, 0)
    pathlib.Path(__file__).with_name("began").touch()
    ctypes.PyDLL(None).sleep(200)
"""
ID_IS_REUSED = """
import pathlib, subprocess, sys, time
from sitewalk.pool import watcher
watcher._has_proc = lambda: sys.argv[1] == "proc"
left, stuck = (subprocess.Popen(["sleep", "60"]) for _ in range(2))
shells = [watcher.Watcher(each.pid)._shell for each in (left, stuck)]
time.sleep(1.1)  # ps gives a start to the second
left.kill(), left.wait()
pathlib.Path("/proc/sys/kernel/ns_last_pid").write_text(str(left.pid - 1))
stranger = subprocess.Popen(["sleep", "60"])
for shell in shells:
    shell.stdin.close()  # as when the producer is killed
for shell in shells:
    shell.wait()
print(stranger.pid == left.pid, stuck.wait(), stranger.terminate() or stranger.wait())
"""
LEAKS = """
import os
kept = []
def scrape(ctx):
    kept.append({})
    ctx.push_data({{"pid": os.getpid()}})
    ctx.enqueue_links()
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_consumer_that_holds_the_gil_or_is_stopped_ends_with_a_killed_producer(
    serve, tmp_path, is_stopped
):
    (tmp_path / "mine.py").write_text(HOLDS_THE_GIL)
    with start(serve({"/": "a page"}).url, "--handler", f"{tmp_path}/mine.py:scrape") as producer:
        wait_until((tmp_path / "began").exists)
        family = psutil.Process(producer.pid).children(recursive=True)
        (consumer,) = consumers_of(producer.pid)
        if is_stopped:
            consumer.suspend()
        producer.kill()
    try:
        wait_until(lambda: all(map(is_gone, family)))
    finally:
        if not is_gone(consumer):
            consumer.kill()


@linux
@pytest.mark.slow
@pytest.mark.parametrize("way", ["proc", "ps"])
def test_a_watcher_spares_a_process_that_was_given_its_consumers_id(way):
    apart = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*apart, "test", "-w", "/proc/sys/kernel/ns_last_pid"]).returncode:
        pytest.skip("optional: it needs a namespace of process ids")
    said = subprocess.check_output([*apart, sys.executable, "-c", ID_IS_REUSED, way], timeout=50)
    assert said.split() == [b"True", b"-9", b"-15"]


def test_a_crawl_that_ends_leaves_no_watcher(serve):
    def watchers():
        children = psutil.Process().children()
        return [each for each in children if is_gone(each) or "sitewalk-watcher" in each.cmdline()]

    before = watchers()
    for _ in crawl(serve({"/": ""}).url):
        assert len(watchers()) == len(before) + 1
    assert watchers() == before


@linux
@pytest.mark.slow
@pytest.mark.parametrize(
    ("leak", "limit", "most", "said"),
    [
        ("[open(os.devnull) for _ in range(8)]", resource.RLIMIT_NOFILE, 256, "files open"),
        ("b'x' * 15_000_000", resource.RLIMIT_AS, 1200 * 1024**2, "has grown by"),
    ],
)
def test_a_consumer_that_leaks_is_replaced_before_a_page_fails(
    serve, tmp_path, leak, limit, most, said
):
    (tmp_path / "mine.py").write_text(LEAKS.format(leak))
    site = serve({"/": links(*(f"/{n}" for n in range(79))), "*": "a page"})
    flags = ("--handler", f"{tmp_path}/mine.py:scrape", "-f", "jsonl", "-w", 1, "--max-retries", 0)
    done = run(site.url, *flags, preexec_fn=lambda: resource.setrlimit(limit, (most, most)))
    pages = rows(done.stdout)
    assert [page["error"] for page in pages] == [None] * 80
    assert len({page["items"][0]["pid"] for page in pages}) > 1
    assert (done.stderr.count("a consumer"), said in done.stderr) == (1, True)


def test_a_batch_is_committed_when_its_items_fill_it(serve, monkeypatch):
    monkeypatch.setattr(loop, "MAX_BATCH_BYTES", 100_000)
    monkeypatch.setattr(Clock, "now", lambda _: 0.0)  # so that no commit comes by the clock

    def handler(ctx):
        ctx.push_data([{"n": n} for n in range(500)])
        ctx.enqueue_links()

    site, saved = serve({"/": links("/1"), "/1": links("/2"), "/2": "the last"}), set()
    walk = crawl(site.url, handler=handler, store=":memory:")
    walk.on("saved", lambda stats: saved.add(stats.items)).run()
    assert saved >= {500, 1000, 1500}
