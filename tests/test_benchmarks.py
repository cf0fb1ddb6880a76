"""The benchmarks compare only crawlers that did the same work."""

import subprocess
import sys

import pytest

from tests.support.commands import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="optional: they need Linux")

COMPARE = """
import sys
from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.server import Server

fetch = "import sys, urllib.request as r; [r.urlopen(url).read() for url in sys.argv[1:]]"
with Server(sites.shop(10)) as server:
    Bench(1, 1, [], 1).compare(server, {
        name: [sys.executable, "-c", fetch, *(f"{server.origins[0]}/p/{n}" for n in pages)]
        for name, pages in zip("ab", sys.argv[1:])
    })
"""


def python(*args):
    """In a process of its own, since a benchmark waits for all of that process's children."""
    return subprocess.run([sys.executable, *args], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "complaint"), [("13", "b did not fetch the same pages"), ("122", "1 pages twice")]
)
def test_a_crawler_that_does_other_work_stops_the_comparison(other, complaint):
    done = python("-c", COMPARE, "12", other)
    assert done.returncode == 1
    assert complaint in done.stderr


@pytest.mark.slow
def test_both_transports_scrape_the_same_shop(loopback_only):
    pytest.importorskip("pycurl")
    done = python("-m", "benchmarks.run", "--rows=cpu", "--peers", "--runs=1", "--scale=0.01")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("| Shop, 50 pages, sitewalk with ") == 2
