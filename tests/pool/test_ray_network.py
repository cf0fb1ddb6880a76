"""Ray over a real network, made of namespaces."""

import json
import subprocess
import sys
import tempfile

import pytest

from tests.support.commands import ROOT
from tests.support.namespaces import NODES


@pytest.mark.slow
@pytest.mark.xdist_group("crews")
def test_a_node_that_is_cut_off_in_mid_crawl_loses_no_page_and_doubles_none(loopback_only):
    pytest.importorskip("ray")
    # pytest's own folders are too deep for the path of a Unix socket.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        script = [sys.executable, "-m", "tests.support.namespaces", folder]
        done = subprocess.run(
            [ROOT / "scripts/isolated", *script], capture_output=True, text=True, cwd=ROOT
        )
    assert done.returncode == 0, done.stderr[-3000:]
    result = json.loads(done.stdout)
    assert sorted(result["paths"]) == sorted(f"/{n}" for n in range(result["size"]))
    assert sorted(result["archived"]) == sorted([*result["paths"], "/robots.txt"])
    assert result["stats"] == ["done", 0, 0, result["size"]]
    assert (set(result["nodes"]), result["namespaces"]) == ({"a", "b"}, 3)
    assert result["stranded"] == [[NODES["b"], NODES["a"]]]
