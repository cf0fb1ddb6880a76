"""The job runner, with real child processes and real kills."""

import subprocess
import sys
import threading
from collections import Counter

import psutil
import pytest

from sitewalk.errors import UsageError
from sitewalk.formats.datasets import scraped_rows
from sitewalk.projects.jobs import Job, JobRequest
from sitewalk.projects.runner import QueueFull, Runner
from sitewalk.store import open_database, open_store
from tests.support.commands import ROOT, is_gone, wait_until
from tests.support.shops import EXAMPLE, Shop, by_url
from tests.support.sites import Reply, links, redirect

pytestmark = pytest.mark.slow

SERVER = """
import sys, time
from sitewalk.projects.jobs import JobRequest
from sitewalk.projects.runner import Runner
with Runner(sys.argv[1], allow_private=True) as runner:
    runner.submit(JobRequest(urls=[sys.argv[2]], options={"workers": 1, "header": ["X-Key: k3y"]}))
    time.sleep(200)
"""
PATHS = [f"/{n}" for n in range(12)]


@pytest.fixture
def runner(tmp_path):
    with Runner(tmp_path / "served", allow_private=True) as made:
        yield made


@pytest.fixture
def gated(serve):
    """A site whose later pages do not answer until its `gate` is set."""
    gate = threading.Event()

    def page(seen):
        if int(seen.path[1:]) >= 6:
            gate.wait(100)
        return f"page {seen.path}"

    site = serve({"/": links(*PATHS), "/sitemap.xml": 404, "*": page})
    site.gate = gate
    yield site
    gate.set()


def crawl_of(site, **options):
    return JobRequest(urls=[site.url], options={"workers": 1, **options})


def stored_paths(job, site):
    with open_store(job.store_path) as store:
        return Counter(record.url.removeprefix(site.origin) for record in store.records())


def process_of(job):
    log = str(job.folder / "log.txt")
    children = psutil.Process().children()
    return next(each for each in children if log in [file.path for file in each.open_files()])


def test_a_job_resumes_after_its_server_is_killed_and_has_each_page_once(tmp_path, gated):
    server = subprocess.Popen([sys.executable, "-c", SERVER, tmp_path, gated.url], cwd=ROOT)
    try:
        wait_until(lambda: gated.hits("/6"))
        (orphan,) = psutil.Process(server.pid).children()
    finally:
        server.kill()
        server.wait()
    with Runner(tmp_path, allow_private=True) as runner:
        (job,) = runner.jobs()
        gated.gate.set()
        assert runner.wait(job).state == "done"
    wait_until(lambda: is_gone(orphan))
    assert stored_paths(job, gated) == Counter(["/", *PATHS])
    assert len(gated.hits("/")) == 1
    assert {seen.headers["X-Key"] for seen in gated.requests if seen.path in PATHS} == {"k3y"}
    assert not [path for path in job.folder.iterdir() if b"k3y" in path.read_bytes()]


def test_a_job_stops_resumes_and_outlives_the_death_of_its_process(runner, gated):
    ended = []
    runner.on_end(lambda job: ended.append(job.status().state))
    job = runner.submit(crawl_of(gated))
    wait_until(lambda: gated.hits("/6"))
    runner.stop(job)
    assert runner.wait(job).state == "stopped"
    assert job.stats().queued

    runner.resume(job)
    wait_until(lambda: len(gated.hits("/6")) == 2)
    process_of(job).kill()
    gated.gate.set()
    assert runner.wait(job).state == "done"
    assert stored_paths(job, gated) == Counter(["/", *PATHS])
    assert wait_until(lambda: len(ended) == 2) and ended == ["stopped", "done"]


def test_one_job_runs_for_each_host_and_the_queue_is_bounded(tmp_path, gated, serve):
    other = serve({"/": "alone"})
    with Runner(tmp_path, allow_private=True, max_queued=2) as runner:
        first = runner.submit(crawl_of(gated))
        wait_until(lambda: gated.hits("/6"))
        second = runner.submit(crawl_of(gated))
        assert runner.wait(runner.submit(crawl_of(other))).state == "done"
        assert (first.status().state, second.status().state) == ("running", "queued")
        runner.submit(crawl_of(gated))
        with pytest.raises(QueueFull):
            runner.submit(crawl_of(other))
        runner.cancel(second)
        assert second.status().state == "cancelled"
        with pytest.raises(UsageError, match="cancelled"):
            runner.resume(second)
        gated.gate.set()
    assert not second.has_store


