"""Time and memory of the offline link report: python benchmarks/link_report.py [PAGES]

Each page has 40 links that all pages share (one of them broken), 20 to other pages, 5 with a
fragment, and 5 images.
"""

from __future__ import annotations

import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from sitewalk.records import Link, Stats
from sitewalk.reports.links import link_report
from sitewalk.standards.urls import UrlRules
from sitewalk.store import open_database
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, Task, to_json

ORIGIN = "https://example.test"
BROKEN = 39


def page(number: int, pages: int, rng: random.Random) -> Record:
    if number == BROKEN:
        return Record(url(number), 404, url_id=number + 1, depth=1)
    links = [Link(url(n), f"Menu {n}", line=n) for n in range(40)]
    links += [Link(url(rng.randrange(pages)), "Another page", line=50 + n) for n in range(20)]
    links += [Link(url(rng.randrange(pages)), "Part", fragment=f"s{n}", line=80) for n in range(5)]
    record = Record(url(number), 200, url_id=number + 1, depth=1, links=to_json(links))
    record.assets = to_json([Link(url(n), kind="img", line=90) for n in range(5)])
    record.anchors = to_json([f"s{n}" for n in range(20)])
    return record


def url(number: int) -> str:
    return f"{ORIGIN}/section/page-{number}.html"


def build(path: str, pages: int) -> None:
    writer, rules, rng = Writer(open_database(path, "create")), UrlRules(), random.Random(1)
    for start in range(0, pages, 5000):
        batch = Batch()
        for n in range(start, min(start + 5000, pages)):
            batch.add(Task(n + 1, rules.fingerprint(url(n)), url(n), "example.test"))
            batch.records.append(page(n, pages, rng))
        batch.note("crawl", "contents", ["links", "assets"])
        batch.note("crawl", "stats", Stats(stop_reason="done"))
        batch.note("origins", ORIGIN, {"trusted": True})
        writer.commit(batch)
    writer.db.close()


def main() -> None:
    import psutil

    pages = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "site.db"))
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # its memory must not count
            apart.submit(build, path, pages).result()
        started, cpu = time.monotonic(), time.process_time()
        report = link_report(path)
        seconds, cpu = time.monotonic() - started, time.process_time() - cpu
    places = sum(target.source_count for target in report.broken)
    print(f"{report.pages:,} pages, {len(report.broken)} broken in {places:,} places")
    memory = psutil.Process().memory_info().rss / 2**20
    print(f"{seconds:.1f} s, {cpu:.1f} s of CPU, {memory:.0f} MiB resident afterwards")


if __name__ == "__main__":
    main()
