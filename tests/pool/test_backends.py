"""One contract, kept by the pool on local processes and on Ray actors. Then what only Ray does."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from sitewalk import audit, crawl
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.messages import Job
from sitewalk.errors import CrawlError, UsageError
from sitewalk.pool.pool import Pool
from sitewalk.pool.processes import Processes
from sitewalk.pool.ray import open_cluster
from sitewalk.store import open_store
from sitewalk.version import __version__
from tests.support import browsers
from tests.support.browsers import app
from tests.support.clusters import ray_cluster
from tests.support.commands import ROOT, is_gone, rows, run, start, wait_until
from tests.support.members import Members
from tests.support.sites import Reply, closed_port, links, text

pytestmark = pytest.mark.xdist_group("crews")
slow = pytest.mark.slow
chromium = browsers.chromium


@pytest.fixture(scope="module")
def cluster(loopback_only):
    pytest.importorskip("ray")
    with ray_cluster("a", "b") as made:
        yield made


def make_handler():
    """A closure, so that it travels by value."""

    def handler(ctx):
        if ctx.url.endswith("/crash"):
            os._exit(7)
        if ctx.url.endswith("/sleep"):
            time.sleep(3600)
        ctx.push_data({"pid": os.getpid(), "node": os.environ.get("NODE"), "size": len(ctx.body)})
        ctx.enqueue_links()

    return handler


class Rig:
    """The producer's part, on a clock that moves only when the test says so."""

    def __init__(self, backend, site):
        self.backend, self.site, self.now = backend, site, 0.0
        self.renew()

    def renew(self, time_limit=600):
        plan = ConsumerConfig(handler=make_handler(), time_limit=time_limit)
        self.pool = Pool(self.backend, plan.pickled(), concurrency=8, patience=10)
        self.jobs, self.waiting, self.records, self.lost = [], [], {}, Counter()

    def give(self, *paths, **fields):
        for path in paths:
            self.jobs.append(Job(len(self.jobs), self.site(path), allow_private=True, **fields))
            self.waiting.append(self.jobs[-1])

    def turn(self):
        room = self.pool.room()
        self.pool.submit(self.waiting[:room], self.now)
        del self.waiting[:room]
        for outcome in self.pool.collect(0.02, self.now):
            path = outcome.record.url.removeprefix(self.site.origin)
            if outcome.steer == "lost":
                self.lost[path] += 1
                self.waiting.append(self.jobs[outcome.id])
            else:
                assert path not in self.records
                self.records[path] = outcome.record

    def until(self, condition):
        wait_until(lambda: self.turn() or condition())

    def finish(self):
        self.until(lambda: len(self.records) == len(self.jobs))
        return {path: record.error.kind for path, record in self.records.items() if record.error}

    def item(self, path):
        return json.loads(self.records[path].items[0][1])

    def consumer(self):
        self.give("/who")
        self.finish()
        return psutil.Process(self.item("/who")["pid"])


@pytest.fixture(params=["processes", pytest.param("ray", marks=slow)])
def rig(request, serve):
    if request.param == "ray":
        backend = open_cluster(request.getfixturevalue("cluster").address, 1)
    else:
        backend = Processes(1)
    with closing(backend):
        yield Rig(backend, serve({"*": "a page"}))


def test_each_job_comes_back_once_however_large_and_closing_ends_the_consumers(rig):
    rig.site.pages["/large"] = text("x" * 3_000_000)
    rig.give(*(f"/{n}" for n in range(200)), "/large")
    rig.give(*(f"/wide{n}" for n in range(8)), headers={f"X-{n}": "y" * 5000 for n in range(50)})
    assert rig.finish() == {}
    assert rig.item("/large")["size"] == 3_000_000
    assert len(rig.site.paths) == 209
    consumer = rig.consumer()
    rig.backend.close()
    assert is_gone(consumer)


