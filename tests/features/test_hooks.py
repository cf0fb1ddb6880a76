"""Features stand apart from the engine, and from each other."""

import re
import subprocess
import sys

import pytest

from sitewalk import crawl
from sitewalk.features.order import FEATURES
from sitewalk.producer.core import Feature
from sitewalk.producer.hooks import Hold, Retry
from sitewalk.run import wiring
from tests.support.commands import ROOT
from tests.support.sites import links, redirect


@pytest.mark.parametrize(
    "left_out", [(), *((each,) for each in FEATURES), FEATURES], ids=lambda some: str(len(some))
)
def test_a_crawl_needs_no_feature(serve, monkeypatch, left_out):
    monkeypatch.setattr(wiring, "FEATURES", [each for each in FEATURES if each not in left_out])
    site = serve({"/": links("/old", "/gone"), "/old": redirect("/new"), "/new": ""})
    walk = crawl(site.url, in_process=True, store=":memory:")
    statuses = {path: page.status for path, page in site.by_path(walk).items()}
    assert statuses == {"/": 200, "/old": 302, "/new": 200, "/gone": 404}
    assert walk.stats.problem is None


def test_the_feature_in_the_architecture_page_works_and_survives_a_resume(
    serve, monkeypatch, tmp_path
):
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    (tmp_path / "maintenance.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    from maintenance import Maintenance

    monkeypatch.setattr(wiring, "FEATURES", [*FEATURES, Maintenance])
    site = serve({"/": links("/a", "/b", "/a/print"), "*": "<title>Back soon</title>"})
    crawl(site.url, store=tmp_path / "s.db", max_pages=2).run()
    stats = crawl(store=tmp_path / "s.db", resume=True, max_pages=9).run()
    assert stats.problem == "2 pages were maintenance notices"
    assert sorted(site.paths) == ["/", "/a", "/b"]


def test_a_held_outcome_goes_on_once_a_features_own_request_is_answered(serve, monkeypatch):
    site = serve({"/": links("/next"), "*": ""})

    class AsksFirst(Feature):
        def decide(self, task, outcome):
            if task.url != site("/"):
                return None
            probe = self.core.own_task(site("/permit"), "probe")
            self.core.request(probe, lambda *_: self.core.give_back(self, task, outcome))
            return Hold()

    monkeypatch.setattr(wiring, "FEATURES", [AsksFirst, *FEATURES])
    assert set(site.by_path(crawl(site.url))) == {"/", "/next"}
    assert site.paths == ["/", "/permit", "/next"]


def test_the_page_hooks_of_a_plain_crawl_bring_no_store_into_a_consumer():
    hooks = ("login.signs", "javascript.page", "sitemaps.page", "traps.page", "walls.page")
    program = f"""import sys, {", ".join(f"sitewalk.features.{each}" for each in hooks)}
print([name for name in sys.modules if name.startswith(("sitewalk.store", "sitewalk.producer"))])"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert printed.strip() == "[]"


def test_the_links_of_a_page_that_a_feature_retries_are_followed(serve, monkeypatch):
    class RetriesOnce(Feature):
        has_retried = False

        def decide(self, task, outcome):
            if self.has_retried or not task.is_page:
                return None
            self.has_retried = True
            return Retry()

    monkeypatch.setattr(wiring, "FEATURES", [*FEATURES, RetriesOnce])
    site = serve({"/": links("/about"), "/about": ""})
    assert set(site.by_path(crawl(site.url, workers=1))) == {"/", "/about"}


def test_an_outcome_that_is_never_given_back_makes_the_crawl_incomplete(serve, monkeypatch):
    class Forgetful(Feature):
        def decide(self, task, outcome):
            return Hold() if task.url.endswith("/a") else None

    monkeypatch.setattr(wiring, "FEATURES", [*FEATURES, Forgetful])
    stats = crawl(serve({"/": links("/a"), "/a": ""}).url).run()
    assert stats.problem == "the crawl stalled with 1 URL queued"
