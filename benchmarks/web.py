"""How long each view of `serve` takes on a large store, the first time and afterwards.

python benchmarks/search.py --pages 100000 --store big.db
python benchmarks/web.py big.db
"""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.error import HTTPError
from urllib.request import urlopen

CRAWLER = Path(__file__).resolve().parent.parent / "crawler.py"


def load(url: str) -> tuple[float, str]:
    """Seconds until the view itself comes, through any waiting page."""
    started = time.perf_counter()
    for _ in range(600):
        try:
            reply = urlopen(url)
        except HTTPError as error:
            if error.code != 404:  # which is the answer for a URL that was never seen
                raise
            reply = error
        with reply:
            if reply.status != 202:
                return time.perf_counter() - started, reply.read().decode()
    raise TimeoutError(url)


@contextmanager
def served(store: str) -> Iterator[str]:
    command = [sys.executable, str(CRAWLER), "serve", store, "--port", "0", "--no-token"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield re.findall(r"http://127[\d.:]+", server.stderr.readline())[0]
        finally:
            server.terminate()


def measure(origin: str, path: str) -> None:
    first, *later = (load(origin + path)[0] * 1000 for _ in range(6))
    print(f"| `{path[:40]}` | {first:,.0f} | {median(later):,.0f} |", flush=True)


def main(store: str) -> None:
    print("| View | First, ms | Then, ms |\n|---|--:|--:|")
    with served(store) as origin:
        page = re.findall(r'/page\?url=[^"]+', load(origin + "/pages")[1])[-1]
        tables = ("/pages", "/pages?sort=-size", "/pages?sort=title&page=1000", "/pages?url=99")
        lookups = (page, "/page?url=/never-seen.png", "/pages?sort=-pagerank")
        for path in ("/", *tables, *lookups, "/tree"):
            measure(origin, path)
    for path in ("/findings", "/links"):  # on a new server, since the page table starts the audit
        with served(store) as origin:
            measure(origin, path)


if __name__ == "__main__":
    main(sys.argv[1])