def test_a_killed_consumer_and_a_stopped_one_are_replaced_and_lose_no_page(rig):
    gate = threading.Event()
    rig.site.pages["/held"] = lambda seen: gate.wait(200) and "at last"
    killed = rig.consumer()
    rig.give("/held")
    rig.until(lambda: rig.site.hits("/held"))
    killed.kill()
    rig.until(lambda: rig.lost)
    gate.set()
    assert rig.finish() == {}

    stopped = psutil.Process(rig.item("/held")["pid"])
    stopped.suspend()
    rig.give("/after")
    for _ in range(15):
        rig.now += 1
        rig.turn()
    assert rig.finish() == {}
    assert rig.lost == {"/held": 1, "/after": 1}
    wait_until(lambda: is_gone(stopped))


def test_a_page_that_kills_its_consumer_every_time_fails_alone(rig):
    rig.site.pages["/beside"] = [Reply("slow", delay=200), "quick"]
    rig.give("/beside")
    rig.until(lambda: rig.site.hits("/beside"))
    rig.give("/crash")
    assert rig.finish() == {"/crash": "consumer_crash"}
    assert "exited with code 7" in rig.records["/crash"].error.message
    assert rig.lost == {"/beside": 1, "/crash": 3}


def test_the_time_limit_ends_a_sleeping_handler_and_keeps_its_consumer(rig):
    rig.renew(time_limit=0.2)
    rig.give("/sleep")
    assert rig.finish() == {"/sleep": "handler_timeout"}
    assert not rig.lost


@pytest.mark.parametrize("address", ["head", "ray://127.0.0.1:10001", "127.0.0.1:x", "[::1", ":1"])
def test_a_malformed_address_is_a_usage_error(address):
    pytest.importorskip("ray")
    with pytest.raises(UsageError, match="local, auto or the head node's HOST:PORT"):
        open_cluster(address, None)


def test_an_address_with_no_cluster_is_refused_before_a_store_is_made(tmp_path):
    pytest.importorskip("ray")
    url, store = closed_port(), tmp_path / "site.db"
    with pytest.raises(CrawlError, match=r"Ray cluster at 127.0.0.1:\d+: Connection refused"):
        crawl(url, ray=url.split("/")[2], store=store).run()
    assert not store.exists()


def tree(size):
    """Each page links to three children and to the first page."""

    def page(seen):
        number = int(seen.path[1:])
        children = [n for n in range(3 * number + 1, 3 * number + 4) if n < size]
        return links("/0", *(f"/{n}" for n in children), title=f"Page {number}")

    return page


@slow
def test_delays_hold_across_nodes_and_a_lost_actor_is_replaced(cluster, serve):
    """A second site keeps both nodes busy, so that both get pages of the first."""
    busy = serve({"*": lambda seen: Reply(tree(10**9)(seen), delay=0.2)}, host="127.0.0.2")
    polite = serve({"*": tree(10**9), "/robots.txt": text("User-agent: *\nCrawl-delay: 0.1")})
    nodes, killed, pids = Counter(), None, set()
    seeds = [polite("/0"), busy("/0")]
    for page in crawl(seeds, ray=cluster.address, handler=make_handler(), max_time=200):
        assert page.error is None
        pids.add(page.items[0]["pid"])
        if page.url.startswith(polite.origin):
            nodes[page.items[0]["node"]] += 1
        if len(nodes) == 2 and not killed:
            gaps = polite.gaps()
            killed = psutil.Process(page.items[0]["pid"]).parent()
            assert killed.cmdline()[0].startswith("ray::Consumer")
            killed.kill()
        if len(pids) == 3:
            break
    assert (set(nodes), len(pids)) == ({"a", "b"}, 3)
    assert min(gaps) >= 0.1


