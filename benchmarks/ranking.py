"""How often search puts the right page first, judged by two manuals' own indexes.

    scripts/isolated python benchmarks/ranking.py [--terms 200] [--seed 1] [--keep FOLDER]
    scripts/isolated python benchmarks/ranking.py --postgres

It needs Debian's python3.11-doc and postgresql-doc-15. Each is served on loopback and crawled
without its index pages. A term is a name from Sphinx's objects.inv, or a main entry of
PostgreSQL's book index, and any page that the index gives for it is right.
"""

import argparse
import re
import sys
import threading
import time
import zlib
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from sitewalk import crawl, open_store, search

PYTHON = Path("/usr/share/doc/python3.11/html")
POSTGRESQL = Path("/usr/share/doc/postgresql-doc-15/html")
INDEXES = ["genindex", "py-modindex", "bookindex"]


def python_terms():
    """Labels and file names are left out: they are for the manual's authors."""
    inventory = zlib.decompress((PYTHON / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
    for name, role, page in re.findall(r"(?m)^(.+?) (\S+:\S+) -?\d+ ([^#\s]*)", inventory):
        if role not in ("std:label", "std:doc"):
            yield name, page


def postgresql_terms():
    book = (POSTGRESQL / "bookindex.html").read_text(encoding="utf-8")
    for term, links in re.findall(r'<dt id="ientry[^>]*>([^<]*), (<a .*?)</dt>', book):
        for page in re.findall(r'class="indexterm" href="([^#"]+)', links):
            yield unescape(term), page


MANUALS = {"python": (PYTHON, python_terms), "postgresql": (POSTGRESQL, postgresql_terms)}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def build(folder, location):
    with serving(folder) as site:
        seed = f"{site}/index.html"
        crawl(seed, store=location, scope="host", exclude=INDEXES, concurrency=4).run()


def judge(location, terms, count, seed, misses):
    right = defaultdict(set)
    for term, page in terms:
        right[term].add(page)
    places, seconds = [], []
    with open_store(location) as store:
        if any(next(store.pages(url=name), None) for name in INDEXES):
            sys.exit("an index page was crawled, and would give the answers away")
        for term in Random(seed).sample(sorted(right), min(count, len(right))):
            started = time.process_time()
            found = [hit.url.split("/", 3)[3] for hit in search(store, term).hits]
            seconds.append(time.process_time() - started)
            places.append(next((at for at, page in enumerate(found, 1) if page in right[term]), 99))
            if misses and places[-1] > 3:
                print(f"{term!r}: {sorted(right[term])}, not {found[:3]}", file=sys.stderr)
    shares = (sum(place <= top for place in places) / len(places) for top in (1, 3, 10))
    return [len(places), *(f"{share:.1%}" for share in shares), f"{median(seconds) * 1000:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--terms", type=int, default=200, help="how many to draw from each index")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", help="a folder in which SQLite stores are kept and reused")
    parser.add_argument("--postgres", action="store_true", help="use a temporary PostgreSQL server")
    parser.add_argument("--misses", action="store_true", help="list the terms that it gets wrong")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = args.keep or stack.enter_context(TemporaryDirectory())
        if args.postgres:
            from tests.support.postgres import Server

            server = stack.enter_context(closing(Server()))
        print("| Manual | Terms | First | First three | First ten | Median CPU in Python, ms |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, (source, terms) in MANUALS.items():
            location = server.url(name) if args.postgres else f"{folder}/{name}.db"
            if args.postgres or not Path(location).exists():
                build(source, location)
            row = judge(location, terms(), args.terms, args.seed, args.misses)
            print("|", " | ".join(map(str, [name, *row])), "|", flush=True)


if __name__ == "__main__":
    main()
