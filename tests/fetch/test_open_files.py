"""Open files stay within the limit, however many hosts and however high the concurrency."""

import threading

import pytest

from sitewalk.fetch.openfiles import Idle
from tests.support.commands import rows, run
from tests.support.sites import Reply

resource = pytest.importorskip("resource", reason="optional: Windows has no such limit")


class Connection:
    is_open = True

    def close(self):
        self.is_open = False


def test_the_connection_that_was_idle_longest_is_closed_first():
    idle, (a, b, c) = Idle(2), (Connection() for _ in range(3))
    idle.keep("a", a)
    idle.keep("b", b)
    idle.keep("a", idle.take("a"))
    idle.keep("c", c)
    assert (a.is_open, b.is_open, c.is_open) == (True, False, True)
    assert (idle.take("b"), idle.take("c"), idle.take("c")) == (None, c, None)


def crawl_hosts(site, count, transport, limits):
    """Each name under `localhost` is a host of its own, and leads to the same server."""
    seeds = "".join(f"http://h{n}.localhost:{site.port}/\n" for n in range(count))
    done = run(
        *("--seeds", "-", "-w", 1, "--concurrency", 1000, "--max-retries", 0, "--ignore-robots"),
        *("--transport", transport, "-f", "jsonl"),
        input=seeds,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
    )
    return [(row["status"], row["error"]) for row in rows(done.stdout)]


@pytest.fixture(params=["requests", "curl"])
def transport(request):
    pytest.importorskip("pycurl" if request.param == "curl" else "requests")
    return request.param


@pytest.mark.slow
def test_many_more_hosts_than_files_lose_no_page(serve, transport):
    site = serve({"/": Reply("ok", delay=0.05)})
    assert crawl_hosts(site, 400, transport, (96, 96)) == [(200, None)] * 400


@pytest.mark.slow
def test_a_low_soft_limit_is_raised(serve, transport):
    together = threading.Barrier(100)
    site = serve({"/": lambda _: (together.wait(60), "ok")[1]})
    assert crawl_hosts(site, 100, transport, (64, 512)) == [(200, None)] * 100
