"""check, diff, explain and export write SQL of their own, which every back end must understand."""

import pytest

from sitewalk import audit, check, crawl, diff, explain, export
from sitewalk.importers import import_crawl
from tests.support.sites import links, redirect


@pytest.mark.slow
def test_the_reports_read_every_back_end(serve, new_store, tmp_path):
    site = serve({"/": links("/a#here", "/a#lost", "/old"), "/a": "<p id=here>one"})
    site.pages["/"] += "<a href=/a>Read more</a>"
    site.pages["/old"] = redirect("/gone")
    old, new = new_store(), new_store()
    report = check(site.url, store=old, workers=1)
    assert [target.url for target in report.broken] == [site("/a#lost"), site("/old")]
    assert check(old) == report
    found = {each.check: each.examples for each in audit(old).findings}
    assert [each.url for each in found["anchor_generic"]] == [site("/a")]
    assert found["status_4xx"][0].detail.endswith(f"from {site('/')} through {site('/old')}")

    site.pages["/a"] = "<p id=here>two"
    check(site.url, store=new, since=old, workers=1)
    assert [change.lines for change in diff(old, new).changed] == [["-one", "+two"]]
    assert [step.via for step in explain(new, "/gone").path] == ["seed", "link", "redirect"]
    assert export(new, tmp_path / "pages", format="markdown") == 2
    assert export(new, tmp_path / "sitemap.xml") == 2
    assert export(new, tmp_path / "gone.csv", status=404) == 1


@pytest.mark.slow
def test_pages_from_before_an_import_are_neither_passed_nor_called_removed(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": "a"})
    first, imported = tmp_path / "first.db", tmp_path / "imported.db"
    crawl(site.url, store=first, max_pages=1, workers=1).run()
    export(first, tmp_path / "storage", format="crawlee")
    import_crawl(tmp_path / "storage", imported)
    crawl(store=imported, resume=True, workers=1).run()

    (gap,) = check(imported).incomplete
    assert "1 URL that another crawler handled" in gap
    assert "deep" in audit(imported).not_run
    result = diff(first, imported)
    assert (result.removed, result.uncompared) == ([], 2)
