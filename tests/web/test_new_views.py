"""Changes, the audit's columns, the workbook, traps and paused hosts, on both back ends."""

import io
import re
import time
import zipfile

import pytest

from sitewalk import crawl
from sitewalk.store.notes import HOSTS, PAUSES, HostFacts
from sitewalk.store.writer import Batch
from tests.support.commands import run
from tests.support.filling import writing
from tests.support.sites import Site, links
from tests.support.web_app import get, serious_faults, serving, shows, table

pytest.importorskip("starlette", reason='needs pip install ".[web]"')
pytestmark = pytest.mark.xdist_group("web")

POSTS = [f"/post/{n}" for n in range(5)]


@pytest.fixture(scope="module")
def app(new_store):
    posts = {path: f"<title>Post {path}</title><p>Hello" + links("/a") for path in POSTS}
    site = Site({"/": links("/a", "/old", *POSTS), "/a": "<p>Costs 5", "/old": "Old", **posts})
    old, new = new_store(), new_store()
    crawl(site.url, store=old).run()
    site.pages.update({path: "<meta name=robots content=noindex>" + posts[path] for path in POSTS})
    site.pages.update({"/": links("/a", "/new", *POSTS), "/a": "<p>Costs &lt;b>7", "/new": "New"})
    crawl(site.url, store=new).run()
    site.close()
    with serving(new, "--since", old) as url:
        yield url


def test_the_table_sorts_by_the_audits_columns_and_its_download_has_them(app):
    rows = table(get(app + "/pages.csv?sort=-links_in"))
    assert (rows[0]["url"][-2:], rows[0]["links_in"], rows[0]["clicks"]) == ("/a", "6", "1")
    assert [row["reason"] for row in rows].count("noindex") == 5
    shown = get(app + "/pages?sort=-pagerank").text
    assert re.findall(r'class="url"[^>]*>([^<]*)', shown)[0] == "/a"
    assert shown.count("no: noindex") == 5


def test_findings_offers_the_workbook(app):
    pytest.importorskip("xlsxwriter")
    assert 'href="/audit.xlsx"' in get(app + "/findings").text
    with zipfile.ZipFile(io.BytesIO(get(app + "/audit.xlsx").content)) as book:
        assert b'name="Pages"' in book.read("xl/workbook.xml")


@pytest.mark.slow
def test_changes_lead_from_the_most_harmful_down_to_each_page(app, tab):
    tab.goto(app)
    tab.click("nav >> text=Changes")
    shows(tab, ".tiles dd").to_have_text(["7", "1", "1", "0"])
    shows(tab, "article:first-of-type h2").to_contain_text("harmful 5 pages")
    assert serious_faults(tab) == set()
    tab.click("text=All 5 pages")
    shows(tab, "main li a").to_have_text(POSTS)
    assert serious_faults(tab) == set()
    tab.click("main li a")
    shows(tab, ".card").to_contain_text("indexable: yes -> no (noindex)")
    tab.goto(app + "/page?url=/a")
    tab.click("text=What changed")
    shows(tab, ".lines li").to_have_text(["~ Costs 5 <b>7"])
    assert serious_faults(tab) == set()
    assert "<del>5</del>" in get(app + "/change?url=/a").text
    tab.goto(app + "/changes/pages?kind=removed")
    tab.click("main li a")
    shows(tab, ".card").to_contain_text("Only the earlier crawl")


def test_the_overview_names_traps_and_paused_hosts_and_changes_needs_since(serve, new_store):
    site, store = serve({"*": links("a/", "b/", "c/", "d/")}), new_store()
    crawl(site.url, store=store).run()
    with writing(store, "resume") as writer:
        batch = Batch()
        batch.set(PAUSES["busy.test"], time.time() + 3600)
        batch.set(PAUSES["rested.test"], time.time() - 1)
        batch.set(HOSTS["dead.test"], HostFacts(given_up=True, trouble="it refused"))
        writer.commit(batch)
    with serving(store) as url:
        shown = get(url).text
        for words in ("Cut as endless", "--exclude", "paused until", "given up: it refused"):
            assert words in shown
        assert "rested.test" not in shown
        assert "/skipped?reason=trap" in shown
        assert "/changes" not in shown
        assert "--since OLD" in get(url + "/changes", 404).text
    assert "no store at" in run("serve", store, "--since", "nowhere.db", code=2).stderr
