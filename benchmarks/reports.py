"""Time and memory of each report on a large store.

    python benchmarks/reports.py --pages 100000 --store big.db

The store is the one that search.py builds, and may be shared with it. Each report runs in a new
process, so that the memory is its own. No request is made.
"""

import argparse
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.search import build
from sitewalk import audit, check, diff, export


def _check(location):
    report = check(location, offline=True)
    return f"{len(report.broken):,} broken on {report.pages:,} pages"


def _audit(location):
    result = audit(location)
    return f"{len(result.findings)} findings on {result.overview.urls:,} URLs"


REPORTS = {
    "check --offline": _check,
    "audit": _audit,
    "diff with itself": lambda location: f"{diff(location, location).unchanged:,} unchanged",
    "export -f jsonl": lambda location: f"{export(location, os.devnull, format='jsonl'):,} rows",
}


def measure(name, location):
    started, cpu = time.monotonic(), time.process_time()
    found = REPORTS[name](location)
    seconds, cpu = time.monotonic() - started, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mebibytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return f"| `{name}` | {seconds:.1f} | {cpu:.1f} | {mebibytes:.0f} | {found} |"


def apart(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--store", help="where to keep the store (default: nowhere)")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        location = args.store or f"{folder}/big.db"
        apart(build, location, args.pages)
        print("| Report | Seconds | CPU seconds | Peak MiB | Result |\n|---|--:|--:|--:|---|")
        for name in REPORTS:
            print(apart(measure, name, location), flush=True)


if __name__ == "__main__":
    main()
