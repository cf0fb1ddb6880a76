"""`diff` and `audit --baseline` call a finding fixed only if they saw that it is."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from sitewalk import crawl, diff
from sitewalk.cli.main import main
from tests.support.sites import Site, links, redirect, text

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("fixes")]

FAULTS = "<title>Twin</title><img src=/a.png><a href=/gone>here</a><p>Few words"
MENDED = "<title>Own</title><link rel=canonical href=/a><img src=/a.png alt=A>" + "<p>word" * 200
ON_THE_PAGE = {"thin_content /a", "canonical_missing /a", "title_duplicate /a"}
NAMED_BY_IT = {"image_alt_missing /a.png", "anchor_generic /gone", "status_4xx /gone"}
EVERY = {*ON_THE_PAGE, *NAMED_BY_IT, "title_duplicate /b"}
CHECKS = {each.split()[0] for each in EVERY}
BLOCKS_A = text("User-agent: *\nDisallow: /a")
VERSIONS = {
    "base": {"/a": FAULTS},
    "mended": {"/a": MENDED},
    "noindex": {"/a": "<meta name=robots content=noindex>" + FAULTS},
    "failed": {"/a": 500},
    "blocked": {"/a": FAULTS, "/robots.txt": BLOCKS_A},
    "target_blocked": {"/a": FAULTS, "/robots.txt": text("User-agent: *\nDisallow: /gone")},
    "target_failed": {"/a": FAULTS, "/gone": 500},
    "target_loops": {"/a": FAULTS, "/gone": redirect("/gone")},
    "swapped": {
        "/": links("/a", "/b", "/c"),
        "/a": FAULTS,
        "/c": MENDED.replace("/a>", "/c>"),
        "/robots.txt": BLOCKS_A,
    },
}


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixes")
    with closing(Site()) as site:
        for name, pages in VERSIONS.items():
            site.pages = {"/": links("/a", "/b"), "/b": "<title>Twin</title>", **pages}
            crawl(site.url, store=folder / name, workers=1, max_retries=0).run()
    return SimpleNamespace(site=site, folder=folder)


@pytest.mark.parametrize(
    ("version", "fixed", "unseen"),
    [
        ("mended", EVERY, 0),
        ("noindex", {"title_duplicate /b"}, 3),
        ("failed", set(), 7),
        ("blocked", set(), 7),
        ("target_blocked", set(), 1),
        ("target_failed", set(), 1),
        ("target_loops", set(), 1),
        ("swapped", set(), 7),
    ],
)
def test_only_what_was_seen_is_fixed(crawls, version, fixed, unseen, tmp_path, capsys):
    old, new = str(crawls.folder / "base"), str(crawls.folder / version)
    result = diff(old, new)
    assert fixed == {
        f"{finding.check} /{each.url.removeprefix(crawls.site('/'))}"
        for finding in result.fixed_findings
        for each in finding.examples
        if finding.check in CHECKS
    }
    baseline, report = str(tmp_path / "old.json"), tmp_path / "new.json"
    only = ["--only", ",".join(CHECKS), "--examples", "1"]
    main(["audit", old, *only, "-o", baseline])
    main(["audit", new, *only, "--baseline", baseline, "-o", str(report)])
    written = json.loads(report.read_bytes())
    assert (written["baseline"]["fixed"], written["baseline"]["unseen"]) == (len(fixed), unseen)
    assert (f"{unseen} not looked at." if unseen else "7 fixed.") in capsys.readouterr().err


@pytest.mark.parametrize("rule", ["/old", "/"])
def test_a_redirect_that_robots_txt_now_hides_is_not_fixed(serve, rule, tmp_path, capsys):
    site = serve({"/": links("/old", "/new"), "/old": redirect("/gone"), "/new": "New"})
    old, new, baseline = (str(tmp_path / name) for name in ("old", "new", "old.json"))
    crawl(site.url, store=old, workers=1).run()
    site.pages["/robots.txt"] = text(f"User-agent: *\nDisallow: {rule}")
    crawl(site.url, store=new, workers=1).run()
    result = diff(old, new)
    assert result.fixed_findings == []
    assert any("robots.txt (Disallow: /)" in note for note in result.notes) == (rule == "/")
    main(["audit", old, "--only", "status_4xx", "-o", baseline])
    main(["audit", new, "--only", "status_4xx", "--baseline", baseline])
    assert "0 fixed, 1 not looked at." in capsys.readouterr().out


def test_a_page_that_now_redirects_to_a_404_is_a_harmful_change(serve, tmp_path):
    site = serve({"/": links("/a", "/b"), "/a": "A", "/b": "B"})
    crawl(site.url, store=tmp_path / "old", in_process=True).run()
    site.pages |= {"/a": redirect("/gone"), "/b": redirect("/")}
    crawl(site.url, store=tmp_path / "new", in_process=True).run()
    groups = diff(tmp_path / "old", tmp_path / "new").groups
    assert [(each.summary, each.urls) for each in groups if each.harmful] == [
        ("1 page: now a redirect that ends in HTTP 404", [site("/a")])
    ]


def test_a_page_that_refused_both_crawls_does_not_keep_another_from_being_removed(serve, tmp_path):
    site = serve({"/": links("/a", "/admin"), "/a": "A", "/admin": 403})
    crawl(site.url, store=tmp_path / "old", in_process=True).run()
    site.pages["/"] = links("/admin")
    crawl(site.url, store=tmp_path / "new", in_process=True).run()
    assert [page.url for page in diff(tmp_path / "old", tmp_path / "new").removed] == [site("/a")]
