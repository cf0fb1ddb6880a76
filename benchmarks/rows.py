"""The benchmarks. Each yields lines of the table."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import peers, sites
from benchmarks.bench import Bench, progress, scratch
from benchmarks.measure import Cost, measure
from benchmarks.nginx_front import Nginx
from benchmarks.server import Server
from sitewalk import open_store

DOCS = Path("/usr/share/doc/python3.11/html")
_FIXED = ("--concurrency", "50", "--per-host", "50", "--min-concurrency", "50")
_CURL = ("--transport", "curl")


class Line(NamedTuple):
    what: str
    result: str


def sitewalk(*args: object) -> list[str]:
    return [sys.executable, "-m", "sitewalk", "--silent", *map(str, args)]


def scrape_shop(url: str, *args: object) -> list[str]:
    return [sys.executable, str(peers.CRAWLERS / "with_sitewalk.py"), url, *map(str, args)]


def cpu(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(5000)
    with Server(sites.shop(size)) as server:
        url = server.origins[0] + "/p/0"
        ours = {
            f"sitewalk with {name}": scrape_shop(url, name, 50) for name in ("curl", "requests")
        }
        theirs = {
            name: peers.command(name, url) for name in bench.peers if name not in peers.LINKS_ONLY
        }
        yield from _costs(f"Shop, {size:,} pages", bench.compare(server, ours | theirs, size), size)


def _costs(what: str, costs: dict[str, Cost], pages: int) -> Iterator[Line]:
    for name, cost in costs.items():
        result = f"{cost.cpu / pages * 1000:.2f} ms of CPU a page, {pages / cost.wall:,.0f} pages/s"
        yield Line(f"{what}, {peers.NAMES.get(name, name)}", result)


def _listing(bench: Bench, url: str, *more: str) -> dict[str, list[str]]:
    """The crawls that people run most, and the peers that can do the same."""
    ours = ("-l", "-l --transport curl --per-host 50", "-l --store site.db")
    commands = {f"`sitewalk {flags}`": sitewalk(url, *flags.split(), *more) for flags in ours}
    return commands | {
        name: peers.command(name, url) for name in bench.peers if name in peers.LINKS_ONLY
    }


def latency(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(10_000)
    with Server(sites.shop(size), latency=0.1) as server:
        command = scrape_shop(server.origins[0] + "/p/0", "curl", 100)
        rate = size / bench.compare(server, {"curl": command}, size)["curl"].wall
    what = f"Shop, {size:,} pages, 100 ms latency, concurrency 100, curl"
    yield Line(what, f"{rate:.0f} of the possible 1,000 pages/s")


def links(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(5000)
    with Server(sites.shop(size)) as server:
        costs = bench.compare(server, _listing(bench, server.origins[0] + "/p/0"), size)
    yield from _costs(f"Shop, {size:,} pages, no handler", costs, size)


def polite(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(1000)
    with Server(sites.shop(size), latency=0.05) as server:
        command = sitewalk(server.origins[0] + "/p/0", "-l")
        rate = size / bench.compare(server, {"requests": command}, size)["requests"].wall
    what = f"Shop, {size:,} pages, 50 ms latency, default settings"
    yield Line(what, f"{rate:.0f} pages/s")
    with Server(sites.shop(size), latency=0.05, workers=4) as server:
        bench.compare(server, {"requests": sitewalk(server.origins[0] + "/p/0", "-l")}, size)
    wait = median(server.waits) * 1000
    yield Line(f"{what}, a server with four workers", f"its median answer took {wait:.0f} ms")


def https(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(1000)
    with Server(sites.shop(size), latency=0.005) as server, Nginx(server) as front:
        url = front.origins[0] + "/p/0"
        commands = _listing(bench, url)
        commands["sitewalk with a handler, curl"] = scrape_shop(url, "curl", 50)
        commands |= {name: peers.command(name, url) for name in bench.peers}
        for name, command in commands.items():  # one by one, since only some scrape items
            costs = bench.compare(server, {name: [*front.trusting, *command]}, size)
            yield from _costs(f"Shop, {size:,} pages, HTTPS, HTTP/2, gzip, 5 ms", costs, size)


def tls_hosts(bench: Bench) -> Iterator[Line]:
    count, each = bench.scaled(2000), 3
    with (
        Server(sites.small_pages(each)) as server,
        Nginx(server, _addresses(count)) as front,
        scratch() as folder,
    ):
        (folder / "seeds").write_text("".join(f"{origin}/p/0\n" for origin in front.origins))
        crawl = *front.trusting, *sitewalk("--seeds", folder / "seeds", "--transport")
        for name in ("curl", "requests"):
            costs = bench.compare(server, {f"sitewalk with {name}": [*crawl, name]}, count * each)
            (line,) = _costs(f"{count:,} TLS hosts of {each} small pages", costs, count * each)
            handshakes = front.take_handshakes() / bench.runs / count
            yield Line(line.what, f"{line.result}, {handshakes:.1f} handshakes a host")


def _addresses(count: int) -> list[str]:
    return [f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(count)]


def memory(bench: Bench) -> Iterator[Line]:
    size = bench.scaled(5000)
    with Server(sites.shop(size)) as server:
        url = server.origins[0] + "/p/0"
        commands = {name: scrape_shop(url, name, 50, 2) for name in ("curl", "requests")}
        costs = bench.compare(server, commands, size, watch_memory=True)
    for name, cost in costs.items():
        what = f"Shop, {size:,} pages, `-w 2`, {name}: peak memory of all processes (PSS)"
        yield Line(what, f"{cost.tree_mib:.0f} MiB")


def docs(bench: Bench) -> Iterator[Line]:
    """Everyone has default settings."""
    what = "Python's documentation, HTTPS, HTTP/2, gzip, 50 ms"
    with Server(_docs_pages(), latency=0.05) as server, Nginx(server) as front:
        url = front.origins[0] + "/index.html"
        commands = {
            f"`sitewalk {flags}`": sitewalk(url, *flags.split())
            for flags in ("-l", "-l --store site.db")
        }
        for name in bench.peers:
            if name in (*peers.LINKS_ONLY, "scrapy"):
                commands[name] = peers.command(name, url, "default-links")
        trusting = {name: [*front.trusting, *command] for name, command in commands.items()}
        costs = bench.compare(server, trusting)
    for name, cost in costs.items():
        result = f"{len(server.served)} pages in {cost.wall:.2f} s, with {cost.cpu:.2f} s of CPU"
        yield Line(f"{what}, {peers.NAMES.get(name, name)}", result)


def recrawl(bench: Bench) -> Iterator[Line]:
    files = _docs_pages()
    sitemap: dict[str, bytes] = {}
    with (
        Server(lambda path: sitemap.get(path) or files(path), latency=0.05) as server,
        Nginx(server) as front,
        scratch() as folder,
    ):
        origin = front.origins[0]
        crawl = *front.trusting, *sitewalk(origin + "/index.html", "-l", "--store")
        measure([*crawl, "pages.db"], folder)
        with open_store(str(folder / "pages.db")) as store:
            urls = [page.url for page in store.pages(status=200)]
            share = (folder / "pages.db").stat().st_size / store.stats.bytes
        entries = (f"<url><loc>{url}</loc><lastmod>2020-01-01</lastmod></url>" for url in urls)
        sitemap["/sitemap.xml"] = f"<urlset>{''.join(entries)}</urlset>".encode()
        measure([*crawl, "old.db", "--sitemaps"], folder)
        again = [*crawl, "new.db", "--sitemaps"]
        trusting = [*again, "--since", str(folder / "old.db"), "--trust-lastmod"]
        full = bench.compare(server, {"in full": again})["in full"].wall
        walls = []
        for _ in range(bench.runs):  # not compared, since each run draws another sample
            server.reset()
            with scratch() as fresh:
                walls.append(measure(trusting, fresh).wall)
        quick = median(walls)
    yield Line("Python's documentation: the store's size against its HTML", f"{share:.2f}")
    result = f"{quick:.2f} s and {len(server.served)} requests, against {full:.2f} s in full"
    yield Line("The same, unchanged, with `--since` and `--trust-lastmod`", result)


def _docs_pages() -> sites.Pages:
    return sites.folder(DOCS) if DOCS.exists() else sys.exit("install Debian's python3.11-doc")


def growth(bench: Bench) -> Iterator[Line]:
    small, large, costs = bench.scaled(50_000), bench.scaled(500_000), {}
    for size in (small, large):
        with Server(sites.small_pages(size)) as server:
            commands = {"curl": sitewalk(server.origins[0] + "/p/0", *_CURL, *_FIXED)}
            costs[size] = bench.compare(server, commands, size, watch_memory=True)["curl"]
    before, after = (costs[size].cpu / size * 1000 for size in (small, large))
    result = f"{before:.3f} then {after:.3f} ms of CPU a page: {after / before:.2f} times"
    what = f"{small:,} then {large:,} small pages, curl"
    yield Line(what, result)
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
    yield Line(f"{what}: from `--resume` to its first request", f"{wait:.2f} s")


def hosts(bench: Bench) -> Iterator[Line]:
    count, each = bench.scaled(2000), 12
    with Server(sites.small_pages(each), hosts=_addresses(count)) as server, scratch() as folder:
        (folder / "seeds").write_text("".join(f"{origin}/p/0\n" for origin in server.origins))
        command = sitewalk("--seeds", folder / "seeds", *_CURL, "--delay=1s", "--concurrency=500")
        cost = bench.compare(server, {"curl": command}, count * each)["curl"]
    rate, gap = count * each / cost.wall, server.least_gap
    yield Line(
        f"{count:,} hosts of {each} small pages, `--delay 1s`, concurrency 500, curl",
        f"{rate:,.0f} pages/s; the least gap on any host was {gap:.3f} s",
    )


def startup(bench: Bench) -> Iterator[Line]:
    with Server(sites.shop(1000)) as server:
        command = sitewalk(server.origins[0] + "/p/0", "-sd")
        wall = bench.compare(server, {"requests": command}, 1)["requests"].wall
    yield Line("`-sd` on one local page, start to exit", f"{wall:.2f} s")


def _producer_memory(what: str, mib: float) -> Line:
    return Line(f"{what}: the producer's peak memory", f"{mib:.0f} MiB")


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    row.__name__: row
    for row in (
        startup,
        cpu,
        links,
        https,
        latency,
        polite,
        memory,
        docs,
        recrawl,
        hosts,
        tls_hosts,
        queue,
        growth,
    )
}
