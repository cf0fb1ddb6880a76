"""`diff` against a released store reports the site's changes, and not sitewalk's own."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from sitewalk import crawl, diff
from tests.support.sites import Reply, links, text

pytestmark = pytest.mark.slow

PAGE = """<title>Page</title><link rel=alternate hreflang=en href=/page>
    <h1>Page</h1><link rel=canonical href=/page>"""


@pytest.fixture
def site(serve):
    return serve({"/": links("/page", "/notes.txt"), "/page": PAGE, "/notes.txt": text("Notes")})


@pytest.fixture
def old(site, tmp_path):
    """As the first release kept it: no text file is read, and a canonical in the body counts."""
    path = tmp_path / "old.db"
    crawl(site.url, store=path, workers=1).run()
    shutil.copy(path, tmp_path / "same.db")
    with closing(sqlite3.connect(path)) as db, db:
        sql = "SELECT seq, url, data FROM pages JOIN contents USING (seq) WHERE kind = 'page'"
        for seq, url, data in db.execute(sql).fetchall():
            if url.endswith(".txt"):
                db.execute("UPDATE pages SET title = NULL, digest = NULL WHERE seq = ?", [seq])
                db.execute("UPDATE page_contents SET text = NULL, data = NULL WHERE seq = ?", [seq])
                continue
            data = json.loads(data)
            del data["meta"]["html"]
            if url.endswith("/page"):
                data["meta"].update(canonical=url, canonical_count=1)
            db.execute("UPDATE page_contents SET data = ? WHERE seq = ?", [json.dumps(data), seq])
    return path


def test_an_unchanged_site_does_not_differ(old, tmp_path):
    same = tmp_path / "same.db"
    for result in (diff(old, same), diff(same, old)):
        assert (result.changed, result.new_findings, result.unchanged) == ([], [], 3)
        assert "text not compared: 1 file that only one crawl read" in result.notes


def test_a_new_header_and_a_longer_file_still_differ(site, old, tmp_path):
    site.pages["/page"] = Reply(PAGE, headers={"X-Robots-Tag": "noindex"})
    site.pages["/notes.txt"] = text("More notes")
    crawl(site.url, store=tmp_path / "new.db", workers=1).run()
    result = diff(old, tmp_path / "new.db")
    changed = site.by_path(result.changed)
    assert changed["/page"].fields["robots"] == (None, "noindex")
    assert changed["/notes.txt"].fields == {"size": (5, 10)}
    assert "noindex" in [finding.check for finding in result.new_findings]


def test_hidden_text_shells_and_paging_links_are_no_change(serve, tmp_path):
    old, new = tmp_path / "raw.db", tmp_path / "now.db"
    home = "<link rel=next href=/2><a href=/price>a</a><a href=/cut>b</a><a href=/app>c</a>"
    site = serve({"/": home, "/2": "Two", "/price": "9915", "/cut": "9915 euros", "/app": "<p>"})
    crawl(site.url, store=old, workers=1).run()
    with closing(sqlite3.connect(old)) as db, db:
        db.execute(
            "UPDATE page_contents SET data = json_remove(data, '$.meta.html.hidden_letters')"
        )
        db.execute(
            "DELETE FROM page_contents WHERE seq IN (SELECT seq FROM pages WHERE url LIKE '%/2')"
        )
        db.execute("DELETE FROM pages WHERE url LIKE '%/2'")
    site.pages["/price"] = site.pages["/cut"] = "<span hidden>99</span>15"
    site.pages["/app"] = "<div id=root></div><script src=/app.js></script>"
    crawl(site.url, store=new, workers=1, render_js=False).run()
    result = diff(old, new)
    assert ([each.url for each in result.changed], result.added) == ([site("/cut")], [])
    assert "an earlier version missed 2 pages, behind JavaScript or rel=next" in result.notes
