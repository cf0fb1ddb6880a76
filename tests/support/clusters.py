"""A real Ray cluster on loopback. It is run from a process of its own, as Ray takes one over."""

import os
import secrets
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process

import pytest

from tests.support.commands import ROOT

_cluster = None
_nodes = {}


class RayCluster:
    """A head with no CPU. Each worker node has one, and its name in the variable NODE."""

    def __init__(self, keeper):
        self._keeper = keeper
        self.address = self._call(_start)

    def add(self, name, import_path=ROOT):
        self._call(_add, name, str(import_path))

    def lose(self, name):
        """Kill the node's processes, with no warning to anyone."""
        self._call(_lose, name)

    def live_actors(self):
        return self._call(_live_actors)

    def _call(self, function, *args):
        return self._keeper.submit(function, *args).result()


@contextmanager
def ray_cluster(*names):
    # pytest's own folders are too deep for the path of a Unix socket.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it on 127.0.0.1
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.delenv("RAY_ADDRESS", raising=False)
        with ProcessPoolExecutor(1, get_context("spawn")) as keeper:
            try:
                cluster = RayCluster(keeper)
                for name in names:
                    cluster.add(name)
                yield cluster
            finally:
                keeper.submit(_stop).result()


def _start():
    global _cluster
    from ray.cluster_utils import Cluster

    os.setsid()  # if this process dies, Ray kills its whole group
    threading.Thread(target=lambda: (parent_process().join(), os._exit(1)), daemon=True).start()
    os.chdir(os.environ["RAY_TMPDIR"])
    _cluster = Cluster()
    _cluster.add_node(num_cpus=0, node_ip_address="127.0.0.1", include_dashboard=False)
    return _cluster.address


def _add(name, import_path):
    os.environ.update(NODE=name, PYTHONPATH=import_path)
    _nodes[name] = _cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1")


def _lose(name):
    _cluster.remove_node(_nodes.pop(name), allow_graceful=False)


def _live_actors():
    actors = _cluster.global_state.actor_table(None).values()
    return sum(actor["State"] != "DEAD" for actor in actors)


def _stop():
    if _cluster:
        for node in _cluster.list_all_nodes():
            node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
