"""Run sitewalk and its peers side by side on loopback, and print a Markdown table. Linux only.

The peers are installed in benchmarks/.peers on first use. The crawls then run in a network
namespace that has only loopback.
"""

from __future__ import annotations

import argparse
import compileall
import os
import socket
import sys

from benchmarks import peers
from benchmarks.bench import Bench
from benchmarks.rows import ROWS
from sitewalk.fetch.openfiles import raise_limit


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.run", description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="default: all")
    add("--peers", nargs="*", choices=peers.NAMES, default=list(peers.NAMES), help="default: all")
    add("--runs", type=int, default=3, help="runs of each crawl, for its median (default: 3)")
    add("--peer-runs", type=int, help="the same for the peers, which are slow (default: --runs)")
    add("--scale", type=float, default=1, help="multiply each site's size")
    args = parser.parse_args()
    args.peer_runs = args.runs if args.peer_runs is None else args.peer_runs
    if min(args.runs, args.peer_runs, args.scale) <= 0:
        parser.error("--runs, --peer-runs and --scale must be above 0")
    return args


def main() -> int:
    args = parse_args()
    for peer in args.peers:
        peers.install(peer)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        isolated = str(peers.HERE.parent / "scripts/isolated")
        if os.environ.get("BENCHMARK_ISOLATED") is None:
            os.environ["BENCHMARK_ISOLATED"] = "1"
            os.execv(isolated, [isolated, sys.executable, "-m", "benchmarks.run", *sys.argv[1:]])
    raise_limit()
    compileall.compile_dir(peers.HERE.parent / "sitewalk", quiet=1)  # as installing it would
    bench = Bench(args.runs, args.peer_runs, args.peers, args.scale)
    print("| Benchmark | Result |\n|---|---|", flush=True)
    for name in args.rows:
        for what, result in ROWS[name](bench):
            print(f"| {what} | {result} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
