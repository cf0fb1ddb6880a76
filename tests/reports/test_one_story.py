"""Every front end gives the same counts and gaps for one store."""

import json
import re
from contextlib import closing
from html import unescape
from types import SimpleNamespace

import pytest

from sitewalk import crawl, open_store
from sitewalk.cli.main import main
from sitewalk.gaps import SKIP_REASONS, Gap
from sitewalk.reports.wording import describe
from tests.support.mcp_client import over_stdio
from tests.support.sites import Raw, Site, links, redirect
from tests.support.web_app import get, serving

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("one_story")]

PAGES = {
    "/": links("/a", "/gone", "/down", "/mute", "/moved", title="Home"),
    "/a": links("/deep", title="A"),
    "/moved": redirect("/a"),
    "/down": 500,
    "/mute": Raw(b""),
}
URLS = 6
ANSWERED = 5
HTML_PAGES = 2
CODES = ["depth", "unanswered"]
FLAG = re.compile(r"[\s(]--[a-z]")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("story") / "site.db"
    with closing(Site(PAGES)) as site:
        options = {"in_process": True, "max_depth": 1, "max_retries": 0, "concurrency": 1}
        stats = crawl(site.url, store=path, **options).run()
    assert stats.pages == ANSWERED
    with open_store(path) as store:
        gaps = store.coverage.gaps
    assert [gap.code for gap in gaps] == CODES
    return SimpleNamespace(path=path, name=str(path), gaps=gaps)


def words_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def assert_gaps_come_before(words, gaps, later):
    places = [words.index(gap.message) for gap in gaps]
    assert places == sorted(places)
    assert places[-1] < words.index(later)


def test_the_command_line(saved, capsys):
    main(["audit", saved.name])
    out = capsys.readouterr().out
    assert f"{URLS} URLs" in out
    assert f"{HTML_PAGES} HTML pages" in out
    assert_gaps_come_before(out, saved.gaps, "Page answers 4xx")
    for command in (["audit"], ["check", "--offline"], ["diff", saved.name]):
        main([*command, saved.name, "-f", "json"])
        assert [gap["code"] for gap in json.loads(capsys.readouterr().out)["gaps"]] == CODES


def test_the_html_report(saved, tmp_path):
    main(["audit", saved.name, "-o", str(tmp_path / "report.html")])
    words = words_of((tmp_path / "report.html").read_text("utf-8"))
    assert f"{URLS} URLs" in words
    assert f"{HTML_PAGES} HTML pages" in words
    said = ["skipped 1 URL past its depth limit", "Could not read /down (HTTP 500) and 1 more"]
    assert_gaps_come_before(words, [SimpleNamespace(message=x) for x in said], "Page answers 4xx")
    assert not FLAG.search(words[words.index("Summary") :])
    assert "checks passed" not in words


def test_the_workbook(saved, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    main(["audit", saved.name, "-o", str(tmp_path / "report.xlsx")])
    rows = [row[:2] for row in openpyxl.load_workbook(tmp_path / "report.xlsx")["Summary"].values]
    assert {("URLs", URLS), ("HTML pages", HTML_PAGES)} <= set(rows)
    assert_gaps_come_before(" ".join(str(row[1]) for row in rows), saved.gaps, "Page answers 4xx")


def test_the_web_app(saved):
    pytest.importorskip("starlette")
    with serving(saved.path, "--since", saved.path) as url:
        views = {path: get(url + path).text for path in ("/", "/findings", "/links", "/changes")}
        table = words_of(get(url + "/pages").text)
    for html in views.values():
        shown = re.findall(r'data-gap="(\w+)">Gap: (.*?)</p>', html)
        assert [code for code, _ in shown] == CODES
        assert not any(FLAG.search(words) for _, words in shown)
    assert f"Pages {ANSWERED} No answer {URLS - ANSWERED}" in words_of(views["/"])
    assert f"{URLS} URLs" in table


def test_mcp(saved):
    name = saved.path.name
    with over_stdio(saved.path.parent) as assistant:
        audit = assistant("audit", manifestPath=name)
        checked = assistant("check_links", manifestPath=name)["summary"]
        changes = assistant("diff", oldManifestPath=name, newManifestPath=name)
    assert (audit["urls"], audit["htmlPages"]) == (URLS, HTML_PAGES)
    assert (checked["pagesRead"], checked["broken"]) == (HTML_PAGES, 3)
    for result in (audit, checked, changes):
        assert next(iter(result)) == "notSeen"
        assert [gap["code"] for gap in result["notSeen"]] == CODES
        assert not FLAG.search(json.dumps(result["notSeen"]))


def test_a_gap_is_worded_without_flags_for_those_who_have_none():
    for reason, words in SKIP_REASONS.items():
        assert "--" not in describe(Gap(reason, f"the crawl skipped 2 URLs ({words})", 2))
    novel = Gap("novel", "http://a.test/x--y failed: 3 of 4; --resume --retry-failed mends it")
    assert describe(novel) == "http://a.test/x--y failed: 3 of 4"
