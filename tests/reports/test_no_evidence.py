"""A page that was not read is neither good news nor a fault of the site."""

import csv

import pytest

from sitewalk import FetchResponse, audit, check, crawl, diff, open_store
from sitewalk.cli.main import main
from tests.support.sites import Reply, links

QUICK = {"in_process": True, "max_retries": 0, "base_delay": 0, "max_wait": 0.01}


def wall(status):
    return Reply("Wait", status, {"x-amzn-waf-action": "challenge"})


def keep(site, store, **options):
    crawl(site.url, store=store, **QUICK | options).run()
    return str(store)


@pytest.mark.parametrize("status", [202, 403, 503])
def test_a_walled_page_is_neither_ok_nor_broken(serve, tmp_path, status):
    pages = {"/": links("/a", "/b", "/c") + "<img src=/i.png>", "/a": "a", "/b": "b"}
    site = serve(pages | dict.fromkeys(["/c", "/i.png"], wall(status)))
    report = check(site.url, **QUICK)
    assert (report.ok, report.unchecked, report.targets, report.passed) == (3, 2, [], False)

    store = keep(site, tmp_path / "s.db", check_assets=True)
    result = audit(store, only=["status_4xx", "status_5xx", "image_broken"])
    assert (result.findings, result.passed) == ([], [])
    with open_store(store) as reader:
        assert [gap.option for gap in reader.coverage.gaps] == ["retry_failed"]


def test_a_walled_sitemap_makes_a_check_incomplete_and_is_not_broken(serve):
    report = check(serve({"/": "Home", "/sitemap.xml": wall(202)}).url, **QUICK)
    assert report.targets == []
    assert ["sitemap.xml: a bot challenge" in gap for gap in report.incomplete] == [True]


@pytest.mark.parametrize("limit", [{"max_depth": 1}, {"max_pages": 2}])
def test_a_shorter_crawl_of_the_same_site_has_no_new_finding(serve, tmp_path, limit):
    site = serve(
        {
            "/": links("/post"),
            "/post": "<a rel=nofollow href=/reply>Reply</a>",
            "/reply": "<meta name=robots content=noindex>",
        }
    )
    result = diff(keep(site, tmp_path / "whole.db"), keep(site, tmp_path / "short.db", **limit))
    assert not result.differs


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_check_gives_its_gaps_first(serve, tmp_path, capsys, format):
    site = serve({"/": links("/gone", "/a") + "<img src=/i.png>", "/a": links("/deep")})
    store = keep(site, tmp_path / "s.db", max_depth=1)
    assert main(["check", store, "--offline", "-f", format]) == 1
    shown = capsys.readouterr().out
    assert shown.index("never requested") < shown.index("Not checked") < shown.index("/gone")


def test_a_page_that_is_also_checked_has_one_row_in_the_output(serve, tmp_path):
    alternates = "".join(f"<link rel=alternate hreflang=de href={to}>" for to in ("/", "/a", "/b"))
    site = serve({"/": alternates + links("/a"), "*": "Page"})
    crawl(site.url, check_assets=True, output=tmp_path / "out.csv", **QUICK).run()
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert sorted(row["url"] for row in rows) == [site.url, site("/a"), site("/b")]


@pytest.mark.parametrize(
    ("answer", "options", "code", "removed"),
    [
        (403, {}, 0, ["/gone"]),
        (401, {}, 0, ["/gone"]),
        (403, {"header": {"Cookie": "session=expired"}}, 3, ["/gone"]),
        (wall(403), {}, 3, []),
        (500, {}, 3, []),
    ],
)
def test_only_a_page_that_was_always_private_is_outside_a_diff(
    serve, tmp_path, answer, options, code, removed
):
    site = serve({"/": links("/a", "/b", "/members", "/gone"), "/members": answer, "*": "Page"})
    old = keep(site, tmp_path / "old.db", **options)
    site.pages["/"] = links("/a", "/b", "/members")
    new = keep(site, tmp_path / "new.db", **options)
    assert [page.url for page in diff(old, new).removed] == list(map(site, removed))
    assert main(["diff", old, new, "--fields", "status", "--exit-code"]) == code


def test_an_export_of_changes_names_the_gaps_first(serve, tmp_path, capsys):
    site = serve({"/": links("/a"), "/a": links("/b"), "/b": "Deep"})
    old = keep(site, tmp_path / "old.db")
    new = keep(site, tmp_path / "new.db", max_depth=1)
    assert main(["export", new, "-f", "chunks", "--changed-since", old]) == 0
    assert "skipped 1 URL (past --max-depth)" in capsys.readouterr().err.splitlines()[0]


def test_a_check_in_this_process_starts_no_other_for_its_later_requests(serve, tmp_path):
    asked = set()

    class Transport:
        def fetch(self, request):
            asked.add(request.url)
            return FetchResponse(200, {"content-type": "text/html"}, b"<img src=/i.png>")

    site = serve({})
    store = keep(site, tmp_path / "s.db", transport=Transport())
    check(store, transport=Transport(), **QUICK)
    assert site("/i.png") in asked
