"""What a warm /v2/scrape adds to a fetch, and the server's memory over many scrapes.

scripts/isolated python -m benchmarks.api
scripts/isolated python -m benchmarks.api --scrapes 200     # a quick look
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import psutil
import urllib3

from benchmarks import sites
from benchmarks.server import Server

CRAWLER = Path(__file__).resolve().parent.parent / "crawler.py"
AT_ONCE = 20
STRETCHES = 10
POOL = urllib3.PoolManager(maxsize=AT_ONCE)


@contextmanager
def served() -> Iterator[tuple[str, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--port", "0", "--no-token", "--allow-private"]
        command = [sys.executable, str(CRAWLER), "serve", folder, *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                origin = re.findall(r"http://127[\d.:]+", server.stderr.readline())[0]
                yield origin, psutil.Process(server.pid)
            finally:
                server.terminate()


def request(url: str, body: object = None) -> bytes:
    reply = POOL.request("GET" if body is None else "POST", url, json=body)
    if reply.status != 200:
        raise SystemExit(f"{url} answered {reply.status}: {reply.data[:300]!r}")
    return reply.data


def milliseconds(call: Callable[[str], object], url: str) -> float:
    started = time.perf_counter()
    call(url)
    return (time.perf_counter() - started) * 1000


def family(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in family(server))


def measure_latency(scrape: Callable[[str], None], urls: list[str], server: psutil.Process) -> None:
    for url in urls[:5]:
        scrape(url)
    cpu_before = cpu_seconds(server)
    added = [milliseconds(scrape, url) - milliseconds(request, url) for url in urls]
    cpu = (cpu_seconds(server) - cpu_before) * 1000 / len(urls)
    print(f"A page of {len(request(urls[0])) / 1000:.0f} KB, scraped {len(urls)} times in turn:")
    print(f"adds {median(added):.1f} ms (median), {quantiles(added, n=20)[-1]:.1f} ms (p95)")
    print(f"and takes {cpu:.1f} ms of CPU.\n")


def measure_memory(scrape: Callable[[str], None], urls: list[str], server: psutil.Process) -> None:
    print("| Scrapes | A second | Server, MB | All processes, MB | Processes | Threads | Files |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    size = len(urls) // STRETCHES
    with ThreadPoolExecutor(AT_ONCE) as threads:
        for end in range(size, len(urls) + 1, size):
            started = time.perf_counter()
            list(threads.map(scrape, urls[end - size : end]))
            rate = size / (time.perf_counter() - started)
            processes = family(server)
            memory = [each.memory_full_info().pss / 1e6 for each in processes]
            thread_count = sum(each.num_threads() for each in processes)
            files = sum(each.num_fds() for each in processes)
            print(
                f"| {end:,} | {rate:.0f} | {memory[0]:.0f} | {sum(memory):.0f} "
                f"| {len(processes)} | {thread_count} | {files} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scrapes", type=int, default=2000)
    count = parser.parse_args().scrapes
    with Server(sites.shop(count)) as site, served() as (origin, server):

        def scrape(url: str) -> None:
            assert json.loads(request(f"{origin}/v2/scrape", {"url": url}))["data"]["markdown"]

        urls = [f"{site.origins[0]}/p/{number}" for number in range(count)]
        measure_latency(scrape, urls[: count // STRETCHES], server)
        measure_memory(scrape, urls, server)


if __name__ == "__main__":
    main()
