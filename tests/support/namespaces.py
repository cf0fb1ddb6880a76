"""A Ray cluster whose three nodes are network namespaces, joined by a bridge that leads nowhere.

Run it as `scripts/isolated python -m tests.support.namespaces FOLDER`. The namespace that it starts
in is the head, with the site and the producer. It prints what happened, as JSON.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from sitewalk import crawl
from tests.support.commands import wait_until
from tests.support.sites import Reply, Site, links

HEAD, NODES = "198.18.0.1", {"a": "198.18.0.2", "b": "198.18.0.3"}
LEAST_PAGES = 100


def sh(line):
    subprocess.run(line.split(), check=True)


def start_ray(stack, address, flags, *, node=None):
    """With `node`, in a namespace of its own. That is wired up before Ray starts."""
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", *flags.split()]
    command += ["--node-ip-address", address, "--object-store-memory", str(100 * 1024**2)]
    command += ["--disable-usage-stats"]
    if node:
        command = ["unshare", "--net", "sh", "-c", 'read go && exec "$@"', "sh", *command]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=sys.stderr, env={**os.environ, "NODE": node or ""}
    )
    stack.callback(end_family, process)
    if node:
        pid, own = process.pid, os.readlink("/proc/self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{pid}/ns/net") != own)
        sh(f"ip link add to-{node} type veth peer name eth0 netns {pid}")
        sh(f"ip link set to-{node} master hub up")
        for step in ("link set lo up", f"addr add {address}/24 dev eth0", "link set eth0 up"):
            sh(f"nsenter --target {pid} --net ip {step}")
        process.stdin.write(b"go\n")
        process.stdin.flush()


def end_family(process):
    for each in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.kill()
    process.wait()


def wait_for_nodes(folder, count):
    """They share a folder, so two that start together would take the same names in it."""
    wait_until(lambda: len(list(Path(folder).glob("ray/session_2*/sockets/raylet*"))) >= count)


def main(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it under scripts/isolated"
    os.environ.update(RAY_TMPDIR=folder, RAY_USAGE_STATS_ENABLED="0")
    os.environ["RAY_raylet_start_wait_time_s"] = "90"  # noqa: SIM112 (Ray's own spelling)
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())
    for line in ("link add hub type bridge", f"addr add {HEAD}/24 dev hub", "link set hub up"):
        sh(f"ip {line}")
    nodes, is_cut, armed, lock = Counter(), threading.Event(), threading.Event(), threading.Lock()
    stranded, size = [], [LEAST_PAGES]

    def page(seen):
        """Node b is cut off while it waits for an answer. Till then the site is slow and grows."""
        first = 3 * int(seen.path[1:]) + 1
        with lock:
            if armed.is_set() and seen.client == NODES["b"] and not is_cut.is_set():
                sh("ip link set to-b down")
                stranded.append(seen.path)
                is_cut.set()
            if not is_cut.is_set():
                size[0] = max(size[0], first + 3)
        body = links(*(f"/{n}" for n in range(first, min(first + 3, size[0]))))
        return Reply(f"<p>{body}", delay=0 if is_cut.is_set() else 1)

    def handler(ctx):
        ctx.push_data({"node": os.environ["NODE"], "net": os.readlink("/proc/self/ns/net")})
        ctx.enqueue_links()

    with ExitStack() as stack:
        start_ray(stack, HEAD, "--head --port 6379 --num-cpus 0 --include-dashboard false")
        wait_for_nodes(folder, 1)
        for started, (name, address) in enumerate(NODES.items(), 2):
            start_ray(stack, address, f"--address {HEAD}:6379 --num-cpus 1", node=name)
            wait_for_nodes(folder, started)
        site = Site({"*": page}, host=HEAD)
        options = {"handler": handler, "timeout": 5, "handler_timeout": 5, "per_host": 4}
        kept = {"store": Path(folder, "site.db"), "archive": True}
        walk = crawl(site("/0"), ray=f"{HEAD}:6379", max_time=400, **options, **kept)
        pages = []
        for each in walk:
            pages.append(each)
            nodes.update(item["node"] for item in each.items)
            if len(nodes) == 2:
                armed.set()
    with walk.store as store:
        archived = [each.url for each in store.responses.in_order()]
    result = {
        "archived": [url.removeprefix(site.origin) for url in archived],
        "paths": [each.url.removeprefix(site.origin) for each in pages],
        "size": size[0],
        "nodes": nodes,
        "namespaces": len(
            {item["net"] for each in pages for item in each.items}
            | {os.readlink("/proc/self/ns/net")}
        ),
        "stranded": [[seen.client for seen in site.hits(path)] for path in stranded],
        "stats": [walk.stats.stop_reason, walk.stats.failed, walk.stats.retries, walk.stats.items],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1])
