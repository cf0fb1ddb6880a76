"""How long a search takes on a large store.

    python benchmarks/search.py --pages 100000 --store big.db

The store is a file or a postgresql:// URL. It is built if it is too small, and kept, so the reports
and `serve` can be tried on it too. Each page has 400 words, drawn from 50,000 by Zipf's law, with
20 links and the details that a crawl would keep. No request is made.
"""

import argparse
import sys
import time
from contextlib import closing
from hashlib import sha256
from itertools import accumulate, product
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from sitewalk.jsonable import plain
from sitewalk.producer.commits import Commits
from sitewalk.producer.seen import Seen
from sitewalk.records import timestamp

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from sitewalk.config.options import build_options
from sitewalk.config.saved import Settings
from sitewalk.consumer.config import consumer_config
from sitewalk.extract.document import Document
from sitewalk.extract.minhash import fingerprint as text_fingerprint
from sitewalk.extract.registry import DETAILS, built_in
from sitewalk.extract.seo import spaced
from sitewalk.records import Link
from sitewalk.reports.search import search
from sitewalk.standards.urls import fingerprint
from sitewalk.store import open_database, open_store
from sitewalk.store.writer import Writer
from sitewalk.tasks import Record, Task, to_json

HOST = "big.test"
BRANCHES = 10
BATCH = 5000
RUNS = 5

_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtv", "aiou")]
WORDS = Random(0).sample(["".join(each) for each in product(_SYLLABLES, repeat=3)], 50_000)
"""The commonest first."""

QUERIES = {
    "a rare word": WORDS[20_000],
    "a typical word": WORDS[1000],
    "a common word": WORDS[100],
    "two words": f"{WORDS[100]} {WORDS[300]}",
    "a phrase": f'"{WORDS[10]} {WORDS[40]}"',
    "or, and a minus": f"{WORDS[1000]} or {WORDS[1001]} -{WORDS[50]}",
    "a prefix": WORDS[1000][:4] + "*",
    "a question": f"How does the {WORDS[100]} {WORDS[300]} a {WORDS[1000]} in {WORDS[5000]}?",
    "a word on every page": WORDS[0],
}


def url_of(number):
    return f"http://{HOST}/" + (f"{WORDS[500 + number % 50]}/page-{number}" if number else "")


class Pages:
    """Real extractors run once, on a model page. Only what differs is made for each page."""

    def __init__(self, size):
        self._size = size
        weights = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
        self._stream = Random(1).choices(WORDS, cum_weights=weights, k=2_000_000)
        self._urls = [url_of(number) for number in range(size)]
        self._keys = [fingerprint(url) for url in self._urls]
        model = Document(url_of(0), "<h1>Heading</h1><h2>More</h2><img src=/a.png alt=A>")
        self._details = {name: plain(built_in(name)(model)) for name in DETAILS}

    def task(self, number):
        task = Task(number + 1, self._keys[number], self._urls[number], HOST, via="seed")
        if number:
            parent = (number - 1) // BRANCHES
            task.via, task.parent_id, task.parent = "link", parent + 1, self._urls[parent]
        while number:
            number, task.depth = (number - 1) // BRANCHES, task.depth + 1
        return task

    def record(self, number):
        random = Random(number)
        record = Record(self._urls[number], 200, None, timestamp(), random.randrange(20, 900))
        record.content_type, record.size = "text/html", random.randrange(9000, 90_000)
        children = range(number * BRANCHES + 1, min((number + 1) * BRANCHES + 1, self._size))
        if not children and number % 100 == 99:
            record.status = 404
            return record
        starts = (random.randrange(len(self._stream) - 20) for _ in range(20))
        words = [word for start in starts for word in self._stream[start : start + 20]]
        record.text, record.title = " ".join(words), " ".join(words[:6]).title()
        record.digest = sha256(record.text.encode()).digest()[:16]
        others = (random.randrange(self._size) for _ in range(19 - len(children)))
        targets = list(dict.fromkeys([0, *children, *others]))
        record.links = to_json([Link(self._urls[n], f"Page {n}", line=n % 99) for n in targets])
        record.targets = [self._keys[n] for n in targets]
        record.assets = record.anchors = record.headers = "[]"
        self._details["seo"].update(
            title=record.title,
            description=record.text[-120:],
            excerpt=record.text[:300],
            word_count=len(words),
            article_word_count=len(words),
            fingerprint=text_fingerprint(spaced(record.text)),
        )
        record.data = to_json(self._details)
        return record


def build(location, size):
    with closing(open_database(location, "resume")) as database:
        writer = Writer(database)
        commits = Commits(writer)
        counters = commits.counters
        settings = writer.store.settings
        if counters.stats.pages and settings.seeds != [url_of(0)]:
            sys.exit(f"{database.name} holds another crawl")
        if counters.stats.pages >= size:
            return
    started, pages = time.perf_counter(), Pages(size)
    with closing(open_database(location, "overwrite")) as database:
        writer = Writer(database)
        commits = Commits(writer)
        counters = commits.counters
        seen = Seen(commits)
        contents = consumer_config(build_options({}), kept=True, needs=()).contents
        commits.batch.note("crawl", "contents", sorted(contents))
        commits.batch.note("crawl", "settings", Settings({}, {}, True, [url_of(0)], timestamp()))
        commits.batch.note("origins", f"http://{HOST}", {"trusted": True})
        counters.stats.queued = size
        for number in range(size):
            commits.batch.add(task := pages.task(number))
            seen.finish(task, pages.record(number))
            if len(commits.batch.records) == BATCH:
                commits.commit()
                commits.committed.clear()
        counters.stats.stop_reason = "done"
        commits.commit()
    print(f"built in {time.perf_counter() - started:.0f} s")


def report(location):
    with open_store(location) as store:
        print(f"{store.count():,} pages; the count and ten snippets, median of {RUNS} runs")
        for name, query in QUERIES.items():
            seconds = []
            for _ in range(RUNS):
                started = time.perf_counter()
                total = search(store, query).total
                seconds.append(time.perf_counter() - started)
            print(f"{name:22} {total:9,} matches {median(seconds) * 1000:8.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--store", help="where to keep the store (default: nowhere)")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        location = args.store or f"{folder}/big.db"
        build(location, args.pages)
        report(location)


if __name__ == "__main__":
    main()
