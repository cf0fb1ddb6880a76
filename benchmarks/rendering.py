"""Render the same sites with sitewalk and Crawlee's PlaywrightCrawler, in the same Chromium.

    python -m benchmarks.rendering [--pages N] [--sites small docsify] [--crawlee-tabs N]

It needs `pip install ".[browser]" psutil`, Chromium on PATH and npm. Crawlee and docsify are
installed in benchmarks/.peers on first use. Each crawl runs once, start-up included, in a network
namespace that has only loopback.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Cost, measure

HERE = Path(__file__).resolve().parent
NODE = HERE / ".peers/node"
PEER = HERE / ".peers/python"
DOCSIFY = NODE / "node_modules/docsify/lib/docsify.min.js"
PAGES = {"small": 100, "docsify": 40}

Files = dict[str, tuple[str, str]]
"""A media type and a body, by path. `*` is for any other."""


def _children(n: int, pages: int) -> range:
    return range(5 * n + 1, min(5 * n + 6, pages))


def small(pages: int) -> Files:
    """A script writes each page's heading and links."""
    files = {}
    for n in range(pages):
        links = "".join(f"<a href=/p{child}>{child}</a> " for child in _children(n, pages))
        script = f"document.querySelector('article').innerHTML = '<h1>Page {n}</h1>{links}'"
        page = f"<!doctype html><title>A page</title><article></article><script>{script}</script>"
        files[f"/p{n}" if n else "/"] = "text/html", page
    return files


def docsify(pages: int) -> Files:
    """docsify fetches each page's Markdown and renders it."""
    settings = "<script>window.$docsify = {routerMode: 'history'}</script>"
    shell = f"<!doctype html><div id=app></div>{settings}<script src=/docsify.js></script>"
    files = {"*": ("text/html", shell), "/docsify.js": ("text/javascript", DOCSIFY.read_text())}
    for n in range(pages):
        links = "".join(f"- [{child}](p{child}.md)\n" for child in _children(n, pages))
        prose = "".join(f"\n## Part {part}\n\n{'Some *words* here. ' * 40}\n" for part in range(5))
        files[f"/p{n}.md" if n else "/README.md"] = "text/plain", f"# Page {n}\n\n{links}{prose}"
    return files


def serve(files: Files) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            found = files.get(self.path) or ("." not in self.path and files.get("*"))
            media, text = found or ("text/plain", "")
            body = text.encode()
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", f"{media}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "max-age=600")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def run(name: str, command: list[str], pages: int) -> Cost:
    """Stops unless the crawler read each page's heading, once."""
    with TemporaryDirectory() as folder:
        cost = measure(command, Path(folder))
        rows = map(json.loads, Path(folder, "stdout").read_text().splitlines())
    read = sorted(str(row["data"]["h"]) for row in rows)
    if read != sorted(f"Page {n}" for n in range(pages)):
        raise SystemExit(f"{name} did not read each of {pages} pages once: {read}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rendering", description=__doc__)
    parser.add_argument("--pages", type=int, help="default: 100 small ones, and 40 of docsify")
    parser.add_argument("--sites", nargs="+", choices=PAGES, default=list(PAGES))
    parser.add_argument("--crawlee-tabs", type=int, default=6, help="0 leaves Crawlee out")
    args = parser.parse_args()
    if "docsify" in args.sites and not DOCSIFY.exists():
        install = "npm", "install", "--prefix", str(NODE), "--ignore-scripts", "docsify@4.13.1"
        subprocess.run(install, check=True, stdout=sys.stderr)
    if args.crawlee_tabs and not any(PEER.glob("lib/*/site-packages/browserforge")):
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run(
            [PEER / "bin/pip", "install", "-q", "crawlee[playwright]==1.11.*"], check=True
        )
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        isolated = str(HERE.parent / "scripts/isolated")
        os.execv(isolated, [isolated, sys.executable, "-m", "benchmarks.rendering", *sys.argv[1:]])
    print("| Site | Crawler | Pages/s | CPU a page |\n|---|---|---|---|", flush=True)
    for site in args.sites:
        pages = args.pages or PAGES[site]
        server = serve({"small": small, "docsify": docsify}[site](pages))
        url = f"http://127.0.0.1:{server.server_port}/"
        ours = "-l", "--render-js", "--exclude", "?", "--select", "h=article h1", "-f", "jsonl"
        commands = {"sitewalk": [sys.executable, "-m", "sitewalk", url, *ours]}
        if args.crawlee_tabs:
            script = str(HERE / "crawlers/with_crawlee_browser.py")
            commands["Crawlee"] = [str(PEER / "bin/python"), script, url, str(args.crawlee_tabs)]
        for name, command in commands.items():
            cost = run(name, command, pages)
            figures = f"{pages / cost.wall:.1f} | {1000 * cost.cpu / pages:.0f} ms"
            print(f"| {site}, {pages} pages | {name} | {figures} |", flush=True)
        server.shutdown()


if __name__ == "__main__":
    main()