@slow
def test_a_login_a_browser_and_an_archive_work_on_a_cluster(cluster, serve, postgres, chromium):
    members, location = Members(serve, ends_at=(2,)), postgres.url()
    script = "more.onclick = () => { more.remove(); show('<a href=/item/1>One</a>') }"
    members.pages["/"] = app(script, "<title>Home</title><button id=more>More</button>")
    options = {"ray": cluster.address, "store": location, "archive": True, "timeout": 120}
    assert members.titles(click="#more", **options) == {"/": "Home", "/item/1": "/item/1"}
    with open_store(location) as store:
        kept = {each.url for each in store.responses.in_order()}
    assert kept == {members.site(path) for path in ("/", "/item/1", "/robots.txt")}
    with pytest.raises(UsageError, match="--files cannot be used on a cluster"):
        members.crawl(ray=cluster.address, files="files")


@slow
def test_accessibility_is_tested_on_a_cluster(cluster, serve, tmp_path, chromium):
    site = serve({"/": "<html lang=en><title>Home</title><p>Hello<button></button>"})
    store = tmp_path / "site.db"
    crawl(site.url, ray=cluster.address, store=store, accessibility=True, timeout=120).run()
    (finding,) = audit(store, only="accessibility").findings
    assert site("/#button-name:button") in [row.url for row in finding.examples]


@slow
def test_a_killed_producer_leaves_no_actors_and_resumes(cluster, serve, tmp_path):
    (tmp_path / "beside.py").write_text("NAME = 'from beside'")
    (tmp_path / "mine.py").write_text(
        "import beside, os\n"
        "def scrape(ctx):\n"
        "    print('a handler prints')\n"
        "    ctx.push_data({'name': beside.NAME, 'pid': os.getpid()})\n"
        "    ctx.enqueue_links()\n"
    )
    site = serve({"*": tree(60), "/59": [Reply(delay=200), "the last"]})
    flags = ("--ray", cluster.address, "--store", tmp_path / "site.db", "-f", "jsonl")
    flags += ("--handler", f"{tmp_path}/mine.py:scrape", "--timeout", "5m")
    with start(site("/0"), *flags) as producer:
        consumer = psutil.Process(json.loads(producer.stdout.readline())["items"][0]["pid"])
        # The rows are more than a pipe holds, and a full one would stop the crawl short of /59.
        threading.Thread(target=producer.stdout.read, daemon=True).start()
        wait_until(lambda: site.hits("/59"))
        assert cluster.live_actors()
        left = [consumer, *psutil.Process(producer.pid).children()]
        producer.kill()
    wait_until(lambda: not cluster.live_actors() and all(map(is_gone, left)))

    assert rows(run("--resume", *flags).stdout)
    pages = stored(tmp_path / "site.db")
    assert set(site.by_path(pages)) == {f"/{n}" for n in range(60)}
    assert {page.items[0]["name"] for page in pages} == {"from beside"}


def stored(path):
    with open_store(path) as store:
        return list(store.pages())


@slow
def test_a_caller_who_has_called_ray_init_keeps_the_session_and_lends_its_environment(
    cluster, serve
):
    script = """if True:
        import os, sys, ray, sitewalk
        ray.init(sys.argv[1], runtime_env={"env_vars": {"SHOP": "open"}}, log_to_driver=False)
        def shop(doc):
            return os.environ["SHOP"]
        (page,) = sitewalk.crawl(sys.argv[2], ray="auto", extractors=[shop])
        print(page.data, ray.get(ray.put("still connected")))"""
    arguments = [sys.executable, "-c", script, cluster.address, serve({"/": "<p>hi"}).url]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=ROOT, timeout=200)
    assert "{'shop': 'open'} still connected" in done.stdout, done.stderr


