"""Odd URLs, long changes, redirects and order: each view shows what its reader came for."""

import html
import re

import pytest

from sitewalk import crawl, scrape
from sitewalk.web.collation import as_people_sort
from tests.support.sites import Reply, Site, links, redirect
from tests.support.web_app import get, serving, table

pytest.importorskip("starlette", reason='needs pip install ".[web]"')
pytestmark = pytest.mark.xdist_group("web")

ODD = ["/wiki/Tea_(drink)", "/wiki/Washington,_D.C.", "/wiki/Smile_:)"]
TITLED = {"/n/100": "Tea", "/n/2": "Élan", "/n/%C3%A9t%C3%A9": "Item 100", "/n/z": "item 2"}


def lines(word):
    return "".join(f"<p>{word}{n}</p>" for n in range(130))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    site = Site(
        {
            "/": links(*ODD, *TITLED, "/long", "/hop1", "/gone", "/mute", "/photos"),
            **{path: f"<title>Before {n}</title>" for n, path in enumerate(ODD)},
            **{path: f"<title>{title}</title>" for path, title in TITLED.items()},
            "/long": lines("old"),
            "/gone": Reply("<title>We lost that page</title>", 404),
            "/mute": Reply(status=410),
            "/hop1": redirect("/hop2", 301),
            "/hop2": redirect("/n/100", 301),
            "/photos": "<title>Photos</title>",
        }
    )
    options = {"in_process": True, "check_assets": True}
    crawl(site.url, store=folder / "old.db", **options).run()
    site.pages.update({path: f"<title>Now {'x' * n}</title>" for n, path in enumerate(ODD)})
    site.pages["/long"] = lines("new")
    site.pages["/photos"] += "<img src=/lost.png alt=Lost>"
    crawl(site.url, store=folder / "new.db", **options).run()
    site.close()
    with serving(folder / "new.db", "--since", folder / "old.db") as url:
        yield url


def url_links(page):
    """Where each URL that a page shows leads, by its text."""
    found = re.findall(r'<a class="url" href="(/[^"]*)">([^<]*)', page.text)
    return {html.unescape(text): html.unescape(href) for href, text in found}


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.text)).split())


@pytest.mark.parametrize("path", ODD)
def test_a_url_that_ends_like_a_sentence_opens(app, path):
    href = url_links(get(app + "/changes"))[path]
    assert "Before" in get(app + href).text


def test_a_new_finding_about_an_image_leads_to_the_pages_that_hold_it(app):
    listed = get(app + "/changes/pages?kind=new&check=image_broken")
    assert "/photos" in url_links(get(app + url_links(listed)["/lost.png"]))
    assert "1 link in" in get(app + "/change?url=/lost.png").text


def test_every_changed_line_can_be_reached(app):
    shown = " ".join(words(get(f"{app}/change?url=/long&page={n}")) for n in (1, 2, 3))
    assert len(set(re.findall(r"\b(?:old|new)\d+", shown))) == 260
    assert "new129" in get(app + "/changes.csv").text


def test_a_redirect_shows_its_end_a_404_its_meaning_and_a_long_page_a_way_to_its_text(app):
    assert "Redirects to /hop2 → /n/100 200 Tea" in words(get(app + "/page?url=/hop1"))
    assert "<h1>We lost that page</h1>" in get(app + "/page?url=/gone").text
    assert "<h1>Gone</h1>" in get(app + "/page?url=/mute").text
    assert 'href="#text"' in get(app + "/page?url=/long").text


def test_titles_and_the_tree_are_in_the_order_that_people_use(app):
    titles = [row["title"] for row in table(get(app + "/pages.csv?url=/n/&sort=title"))]
    assert titles == ["Élan", "item 2", "Item 100", "Tea"]
    folder = html.unescape(re.search(r'data-folder="([^"]*n%2F)"', get(app + "/tree").text)[1])
    assert list(url_links(get(app + folder))) == ["2", "100", "été", "z"]


def test_letters_without_a_plain_form_and_huge_numbers_sort_too():
    ordered = ["", "9", "1" * 5000, "a", "a1", "Łódź", "Lund", "Øl", "Oslo", "Zug", "東京"]
    assert sorted(set(ordered), key=as_people_sort) == ordered


def test_both_reports_download_as_files_that_need_nothing_else(app):
    for name, told in (("audit", "lost.png"), ("changes", "Tea_(drink)")):
        reply = get(f"{app}/{name}.html")
        assert reply.headers["Content-Disposition"] == f'attachment; filename="{name}.html"'
        assert told in reply.text
        assert "/static/" not in reply.text
    get(app + "/rows", 404)


def test_a_moved_page_is_shown_as_one_and_gets_a_redirect(serve, tmp_path):
    page = "<title>Tea</title><h1>Tea</h1>" + lines("leaf")
    site = serve({"/": links("/tea.html"), "/tea.html": page})
    crawl(site.url, store=tmp_path / "old.db", in_process=True).run()
    site.pages = {"/": links("/drinks/tea"), "/drinks/tea": page}
    crawl(site.url, store=tmp_path / "new.db", in_process=True).run()
    with serving(tmp_path / "new.db", "--since", tmp_path / "old.db") as url:
        href = url_links(get(url + "/changes/pages?kind=moved"))["/drinks/tea"]
        assert "From /tea.html to /drinks/tea" in words(get(url + href))
        moves = {row["old"]: row["new"] for row in table(get(url + "/redirect-map.csv"))}
        assert moves[site("/tea.html")] == site("/drinks/tea")


def test_a_scrapes_store_shows_its_rows(serve, tmp_path):
    cards = (f"<li class=card><h2>Stool &lt;{n}></h2><b class=price>£{n}.50</b>" for n in range(60))
    site = serve({"/": f"<title>Shop</title><ul>{''.join(cards)}</ul>"})
    example = {"name": "Stool <1>", "price": "£1.50"}
    scrape(site.url, example=example, store=tmp_path / "s.db", in_process=True).run()
    with serving(tmp_path / "s.db") as url:
        assert "Stool &lt;59&gt;" in get(url + "/rows?page=2").text
        assert [row["price"] for row in table(get(url + "/rows.csv"))][:2] == ["0.50", "1.50"]
        get(url + "/rows.db", 404)
