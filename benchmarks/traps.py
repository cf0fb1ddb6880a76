"""How many pages a default crawl of endless software fetches, and at what cost.

    scripts/isolated python -m benchmarks.traps [--datasette PROGRAM] [URL ...]

It serves a 60-row Datasette table and Debian's DokuWiki, where they are installed. A URL is
crawled too, such as that of a MediaWiki or a Gitea on loopback.
"""

from __future__ import annotations

import argparse
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measure
from sitewalk import open_store

DOKUWIKI = Path("/usr/share/dokuwiki")


def make_table(path: Path) -> None:
    rng = random.Random(1)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("""CREATE TABLE plants (id INTEGER PRIMARY KEY, name TEXT, colour TEXT,
            habitat TEXT, height INTEGER, edible TEXT)""")
        for id in range(1, 61):
            name = "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(4))
            colour = rng.choice(["red", "blue", "white", "yellow", "pink"])
            habitat = rng.choice(["wood", "meadow", "shore", "marsh"])
            row = id, name, colour, habitat, rng.randint(1, 200), rng.choice(["yes", "no"])
            db.execute("INSERT INTO plants VALUES (?, ?, ?, ?, ?, ?)", row)


@contextmanager
def serving(command: list[str], port: int) -> Iterator[str]:
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(300):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/"
    finally:
        server.terminate()
        server.wait()


def report(name: str, url: str, folder: Path) -> None:
    store = folder / "crawl.db"
    command = [sys.executable, "-m", "sitewalk", "-l", url, "--store", str(store), "--overwrite"]
    cost = measure([*command, "--scope", "origin", "--max-pages", "5000"], folder)
    with open_store(store) as crawled:
        stats = crawled.stats
    cut = stats.by_skip_reason.get("trap", 0)
    print(f"| {name} | {stats.stop_reason} | {stats.pages:,} | {cut:,} | {cost.cpu:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasette", default=shutil.which("datasette"))
    parser.add_argument("urls", nargs="*")
    args = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("these sites link to other hosts: run this under scripts/isolated")
    print("| Site | End | Fetched | Cut | CPU s |\n|---|---|---|---|---|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        if args.datasette:
            make_table(folder / "garden.db")
            with serving([args.datasette, str(folder / "garden.db"), "-p", "8802"], 8802) as url:
                report("Datasette", url, folder)
        if DOKUWIKI.exists():
            with serving(["php", "-S", "127.0.0.1:8803", "-t", str(DOKUWIKI)], 8803) as url:
                report("DokuWiki", url, folder)
        for url in args.urls:
            report(url, url, folder)


if __name__ == "__main__":
    main()
