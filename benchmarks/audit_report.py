"""Time and memory of an audit: python benchmarks/audit_report.py [PAGES]

Each page has 40 links that all pages share and 20 to other pages. One page in a hundred is a
near-copy of the one before it.
"""

from __future__ import annotations

import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from sitewalk.extract.document import Document
from sitewalk.extract.fingerprint import fingerprint
from sitewalk.extract.registry import DETAILS, built_in
from sitewalk.records import Stats
from sitewalk.reports.audit import Survey, audit_survey
from sitewalk.standards.urls import UrlRules
from sitewalk.store import open_database, open_store
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, Task, to_json

SAMPLE = "<h1>Title</h1>" + "<h2>Part</h2><img src=/a.png alt=A>" * 8


def url(number: int) -> str:
    return f"https://example.test/section/page-{number}.html"


def words(number: int) -> list[str]:
    seed = number - (number % 100 == 1)
    return [*map(str, random.Random(seed).randbytes(200)), str(number)]


def build(path: str, pages: int) -> None:
    writer, rules, rng = Writer(open_database(path, "create")), UrlRules(), random.Random(1)
    keys = [rules.fingerprint(url(n)) for n in range(pages)]
    data = {name: built_in(name)(Document(url(0), SAMPLE)) for name in DETAILS}
    for start in range(0, pages, 5000):
        batch = Batch()
        for n in range(start, min(start + 5000, pages)):
            batch.add(Task(n + 1, keys[n], url(n), "example.test", via="link" if n else "seed"))
            data["seo"].update(description=f"About {n}. " * 10, fingerprint=fingerprint(words(n)))
            data["meta"]["canonical"] = url(n)
            record = Record(url(n), 200, content_type="text/html", url_id=n + 1, data=to_json(data))
            record.title, record.digest = f"Page {n} of a very large site", keys[n]
            record.targets = list({*keys[:40], *rng.choices(keys, k=20)})
            batch.records.append(record)
        batch.note("crawl", "contents", ["links", "edges", *(f"data:{name}" for name in DETAILS)])
        batch.note("crawl", "stats", Stats(stop_reason="done"))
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
        with open_store(path) as store:
            survey = Survey(store)
            result = audit_survey(survey)
        seconds, cpu = time.monotonic() - started, time.process_time() - cpu
    print(f"{result.overview.urls:,} pages:", {each.check: each.count for each in result.findings})
    memory = psutil.Process().memory_info().rss / 2**20
    print(f"{seconds:.1f} s, {cpu:.1f} s of CPU, {memory:.0f} MiB resident with the survey held")


if __name__ == "__main__":
    main()
