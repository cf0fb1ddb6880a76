"""`diff` as a monitor: what matters comes first, and a change that pages share is told once."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
import turbohtml

from sitewalk import FetchResponse, UsageError, crawl, diff
from sitewalk.cli.main import main
from tests.support.sites import Reply, Site, links, text

pytestmark = pytest.mark.xdist_group("diff_summary")

POSTS = [f"/post-{number}" for number in range(12)]
JSON_LD = '<script type="application/ld+json">{"@context": "x", "@type": "Article"}</script>'


def blog(head=lambda path: f"<link rel=canonical href={path}>", name="Notes", posts=POSTS):
    def page(path, body):
        sidebar = "".join(f"<li>Recent: {post}" for post in posts[-3:])
        return f"<title>{path} | {name}</title>{head(path)}{body}<aside><ul>{sidebar}</ul></aside>"

    pages = {path: page(path, f"<h1>{path}</h1><p>All about {path}") for path in posts}
    return {**pages, "/": page("/", f"<h1>Home</h1><nav>{links(*posts, '/a.bin')}</nav>")}


def staged(path):
    return f"<meta name=robots content=noindex><link rel=canonical href=https://stage.test{path}>"


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    with closing(Site()) as site:
        edited = blog(name="Field <b>Notes")
        edited["/post-1"] = edited["/post-1"].replace(
            "<h1>/post-1",
            f"{JSON_LD}<meta name=description content=Said>"
            f"<link rel=alternate hreflang=en href={site('/post-1')}><h1>First",
        )
        edited["/post-2"] = 404
        versions = {
            "base": blog(),
            "accident": blog(staged),
            "post": blog(posts=[*POSTS, "/new"]),
            "edited": edited,
            "blocked": {**blog(), "/robots.txt": text("User-agent: *\nDisallow: /post")},
        }
        for name, pages in versions.items():
            file = Reply(b"2" if name == "edited" else b"1", type="application/octet-stream")
            site.pages = {**pages, "/a.bin": file}
            crawl(site.url, store=folder / name, archive=True, workers=1).run()
    return SimpleNamespace(site=site, **{name: str(folder / name) for name in versions})


def test_a_site_wide_noindex_is_the_first_line_and_fails(crawls, capsys):
    assert main(["diff", crawls.base, crawls.accident, "--exit-code"]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "13 pages: no longer indexable (noindex)"
    assert "13 pages: canonical now names https://stage.test" in lines
    assert any(line.startswith("New error: No page can be indexed") for line in lines)
    assert len(lines) < 15


def test_pages_that_robots_txt_now_disallows_are_not_merely_removed(crawls):
    (group,) = diff(crawls.base, crawls.blocked, fields="indexable").groups
    assert (group.summary, group.harmful) == ("12 pages: now disallowed by robots.txt", True)


def test_the_result_keeps_a_row_for_each_page_and_nothing_is_fixed_by_hiding_it(crawls):
    result = diff(crawls.base, crawls.accident)
    assert len(result.changed) == 13
    assert crawls.site.by_path(result.changed)["/post-3"].fields == {
        "indexable": (True, False),
        "canonical": (crawls.site("/post-3"), "https://stage.test/post-3"),
        "robots": (None, "noindex"),
    }
    assert result.fixed_findings == []
    fixed = {each.check for each in diff(crawls.accident, crawls.base).fixed_findings}
    assert {"noindex", "nothing_indexable"} <= fixed


def test_a_sidebar_that_changed_everywhere_is_told_once(crawls):
    result = diff(crawls.base, crawls.post)
    assert [(each.kind, len(each.urls), each.lines) for each in result.groups] == [
        ("added", 1, []),
        ("text", 13, ["-Recent: /post-9", "+Recent: /new"]),
    ]
    assert [len(each.lines) for each in result.changed] == [2] * 13


def test_text_and_fields_can_be_left_out(crawls):
    assert diff(crawls.base, crawls.post, ignore_text="re:^Recent:").changed == []
    flags = ["--fields", "indexable,canonical", "--exit-code"]
    assert main(["diff", crawls.base, crawls.post, *flags]) == 0
    assert main(["diff", crawls.base, crawls.accident, *flags]) == 1
    with pytest.raises(UsageError, match="did you mean title"):
        diff(crawls.base, crawls.post, fields="titel")


def test_what_search_engines_read_is_compared_and_the_most_harmful_leads(crawls):
    result, site = diff(crawls.base, crawls.edited), crawls.site
    changes = site.by_path(result.changed)
    assert changes["/post-1"].fields == {
        "hreflang": ([], [f"en {site('/post-1')}"]),
        "title": ("/post-1 | Notes", "/post-1 | Field <b>Notes"),
        "description": (None, "Said"),
        "h1": ("/post-1", "First"),
        "schema_types": ([], ["Article"]),
    }
    assert list(changes["/a.bin"].fields) == ["hash"]
    assert (result.groups[0].urls, result.groups[0].harmful) == ([site("/post-2")], True)
    assert '12 pages: title: "… Notes" -> "… Field <b>Notes"' in [x.summary for x in result.groups]
    assert [(x.check, x.count) for x in result.fixed_findings] == [("description_missing", 1)]
    assert result.new_findings[0].check == "status_4xx"


def test_the_report_is_one_page_in_which_text_stays_text(crawls, tmp_path):
    main(["diff", crawls.base, crawls.edited, "-o", str(tmp_path / "report.html")])
    doc = turbohtml.parse((tmp_path / "report.html").read_bytes())
    assert doc.select("script, link, [src], h3 b") == []
    assert "status: 200 -> 404" in doc.select_one("article").text
    assert "Field <b>Notes" in doc.select_one("#changes").text
    main(["diff", crawls.base, crawls.edited, "-o", str(tmp_path / "report.json")])
    written = json.loads((tmp_path / "report.json").read_bytes())
    assert written == diff(crawls.base, crawls.edited).to_dict()
    assert main(["diff", crawls.base, crawls.edited, "-f", "html", "-o", crawls.base]) == 2


def test_pages_of_other_sites_are_compared_too(tmp_path):
    class Canned:
        title = "Old"

        def fetch(self, request):
            title = self.title if "other.test" in request.url else "Home"
            body = f"<title>{title}</title><a href=https://other.test/>Other</a>"
            return FetchResponse(200, {"Content-Type": "text/html"}, body.encode())

    for name in ("Old", "New"):
        (transport := Canned()).title = name
        options = {"scope": "all", "transport": transport, "workers": 1}
        crawl("https://shop.test/", store=tmp_path / name, **options).run()
    result = diff(tmp_path / "Old", tmp_path / "New")
    assert [(each.url, each.fields) for each in result.changed] == [
        ("https://other.test/", {"title": ("Old", "New")})
    ]
    assert (result.unchanged, result.added, result.removed) == (1, [], [])