def test_the_address_guard_holds_whatever_a_job_asks_for(tmp_path, serve):
    site = serve({"/": "private"})
    with Runner(tmp_path) as runner:
        with pytest.raises(UsageError, match="not a public address"):
            runner.check_url(site.url)
        with pytest.raises(UsageError, match="not a valid seed"):
            runner.submit(JobRequest(urls=[str(tmp_path)]))
        job = runner.submit(crawl_of(site, allow_private=True, untrusted_seeds=False))
        status = runner.wait(job)
        assert runner.jobs() == [job]
    assert status.state == "failed"
    assert "not a public address" in status.problem
    assert not site.connections


def test_jobs_scrape_read_sitemaps_and_verify_redirects(runner, serve):
    shop = Shop()
    site = serve(shop.pages)
    listed = f"<urlset><url><loc>{site('/about')}</loc></url></urlset>"
    shop.answers = {"/sitemap.xml": Reply(listed, type="text/xml"), "/old": redirect("/about", 301)}
    table = runner.submit(JobRequest(kind="scrape", urls=[site.url], example=EXAMPLE))
    sitemap = runner.submit(JobRequest(kind="sitemap", urls=[site.url]))
    request = JobRequest(kind="redirects", urls=[site.url])
    moves = runner.submit(request, {"map.csv": b"old,new\n/old,/about\n/lost,/about\n"})
    with pytest.raises(UsageError, match="the map"):
        runner.submit(request, {"map.csv": b""})

    assert [runner.wait(job).state for job in (table, sitemap, moves)] == ["done"] * 3
    with open_store(table.store_path) as store:
        assert by_url(scraped_rows(store)) == shop.rows(site)
    with open_store(sitemap.store_path) as store:
        assert [entry.url for entry, _ in store.sitemap_entries()] == [site("/about")]
    assert moves.result()["counts"] == {"error": 1, "ok": 1}


def test_a_job_expires_and_a_second_server_is_refused(runner, serve):
    job = runner.submit(JobRequest(urls=[serve({"/": "x"}).url], keep_for=0))
    wait_until(lambda: not job.folder.exists())
    assert runner.job(job.id) is None
    assert not Job.all_in(job.folder.parent)
    with pytest.raises(UsageError, match="another server"), Runner(runner.folder):
        pass


def test_a_store_whose_crawl_has_not_begun_is_not_shown_yet(tmp_path):
    job = Job.create(tmp_path, JobRequest(urls=["localhost:9"]), [])
    open_database(str(job.store_path), "create").close()
    assert job.store_path.exists()
    assert not job.has_store


def test_deleting_a_project_named_api_spares_the_jobs_of_the_api(runner, serve):
    site = serve({"/": "Home"})
    job = runner.submit(JobRequest(urls=[site.url], owner="api"))
    runner.delete_project(runner.projects.create(site.url, name="api"))
    assert runner.job(job.id) is job


def test_missed_runs_are_made_once_and_the_environment_stays_private(runner, serve, monkeypatch):
    monkeypatch.setenv("SITEWALK_AUTH", "me:s3cret")
    site = serve({"/": links(title="Home")})
    project = runner.projects.create(site.url)
    first = runner.start_run(project)
    assert runner.start_run(project).id == first.id
    assert runner.wait(first).state == "done"
    described = first.folder / "job.json"
    described.write_text(described.read_text().replace(first.created_at[:4] + "-", "2001-", 1))
    settings = project.settings()
    settings.every = "1d"
    project.save(settings)

    assert runner.wait(wait_until(lambda: project.run("2"))).state == "done"
    assert project.next_run_at().year > 2001
    assert [(each.run, each.pages) for each in project.history()] == [(1, 1), (2, 1)]
    assert not [seen for seen in site.requests if seen.headers["Authorization"]]
    runner.delete_project(project)
    assert not project.folder.exists()
