"""The benchmarks. Each yields lines of the table."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import peers, sites
from benchmarks.bench import Bench, progress, scratch
from benchmarks.measure import measure
from benchmarks.server import Server
from sitewalk import open_store

DOCS = Path("/usr/share/doc/python3.11/html")
_FIXED = ("--concurrency", "50", "--per-host", "50", "--min-concurrency", "50")
_CURL = ("--transport", "curl")


class Line(NamedTuple):
    what: str
    result: str
    bar: str = ""
    met: bool | None = None


def sitewalk(*args: object) -> list[str]:
    return [sys.executable, "-m", "sitewalk", "--silent", *map(str, args)]


def scrape_shop(url: str, *args: object) -> list[str]:
    return [sys.executable, str(peers.CRAWLERS / "with_sitewalk.py"), url, *map(str, args)]


def cpu(bench: Bench) -> Iterator[Line]:
    size, bars = bench.scaled(5000), {"curl": 15, "requests": 9}
    with Server(sites.shop(size)) as server:
        url = server.origins[0] + "/p/0"
        ours = {transport: scrape_shop(url, transport, 50) for transport in bars}
        theirs = {peer: peers.command(peer, url) for peer in bench.peers if peer != "wget"}
        costs = bench.compare(server, ours | theirs, size)
    for name, cost in costs.items():
        what = f"Shop, {size:,} pages, {peers.NAMES.get(name, f'sitewalk with {name}')}"
        result = f"{cost.cpu / size * 1000:.2f} ms of CPU a page, {size / cost.wall:,.0f} pages/s"
        ratios = {peer: costs[peer].cpu / cost.cpu for peer in theirs if name in bars}
        for peer, ratio in ratios.items():
            result += f"; {ratio:.1f} times less than {peer}"
        if "crawlee-js" in ratios:
            bar = f"{bars[name]} times less than crawlee-js"
            yield Line(what, result, bar, ratios["crawlee-js"] >= bars[name])
        else:
            yield Line(what, result)


def latency(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(10_000)
    with Server(sites.shop(size), latency=0.1) as server:
        command = scrape_shop(server.origins[0] + "/p/0", "curl", 100)
        rate = size / bench.compare(server, {"curl": command}, size)["curl"].wall
    what = f"Shop, {size:,} pages, 100 ms latency, concurrency 100, curl"
    yield Line(what, f"{rate:.0f} pages/s", "860 of the possible 1,000", rate >= 860)


def links(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(5000)
    with Server(sites.shop(size)) as server:
        url = server.origins[0] + "/p/0"
        theirs = {"wget": peers.command("wget", url)} if "wget" in bench.peers else {}
        costs = bench.compare(server, {"curl": sitewalk(url, *_CURL, *_FIXED), **theirs}, size)
    what, ours = f"Shop, {size:,} pages, links only, curl", costs["curl"].wall
    if wget := costs.get("wget"):
        result = f"{ours:.2f} s; `wget -r` {wget.wall:.2f} s"
        yield Line(what, result, "no slower than wget", ours <= wget.wall)
    else:
        yield Line(what, f"{ours:.2f} s")


def memory(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(5000)
    with Server(sites.shop(size)) as server:
        url = server.origins[0] + "/p/0"
        commands = {name: scrape_shop(url, name, 50, 2) for name in ("curl", "requests")}
        costs = bench.compare(server, commands, size, watch_memory=True)
    for name, cost in costs.items():
        what = f"Shop, {size:,} pages, `-w 2`, {name}: peak memory of all processes (PSS)"
        yield Line(what, f"{cost.tree_mib:.0f} MiB", "120 MiB", cost.tree_mib <= 120)


def docs(bench: Bench) -> Iterator[Line]:
    what = "Python's documentation, with `--store` and every extractor"
    if not DOCS.exists():
        yield Line(what, "not run: needs Debian's python3.11-doc")
        return
    with Server(sites.folder(DOCS)) as server:
        url = server.origins[0] + "/index.html"
        options = "-l", "--store=docs.db", "--extractors=all", "--format=urls"
        commands = {"requests": sitewalk(url, *options)}
        if "scrapy" in bench.peers:
            commands["scrapy"] = peers.command("scrapy", url, "links")
        costs = bench.compare(server, commands)
    result = f"{len(server.served)} pages in {costs['requests'].wall:.2f} s"
    if scrapy := costs.get("scrapy"):
        ratio = scrapy.wall / costs["requests"].wall
        result += f"; Scrapy, links only, {scrapy.wall:.2f} s: {ratio:.1f} times faster"
        yield Line(what, result, "3 times faster", ratio >= 3)
    else:
        yield Line(what, result)


def growth(bench: Bench) -> Iterator[Line]:
    small, large, costs = bench.scaled(50_000), bench.scaled(500_000), {}
    for size in (small, large):
        with Server(sites.small_pages(size)) as server:
            commands = {"curl": sitewalk(server.origins[0] + "/p/0", *_CURL, *_FIXED)}
            costs[size] = bench.compare(server, commands, size, watch_memory=True)["curl"]
    before, after = (costs[size].cpu / size * 1000 for size in (small, large))
    result = f"{before:.3f} then {after:.3f} ms of CPU a page: {after / before:.2f} times"
    what = f"{small:,} then {large:,} small pages, curl"
    yield Line(what, result, "within 1.2 times", after <= 1.2 * before)
    yield _producer_memory(f"{large:,} small pages", costs[large].main_mib)


def queue(bench: Bench) -> Iterator[Line]:
    """It runs once, whatever `--runs` says."""
    pages, width = bench.scaled(1000), 5001
    with Server(sites.wide_pages(width)) as server, scratch() as folder:
        crawl = sitewalk(server.origins[0] + "/p/0", *_CURL, "--max-pages")
        filling = measure([*crawl, str(pages)], folder, watch_memory=True)
        progress("filling the queue", len(server.served), filling)
        with open_store(str(next(folder.rglob("*.db")))) as store:
            what = f"{store.stats.queued:,} URLs queued"
        server.reset()
        resuming = measure([*crawl, str(pages + 5), "--resume"], folder)
    yield _producer_memory(what, filling.main_mib)
    wait = server.first_request_at - resuming.started_at
    yield Line(f"{what}: from `--resume` to its first request", f"{wait:.2f} s", "3 s", wait <= 3)


def hosts(bench: Bench) -> Iterator[Line]:
    count, each = bench.scaled(2000), 12
    addresses = [f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(count)]
    with Server(sites.small_pages(each), hosts=addresses) as server, scratch() as folder:
        (folder / "seeds").write_text("".join(f"{origin}/p/0\n" for origin in server.origins))
        command = sitewalk("--seeds", folder / "seeds", *_CURL, "--delay=1s", "--concurrency=500")
        cost = bench.compare(server, {"curl": command}, count * each)["curl"]
    rate, gap = count * each / cost.wall, server.least_gap
    yield Line(
        f"{count:,} hosts of {each} small pages, `--delay 1s`, concurrency 500, curl",
        f"{rate:,.0f} pages/s; the least gap on any host was {gap:.3f} s",
        "1,200 pages/s, and no gap broken",
        rate >= 1200 and gap >= 1,
    )


def startup(bench: Bench) -> Iterator[Line]:
    with Server(sites.shop(1000)) as server:
        command = sitewalk(server.origins[0] + "/p/0", "-sd")
        wall = bench.compare(server, {"requests": command}, 1)["requests"].wall
    yield Line("`-sd` on one local page, start to exit", f"{wall:.2f} s", "0.7 s", wall <= 0.7)


def _producer_memory(what: str, mib: float) -> Line:
    return Line(f"{what}: the producer's peak memory", f"{mib:.0f} MiB", "200 MiB", mib < 200)


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    row.__name__: row for row in (startup, cpu, latency, links, memory, docs, hosts, queue, growth)
}
