"""How fast one producer can go, what a URL costs to keep, and what Ray adds to a page.

    scripts/isolated python benchmarks/ceiling.py --store big.db

The real producer resumes a large store, and simulated consumers answer each job at once. Their own
time is left out. Known links are drawn evenly from the whole store, so no cache helps. The store is
built if it is too small, and grows a little with each run.
"""

import argparse
import os
import socket
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from random import Random

import msgspec
import psutil

from sitewalk.producer.commits import Commits
from sitewalk.producer.seen import Seen
from sitewalk.records import timestamp

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from sitewalk import crawl
from sitewalk.config.options import parse_options
from sitewalk.consumer.messages import Job, Outcome, Report
from sitewalk.producer.control import Control
from sitewalk.run.run import Run
from sitewalk.run.spec import make_spec
from sitewalk.standards.urls import fingerprint
from sitewalk.store import open_database
from sitewalk.store.writer import Writer
from sitewalk.tasks import Found, Record
from tests.support.sites import Site, links

HOSTS = 2000
LINKS = 10
CONSUMERS = 64
CONCURRENCY = 2000
BUILD_BATCH = 250_000
WARM_UP = 500
"""Pages that the comparison with Ray leaves out, while its consumers start."""


def found(number, folder="articles"):
    url = f"https://www.site-{number % HOSTS}.example/{folder}/page-{number}.html"
    return Found(fingerprint(url), url)


class SimulatedBackend:
    """Consumers that fetch nothing. Each page has `new` unseen links, and the rest are known."""

    def __init__(self, known, new, edges):
        self.known, self.new, self.edges = known, new, edges
        self.seconds = self.cpu_seconds = 0.0
        self.first_page_at = None
        self.numbers, self.random = count(1), Random()
        self.folder = f"{self.random.getrandbits(32):08x}"
        self.started, self.heard = set(), []

    def most(self):
        return CONSUMERS

    def start(self):
        return next(self.numbers)

    def send(self, number, message):
        began, began_cpu = time.perf_counter(), time.process_time()
        jobs = msgspec.msgpack.decode(message, type=list[Job]) if number in self.started else []
        self.started.add(number)
        self.heard.append((number, msgspec.msgpack.encode(Report(list(map(self.answer, jobs))))))
        self.seconds += time.perf_counter() - began
        self.cpu_seconds += time.process_time() - began_cpu

    def wait(self, timeout):
        if not self.heard:
            time.sleep(timeout)
        heard, self.heard = self.heard, []
        return heard

    def answer(self, job):
        if job.kind == "robots":
            return Outcome(job.id, Record(job.url, 404, fetched_at=timestamp()))
        self.first_page_at = self.first_page_at or time.time()
        founds = [found(self.random.getrandbits(48), self.folder) for _ in range(self.new)]
        founds += [found(self.random.randrange(self.known)) for _ in range(LINKS - self.new)]
        record = Record(job.url, 200, None, timestamp(), 50, "text/html", 30_000, title="A page")
        record.digest = self.random.randbytes(16)
        if self.edges:
            record.targets = list({each.fingerprint for each in founds})
        return Outcome(job.id, record, founds)


def build(store, urls):
    """Queue URLs until the store knows `urls`. Returns how many it knows, and its size in bytes."""
    with closing(open_database(store, "resume")) as database:
        writer = Writer(database)
        commits = Commits(writer)
        seen = Seen(commits)
        is_file = "://" not in store
        if is_file:
            database.rows("PRAGMA cache_size = -1000000")
        for first in range(writer.last_url_id, urls, BUILD_BATCH):
            for number in range(first, min(first + BUILD_BATCH, urls)):
                seen.enter(found(number), 1, None, None)
            commits.commit()
        known = writer.last_url_id
        if not is_file:
            return known, int(database.rows("SELECT pg_total_relation_size('urls')")[0][0])
    return known, os.path.getsize(store)


def produce(store, urls, pages, new, edges=False):
    """Resume for this many pages. Returns pages/s, by the clock and by CPU time, and more."""
    backend, control = SimulatedBackend(urls, new, edges), Control()
    options = {"store": store, "resume": True, "scope": "all", "concurrency": CONCURRENCY}
    with ExitStack() as stack:
        order = make_spec(found(0).url, parse_options(options))
        run = Run(order, control, stack, iterated=False)
        before = run.stats.pages

        def stop_at_the_end(stats):
            if stats.pages - before >= pages:
                control.stop("stopped")

        control.listeners["saved"].append(stop_at_the_end)
        began, began_cpu = time.perf_counter(), time.process_time()
        list(run.records(backend, {}))
        done = run.stats.pages - before
    seconds = time.perf_counter() - began - backend.seconds
    cpu_seconds = time.process_time() - began_cpu - backend.cpu_seconds
    return done / seconds, done / cpu_seconds, backend.first_page_at, peak_memory()


def peak_memory():
    """In MiB. `getrusage` would give the parent's peak, where that is higher."""
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) / 1024


def crawl_cost(url, pages, ray):
    """Pages/s, and CPU milliseconds a page over all of the crawl's processes, Ray's included."""
    marks = []
    with crawl(url, workers=2, per_host=64, store=":memory:", extractors=[], ray=ray) as running:
        for number, _ in enumerate(running, 1):
            if number in (WARM_UP, WARM_UP + pages):
                marks.append((time.perf_counter(), family_cpu()))
    (began, began_cpu), (ended, ended_cpu) = marks
    return pages / (ended - began), (ended_cpu - began_cpu) / pages * 1000


def family_cpu():
    seconds = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def print_ceiling(store, urls, pages):
    known, size = in_new_process(build, store, urls)
    print(f"{known:,} URLs known on {HOSTS:,} hosts, {size / known:.0f} bytes a URL\n")
    if not pages:
        return
    print("| Links | Pages/s | Links/s | Pages a CPU second | Peak memory | Resume to first page |")
    print("|---|---|---|---|---|---|")
    for name, new, edges in (
        ("one in ten new", 1, False),
        ("all new", LINKS, False),
        ("one in ten new, link graph kept", 1, True),
    ):
        began = time.time()
        rate, cpu_rate, first_at, memory = in_new_process(produce, store, urls, pages, new, edges)
        print(
            f"| {name} | {rate:,.0f} | {rate * LINKS:,.0f} | {cpu_rate:,.0f} | {memory:.0f} MiB"
            f" | {first_at - began:.1f} s |",
            flush=True,
        )


def print_overhead(pages):
    def page(seen):
        number = int(seen.path[1:])
        return links(*(f"/{(number * LINKS + n) % (WARM_UP + pages)}" for n in range(LINKS)))

    print("\n| Consumers | Pages/s | CPU a page, all processes |\n|---|---|---|")
    with closing(Site({"*": page})) as site:
        for name, ray in (("local processes", None), ("Ray actors", "local")):
            rate, cost = in_new_process(crawl_cost, site("/0"), pages, ray)
            print(f"| {name} | {rate:,.0f} | {cost:.2f} ms |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--store", required=True, help="a file or a postgresql:// URL; it is kept")
    parser.add_argument("--urls", type=int, default=5_000_000, help="URLs known at the start")
    parser.add_argument("--pages", type=int, default=30_000, help="for each row; 0 only builds")
    parser.add_argument("--ray-pages", type=int, default=5000, help="0 leaves Ray out")
    args = parser.parse_args()
    if args.ray_pages and [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run it under scripts/isolated, or give --ray-pages 0")
    print_ceiling(args.store, args.urls, args.pages)
    if args.ray_pages:
        print_overhead(args.ray_pages)


if __name__ == "__main__":
    main()
