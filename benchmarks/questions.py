"""How well search answers questions in plain words, judged by the Cranfield collection.

    scripts/isolated python benchmarks/questions.py FOLDER [--store LOCATION] [--postgres] [--embed]

FOLDER has two files of JSON Lines, compressed with xz. A line of cranfield-documents.jsonl.xz has
`id`, `title` and `text`. A line of cranfield-questions.jsonl.xz has `text`, and `relevant`, whose
keys are the ids of documents. Each document is served on loopback and crawled, and each question is
searched for as it is written. The score is the mean nDCG@10, with a gain of 1 at every grade.
"""

import argparse
import json
import lzma
import sys
import time
from contextlib import ExitStack, closing
from html import escape
from math import log2
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.ranking import serving
from sitewalk import crawl, embed, open_store, search


def rows(path):
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def build(documents, location):
    with TemporaryDirectory() as folder, serving(folder) as site:
        for each in documents:
            html = (
                f"<title>{escape(each['title'])}</title><main><p>{escape(each['text'])}</p></main>"
            )
            Path(folder, f"{each['id']}.html").write_text(html, encoding="utf-8")
        seeds = [f"{site}/{each['id']}.html" for each in documents]
        crawl(seeds, store=location, concurrency=4).run()


def ndcg(found, relevant):
    gain = sum(1 / log2(place + 2) for place, id in enumerate(found) if id in relevant)
    return gain / sum(1 / log2(place + 2) for place in range(min(10, len(relevant))))


def judge(location, questions):
    scores, seconds, empty = [], [], 0
    with open_store(location) as store:
        for question in questions:
            started = time.process_time()
            hits = search(store, question["text"]).hits
            seconds.append(time.process_time() - started)
            scores.append(ndcg([Path(hit.url).stem for hit in hits], question["relevant"]))
            empty += not hits
    print(f"{len(questions)} questions, {empty} with no result; nDCG@10 {mean(scores):.3f}")
    print(f"median CPU in Python: {median(seconds) * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="where the two files are")
    parser.add_argument("--store", help="a SQLite store that is kept and reused")
    parser.add_argument("--postgres", action="store_true", help="use a temporary PostgreSQL server")
    parser.add_argument("--embed", action="store_true", help="embed the crawl before asking")
    args = parser.parse_args()
    with ExitStack() as stack:
        location = args.store or stack.enter_context(TemporaryDirectory()) + "/cranfield.db"
        if args.postgres:
            from tests.support.postgres import Server

            location = stack.enter_context(closing(Server())).url("cranfield")
        if args.postgres or not Path(location).exists():
            build(rows(args.folder / "cranfield-documents.jsonl.xz"), location)
        if args.embed:
            print(embed(location), f"{time.process_time():.0f} s of CPU")
        judge(location, rows(args.folder / "cranfield-questions.jsonl.xz"))


if __name__ == "__main__":
    main()
