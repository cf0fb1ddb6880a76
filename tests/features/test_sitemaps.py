import gzip
import json
import os
import subprocess

import pytest

from sitewalk import crawl, open_store, parse_sitemap
from sitewalk.standards import sitemaps
from tests.support.commands import command, run, wait_until
from tests.support.sites import Reply, links, text

AT = "http://a.test/maps/sitemap.xml"
TWO = ["http://a.test/1", "http://a.test/2"]


def urlset(*urls, root="urlset", entry="url"):
    inner = "".join(
        f"<{entry}><loc>{url}</loc><lastmod>2026-01-02</lastmod></{entry}>" for url in urls
    )
    return f'<?xml version="1.0"?><{root} xmlns="http://odd.test/ns">{inner}</{root}>'


def index(*urls):
    return urlset(*urls, root="sitemapindex", entry="sitemap")


def xml(body):
    return Reply(body, type="application/xml")


@pytest.mark.parametrize(
    "body",
    [
        urlset("/1", "../2"),
        gzip.compress(urlset(*TWO).encode()),
        urlset(*TWO).encode("utf-16"),
        b"\xef\xbb\xbf\n \n" + urlset(*TWO).encode(),
        "Warning: something on line 3\n" + urlset(*TWO),
        "<s:urlset><s:url><s:loc>/1</s:loc></s:url><s:url><s:loc>/2</s:loc></s:url></s:urlset>",
        "<urlset><url><image:image><image:loc>/i.png</image:loc></image:image><loc>/1</loc></url>"
        "<!-- <url><loc>/old</loc></url> --><url><image><loc>/j.png</loc></image><loc>/2</loc>",
        "# pages\r\nhttp://a.test/1\r\n\r\n  http://a.test/2",
        "<rss><channel><link>/</link><item><link>/1</link></item>"
        "<item><guid>http://a.test/2</guid></item>",
        '<feed><link href="/"/><entry><link rel="edit" href="/e"/><link href="/1"/></entry>'
        "<entry><link rel='alternate' href='/2'></link></entry></feed>",
    ],
)
def test_every_form_gives_the_page_urls(body):
    sitemap = parse_sitemap(body, AT)
    assert (sitemap.urls, sitemap.is_index, sitemap.truncated) == (TWO, False, False)


def test_pieces_may_end_anywhere(monkeypatch):
    body = "<urlset><!-- x --><url><loc><![CDATA[/é?a&amp;]]>&amp;b</loc></url>"
    body += "<url><loc>/2</loc></url>"
    whole = parse_sitemap(body, AT).urls
    assert whole == ["http://a.test/%C3%A9?a&amp;&b", TWO[1]]
    for size in range(12, 40):
        monkeypatch.setattr(sitemaps, "_CHUNK", size)
        assert parse_sitemap(body, AT).urls == whole


def test_no_entity_is_expanded_and_a_bare_ampersand_is_kept():
    doctype = '<!DOCTYPE x [<!ENTITY a "boom"><!ENTITY f SYSTEM "file:///etc/passwd">]>'
    assert parse_sitemap(doctype + urlset("/&a;&f;?x&copy=1"), AT).urls == [
        "http://a.test/&a;&f;?x&copy=1"
    ]


def test_a_gzip_bomb_is_read_only_up_to_the_limit():
    padding = gzip.compress(b" " * 1024**2)
    body = (
        gzip.compress(urlset("/1")[:-9].encode())
        + padding * 5000
        + gzip.compress(b"<url><loc>/2</loc>")
    )
    sitemap = parse_sitemap(body, AT)
    assert (sitemap.urls, sitemap.truncated) == (TWO[:1], True)


def test_a_web_page_is_no_sitemap():
    assert parse_sitemap("<html><url><loc>/1</loc></url>", AT).format is None


@pytest.fixture
def site(serve):
    site = serve({"/": links("/linked"), "*": ""})
    site.pages["/robots.txt"] = text(f"User-agent: *\nDisallow: /no\nSitemap: {site('/index')}")
    site.pages["/index"] = xml(index("/index", "/one.xml", "/two.bin"))
    site.pages["/one.xml"] = xml(urlset("/a", "/no", "/linked", "http://127.0.0.2/elsewhere"))
    site.pages["/two.bin"] = Reply(
        gzip.compress(urlset("/b").encode()), type="application/octet-stream"
    )
    return site


def test_sitemaps_add_pages_under_the_same_rules_and_are_not_pages(site, tmp_path):
    walk = crawl(site.url, sitemaps=True, store=tmp_path / "s.db")
    pages = site.by_path(walk)
    assert sorted(pages) == ["/", "/a", "/b", "/linked"]
    assert pages["/b"].parent == site("/two.bin")
    assert len(site.paths) == len(set(site.paths))
    assert walk.stats.by_skip_reason == {"robots": 1, "scope": 1}
    with open_store(tmp_path / "s.db") as store:
        assert {entry.lastmod for entry, _ in store.sitemap_entries()} == {"2026-01-02"}


