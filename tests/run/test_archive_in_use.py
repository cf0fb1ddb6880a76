"""The archive and the cache with real software: Python's documentation, wget, Chromium and Ray."""

import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from sitewalk import Document, audit, crawl, export, open_store
from sitewalk.extract.assets import find_assets
from tests.support.browsers import app, chromium, scratch  # noqa: F401
from tests.support.sites import Reply, Site, folder, links

pytestmark = pytest.mark.slow
PART = r"re:/(tutorial|howto)/"


def headings(ctx):
    ctx.push_data({"url": ctx.url, "headings": [h.text for h in ctx.doc.select("h1, h2")]})
    ctx.enqueue_links()


def items_of(pages):
    return sorted((item for page in pages for item in page.items), key=lambda item: item["url"])


@pytest.fixture(scope="module")
def docs(python_docs, loopback_only, tmp_path_factory):
    """An archive of part of the documentation, and live items. The server has since stopped."""
    site, store = Site(folder(python_docs)), tmp_path_factory.mktemp("docs") / "docs.db"
    seeds = [site("/tutorial/index.html"), site("/howto/index.html")]
    options = {"scope": "origin", "include": PART}
    try:
        crawl(seeds, store=store, archive=True, extractors=[], **options).run()
        live = items_of(crawl(seeds, handler=headings, **options))
    finally:
        site.close()
    return seeds, options, store, live


def test_a_new_handler_gives_the_live_items_with_the_server_stopped(docs):
    seeds, options, store, live = docs
    assert len(live) > 30
    assert items_of(crawl(seeds, handler=headings, cache=store, offline=True, **options)) == live


def test_the_mirror_opens_from_disk_with_its_styles_and_images(docs, tmp_path, chromium, scratch):  # noqa: F811
    from playwright.sync_api import sync_playwright

    export(docs[2], tmp_path, format="mirror")
    (root,) = (path for path in tmp_path.iterdir() if path.is_dir())
    checked = 0
    for path in root.rglob("*.html"):
        url = f"http://disk.test/{path.relative_to(tmp_path).as_posix()}"
        page = Document(url, path.read_bytes())
        for link in [*page.links, *find_assets(page)]:
            if link.url.startswith("http://disk.test/"):
                checked += 1
                assert Path(tmp_path, url2pathname(urlsplit(link.url).path[1:])).is_file(), link
    assert checked > 1000
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab, failed = browser.new_page(), []
        tab.on("requestfailed", lambda request: failed.append(request.url))
        tab.goto((root / "howto/logging.html").as_uri())
        widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
        font = tab.evaluate("getComputedStyle(document.body).fontFamily")
        browser.close()
    assert (failed, len(widths) > 2, all(widths), "sans" in font) == ([], True, True, True)


@pytest.mark.skipif(not shutil.which("wget"), reason="needs wget")
def test_a_warc_that_wget_made_is_audited_as_the_live_site(
    serve, python_docs, loopback_only, tmp_path
):
    pytest.importorskip("warcio")
    site = serve(folder(python_docs))
    seed = site("/tutorial/index.html")
    subprocess.run(
        ["wget", "-q", "-mp", "-np", "--warc-file=site", seed], cwd=tmp_path, check=False
    )
    options = {"scope": "origin", "include": "/tutorial/"}
    crawl(seed, store=tmp_path / "live.db", **options).run()
    site.close()
    cache = tmp_path / "site.warc.gz"
    stats = crawl(seed, store=tmp_path / "warc.db", cache=cache, offline=True, **options).run()
    assert stats.pages == stats.cached > 15 and "not_cached" not in stats.by_skip_reason
    live, replayed = (
        {finding.check: finding.count for finding in audit(tmp_path / name).findings}
        for name in ("live.db", "warc.db")
    )
    assert replayed == live != {}


def test_a_rendered_page_replays_with_no_browser(serve, tmp_path, chromium, scratch):  # noqa: F811
    site = serve({"/": app("document.title = 'Rendered'")})

    def titles(**options):
        return [page.title for page in crawl(site.url, cache=tmp_path / "cache.db", **options)]

    assert titles(render_js=False) == [None]
    assert titles() == titles(render_js=True) == ["Rendered"]  # the plain page answers for neither
    site.close()
    assert titles(render_js=True, offline=True, chromium="no-such-browser") == ["Rendered"]
    assert titles(render_js=False) == [None]


def test_the_cache_the_archive_and_files_work_on_ray(serve, tmp_path, loopback_only):
    pytest.importorskip("ray")
    site = serve({"/": links("/a", "/f.zip"), "/a": "a", "/f.zip": Reply("zip", type="a/zip")})
    options = {"cache": tmp_path / "cache.db", "files": tmp_path / "files", "download": ".zip"}
    crawl(site.url, max_pages=1, cache=options["cache"], in_process=True).run()
    stats = crawl(site.url, ray="local", store=tmp_path / "s.db", archive=True, **options).run()
    assert (stats.cached, stats.files, sorted(site.paths)) == (1, 1, ["/", "/a", "/f.zip"])
    with open_store(tmp_path / "s.db") as store:
        assert len(list(store.responses.in_order())) == 4
