"""check, diff, explain and export write SQL of their own, which every back end must understand."""

import pytest

from sitewalk import check, diff, explain, export
from tests.sites import links, redirect


@pytest.mark.slow
def test_the_reports_read_every_back_end(serve, new_store, tmp_path):
    site = serve({"/": links("/a#here", "/a#lost", "/old"), "/a": "<p id=here>one"})
    site.pages["/old"] = redirect("/gone")
    old, new = new_store(), new_store()
    report = check(site.url, store=old, workers=1)
    assert [target.url for target in report.broken] == [site("/a#lost"), site("/old")]
    assert check(old) == report

    site.pages["/a"] = "<p id=here>two"
    check(site.url, store=new, since=old, workers=1)
    assert [change.lines for change in diff(old, new).changed] == [["-one", "+two"]]
    assert [step.via for step in explain(new, "/gone").path] == ["seed", "link", "redirect"]
    assert export(new, tmp_path / "pages", format="markdown") == 2
    assert export(new, tmp_path / "sitemap.xml") == 2
    assert export(new, tmp_path / "gone.csv", status=404) == 1