@slow
def test_a_local_cluster_listens_on_loopback_only_and_ctrl_c_ends_it(cluster, serve, monkeypatch):
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    monkeypatch.delenv("RAY_USAGE_STATS_ENABLED")
    site = serve({"/": links("/held"), "/held": Reply(delay=200)})
    with start(site.url, "--ray", "local", "-H", "X-Key: hunter2", "--timeout", "5m") as producer:
        wait_until(lambda: site.hits("/held"))
        family, listening, usage = psutil.Process(producer.pid).children(recursive=True), [], []
        for process in family:
            with suppress(psutil.NoSuchProcess):
                sockets = process.net_connections()
                listening += [each.laddr.ip for each in sockets if each.status == "LISTEN"]
                assert "hunter2" not in " ".join(process.cmdline())
                if process.name() == "raylet":
                    usage.append(process.environ()["RAY_USAGE_STATS_ENABLED"])
        os.killpg(producer.pid, signal.SIGINT)
        output, log = producer.communicate()
    assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
    assert usage == ["0"]
    assert (producer.returncode, output) == (130, site.url + "\n")
    assert "--resume" in log
    assert "Traceback" not in log
    wait_until(lambda: all(map(is_gone, family)))


@slow
def test_losing_ray_is_a_clear_error_that_leaves_no_process_and_no_page_behind(
    cluster, serve, tmp_path
):
    site = serve({"/": links("/held"), "/held": [Reply(delay=200), "at last"]})
    with start(site.url, "--ray", "local", "--store", tmp_path / "site.db") as producer:
        wait_until(lambda: site.hits("/held"))
        family = psutil.Process(producer.pid).children(recursive=True)
        next(each for each in family if "sitewalk.pool.ray.driver" in each.cmdline()).kill()
        log = producer.communicate()[1]
    assert producer.returncode == 3
    assert log.splitlines()[-1].startswith("error: lost the Ray cluster at local: ")
    wait_until(lambda: all(map(is_gone, family)))
    run("--resume", "--store", tmp_path / "site.db")
    pages = site.by_path(stored(tmp_path / "site.db"))
    assert {path: page.status for path, page in pages.items()} == {"/": 200, "/held": 200}


@slow
def test_a_cluster_that_loses_a_node_and_gains_one_stores_what_the_local_pool_does(
    cluster, serve, tmp_path
):
    awaited = set()  # nodes yet to be heard from. The site is slow meanwhile, so that pages remain.
    site = serve({"*": lambda seen: Reply(tree(2000)(seen), delay=bool(awaited))})
    options = {"handler": make_handler(), "per_host": 8, "workers": 2}
    crawl(site("/0"), store=tmp_path / "local.db", **options).run()

    awaited.update("ab")
    pages = crawl(site("/0"), store=tmp_path / "ray.db", ray=cluster.address, **options)
    for number, page in enumerate(pages):
        awaited.discard(page.items[0]["node"])
        if number == 1000:
            assert not awaited
            awaited.add("c")
            cluster.lose("b")
            cluster.add("c")
    assert not awaited

    def contents(path):
        return sorted(
            (page.url, page.status, page.title, page.depth, page.parent, page.size, len(page.items))
            for page in stored(path)
        )

    assert len(contents(tmp_path / "ray.db")) == 2000
    assert contents(tmp_path / "ray.db") == contents(tmp_path / "local.db")


@slow
def test_a_node_without_the_package_or_with_another_version_is_named(
    loopback_only, serve, tmp_path
):
    pytest.importorskip("ray")
    package = tmp_path / "node" / "sitewalk"  # it hides the real one, where that is installed
    package.mkdir(parents=True)
    (package / "version.py").write_text("__version__ = '0.0.1'")
    site = serve({"/": "a page"})
    node = f"on the Ray node {socket.gethostname()} (127.0.0.1): "
    with ray_cluster() as odd:
        odd.add("odd", package.parent)
        for source, complaint in (
            ("raise ImportError('No module named sitewalk')", "No module named sitewalk; install"),
            ("", f"it has sitewalk 0.0.1; install {__version__}"),
        ):
            (package / "__init__.py").write_text(source)
            done = run(site.url, "--ray", odd.address, "-s", code=3, cwd=tmp_path)
            assert node + complaint in done.stderr
            assert done.stderr.count("\n") == 1
    assert not site.requests