def test_sitemaps_are_found_even_when_robots_txt_is_ignored(site):
    assert "/no" in site.by_path(crawl(site.url, sitemaps=True, ignore_robots=True))


def test_a_sitemap_may_be_the_seed(site):
    assert sorted(site.by_path(crawl(site("/index"), max_depth=0))) == ["/a", "/b", "/linked"]


def test_reading_sitemaps_is_resumable(site):
    assert crawl(site.url, sitemaps=True, max_pages=1).run().queued
    crawl(site.url, resume=True, max_pages=None).run()
    assert {"/a", "/b"} < set(site.paths)
    assert len(site.paths) == len(set(site.paths))


def test_sitemap_xml_is_the_fallback_and_zero_urls_is_a_warning(serve, caplog):
    site = serve({"/": "", "/sitemap.xml": xml(urlset())})
    assert crawl(site.url, sitemaps=True).run().pages == 1
    assert "sitemap.xml lists no URLs" in caplog.text


def test_an_endless_chain_of_indexes_ends(serve):
    site = serve({"*": lambda seen: xml(index(seen.path + "x"))})
    assert crawl(site("/i")).run().stop_reason == "done"
    assert len(site.paths) == 6


def test_the_sitemap_command_lists_without_crawling(site):
    listed = run("sitemap", site.url).stdout.split()
    assert sorted(listed) == [
        *map(site, ["/a", "/b", "/linked", "/no"]),
        "http://127.0.0.2/elsewhere",
    ]
    assert "/a" not in site.paths
    (entry,) = json.loads(run("sitemap", site("/two.bin"), "-f", "json").stdout)
    assert (entry["url"], entry["lastmod"]) == (site("/b"), "2026-01-02")


def test_the_sitemap_command_fails_when_the_list_is_incomplete(site, serve):
    site.pages["/one.xml"] = 404
    done = run("sitemap", site("/index"), code=3)
    assert (done.stdout, "one.xml failed: HTTP 404" in done.stderr) == (site("/b") + "\n", True)
    assert "404" in run("sitemap", serve().url, code=3).stderr


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("<html>Not found", "is not a sitemap"),
        (xml(gzip.compress(urlset("/a").encode())[:-4]), "was read only in part"),
    ],
)
def test_a_sitemap_that_answers_200_may_still_leave_the_list_incomplete(site, answer, fault):
    site.pages["/one.xml"] = answer
    assert f"/one.xml {fault}" in run("sitemap", site("/robots.txt"), code=3).stderr


def test_a_site_that_answers_everything_with_a_page_has_no_sitemap(serve):
    assert "found no sitemap" in run("sitemap", serve({"*": "<html>"}).url, code=3).stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_stdout_is_one_line_and_exit_3(site):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open("/dev/full", "w") as full:
        args = command("sitemap", "-s", site.url)
        done = subprocess.run(args, stdout=full, stderr=subprocess.PIPE, text=True, env=buffered)
    assert (done.returncode, done.stderr) == (3, "error: [Errno 28] No space left on device\n")


def test_a_text_file_that_cites_a_url_is_a_page_and_no_sitemap(serve):
    site = serve()
    site.pages["/LICENSE"] = text(f"The Licence\n  {site('/terms')}\nYou may copy it.")
    assert list(site.by_path(crawl(site("/LICENSE")))) == ["/LICENSE"]


def test_a_late_sitemap_still_gives_the_shortest_path(serve):
    def late(seen):
        wait_until(lambda: counts and counts[-1] >= 2, "/a to be settled")
        return xml(urlset("/b"))

    site = serve({"/": links("/a"), "/a": links("/b"), "/b": links("/c"), "/c": ""})
    site.pages["/sitemap.xml"], counts = late, []
    walk = crawl(site.url, sitemaps=True, max_depth=2, per_host=4)
    pages = site.by_path(walk.on("saved", lambda stats: counts.append(stats.pages)))
    assert {path: page.depth for path, page in pages.items()} == {"/": 0, "/a": 1, "/b": 1, "/c": 2}


@pytest.mark.parametrize("max_depth", [None, 1])
def test_a_finished_crawl_may_be_resumed_with_sitemaps(site, tmp_path, max_depth):
    crawl(site.url, store=tmp_path / "s.db", max_depth=max_depth).run()
    more = crawl(store=tmp_path / "s.db", resume=True, sitemaps=True)
    assert sorted(site.by_path(more)) == ["/a", "/b"]


def test_a_sitemap_that_is_out_of_scope_is_a_warning(serve, caplog):
    site = serve({"/": "", "/robots.txt": text("Sitemap: http://127.0.0.2/sitemap.xml")})
    crawl(site.url, sitemaps=True).run()
    assert "not reading 1 sitemap, out of scope" in caplog.text
