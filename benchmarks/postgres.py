"""How fast a crawl into PostgreSQL runs, beside the same crawl into SQLite.

    scripts/isolated python benchmarks/postgres.py --pages 5000

The server is started for the run, with its default settings and fsync on, and shares the CPUs with
the crawl. Both stores keep links, page details and text, and index the text.
"""

import argparse
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.bench import scratch
from benchmarks.server import Server
from benchmarks.sites import shop, small_pages
from sitewalk.reports.search import search
from tests.support import postgres
from tests.support.commands import command

SITES = {"1 KB pages": small_pages, "58 KB pages": shop}


def rate(site, store, pages):
    started = time.perf_counter()
    crawl = command("-l", "-s", site.origins[0] + "/p/0", "--store", store)
    subprocess.run(crawl, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    if (stored := search(store, "p", limit=0).total) != pages:  # the word is in every URL
        sys.exit(f"{stored} of {pages} pages were stored and indexed")
    return pages / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pages", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with closing(postgres.Server(durable=True)) as database:
        for name, make in SITES.items():
            rates = {"SQLite": [], "PostgreSQL": []}
            with Server(make(args.pages)) as site:
                for _ in range(args.runs):
                    with scratch() as folder:
                        for kind, store in zip(
                            rates, (folder / "a.db", database.url()), strict=True
                        ):
                            rates[kind].append(rate(site, store, args.pages))
            file, server = map(median, rates.values())
            figures = f"SQLite {file:,.0f} pages/s, PostgreSQL {server:,.0f} ({server / file:.0%})"
            print(f"{name}: {figures}")


if __name__ == "__main__":
    main()
