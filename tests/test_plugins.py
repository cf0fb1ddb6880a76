"""Plug-ins in whole crawls and reports, against real servers."""

import hmac
import json
import os
import subprocess
import sys
import zipfile

import pytest

from sitewalk import (
    PluginError,
    UsageError,
    audit,
    check,
    crawl,
    explain,
    export,
    open_store,
    scrape,
    search,
)
from tests.support import browsers
from tests.support.clusters import ray_cluster
from tests.support.commands import ROOT, rows, run
from tests.support.scrapfly_api import KEY, Api
from tests.support.sites import Reply, links, redirect, text

chromium = browsers.chromium

SIGNER = """
import hmac, threading
from urllib.parse import urlsplit

LOCK = threading.Lock()  # it could not be pickled

def on_request(request):
    path = urlsplit(request.url).path.encode()
    request.headers["X-Signature"] = hmac.new(b"key", path, "sha256").hexdigest()
"""

PARTS = """
from sitewalk import FetchResponse

class Canned:
    def fetch(self, request):
        if request.url.endswith("/bad"):
            raise KeyError("no such page")
        if request.url.endswith(".bin"):
            return FetchResponse(200, {}, b"bytes")
        body = b"<title>Canned</title><a href=/bad></a><a href=/a.bin></a>"
        return FetchResponse(200, {"Content-Type": "text/html"}, body)

class Titles:
    def __init__(self, layout):
        pass
    def header(self):
        return "titles:\\n"
    def row(self, record):
        return f"- {record.page().title}\\n"

def write_list(export):
    urls = [page.url for page in export.pages()]
    with export.open() as file:
        file.write(" ".join(urls).encode())
    return len(urls)

def write_badly(export):
    with export.open() as file:
        file.write(b"half")
        raise ValueError("out of ink")

def register(registry):
    registry.add_transport("canned", Canned)
    registry.add_extractor("shout", lambda page: page.title.upper())
    registry.add_extractor("broken", lambda page: 1 / 0)
    registry.add_row_format("titles", Titles, endings=".yaml")
    registry.add_export_format("list", write_list, endings=[".list.csv.gz"])
    registry.add_export_format("bad", write_badly)
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(source, name="mine.py"):
        (tmp_path / name).write_text(source)
        return name

    return save


def signature(path):
    return hmac.new(b"key", path.encode(), "sha256").hexdigest()


@pytest.fixture
def signed(serve):
    """A site that answers only requests that are signed for their own path."""
    pages = {
        "/": links("/a", "/old", title="Home") + "<img src=/logo.png>",
        "/a": links(title="A") + "<script src=/app.js></script>",
        "/app.js": Reply("document.title = 'Rendered'", type="text/javascript"),
        "/old": redirect("/new"),
        "/new": links(title="New"),
        "/logo.png": Reply(b"png", type="image/png"),
        "/robots.txt": text(""),
    }

    def answer(seen):
        if seen.headers["X-Signature"] != signature(seen.path):
            return 403
        return pages.get(seen.path, 404)

    return serve({"/robots.txt": answer, "*": answer})


def statuses(site, pages):
    return {path: page.status for path, page in site.by_path(pages).items()}


def is_all_signed(site):
    return all(seen.headers["X-Signature"] == signature(seen.path) for seen in site.requests)


WHOLE = {"/": 200, "/a": 200, "/old": 302, "/new": 200}


@pytest.mark.parametrize(
    ("package", "options"),
    [
        ("requests", {"workers": 1}),
        ("pycurl", {"transport": "curl", "in_process": True}),
        ("curl_cffi", {"transport": "impersonate", "in_process": True}),
    ],
)
def test_every_request_is_signed(plugin, signed, package, options):
    pytest.importorskip(package)
    assert statuses(signed, crawl(signed.url, plugins=plugin(SIGNER), **options)) == WHOLE
    assert signed.hits("/robots.txt")
    assert is_all_signed(signed)


def test_a_request_through_scrapfly_is_signed(plugin, signed, monkeypatch):
    monkeypatch.setenv("SCRAPFLY_API_KEY", KEY)
    api = Api()
    options = {"transport": "scrapfly", "scrapfly_url": api.origin, "in_process": True}
    try:
        pages = list(crawl(signed("/new"), plugins=plugin(SIGNER), **options))
    finally:
        api.close()
    assert [page.title for page in pages] == ["New"]


@pytest.mark.slow
def test_the_requests_of_a_rendered_page_are_signed(plugin, signed, chromium):
    (page,) = crawl(signed("/a"), plugins=plugin(SIGNER), render_js=True, workers=1)
    assert page.title == "Rendered"
    assert is_all_signed(signed)


@pytest.mark.slow
def test_a_cluster_needs_no_copy_of_a_plugins_file(plugin, signed, loopback_only):
    pytest.importorskip("ray")
    name = plugin(
        SIGNER + "import os\nif os.path.exists('mine.py'): os.rename('mine.py', 'moved')\n"
    )
    with ray_cluster("a") as cluster:
        done = run(signed.url, "--plugin", name, "--ray", cluster.address, "-f", "jsonl")
    assert not os.path.exists(name)
    assert sorted(row["status"] for row in rows(done.stdout)) == sorted(WHOLE.values())


def test_a_plugins_headers_reach_no_store_cache_or_log(plugin, signed, tmp_path):
    flags = ("--store", "site.db", "--archive", "--cache", "cache.db", "-v", "-w", 1)
    done = run(signed.url, "-l", "--plugin", plugin(SIGNER), *flags)
    written = [path.read_bytes() for path in tmp_path.glob("*.db*")]
    written.append((done.stdout + done.stderr).encode())
    assert is_all_signed(signed)
    assert not [each for each in written if b"X-Signature" in each]
    assert not [each for each in written if signature("/").encode() in each]
    with open_store("site.db") as store:
        assert store.options.fetch.plugin_credentials


def test_what_was_cached_unsigned_does_not_answer_a_signed_crawl(plugin, signed):
    options = {"cache": "cache.db", "in_process": True, "max_retries": 0}
    assert statuses(signed, crawl(signed.url, **options)) == {"/": 403}
    assert statuses(signed, crawl(signed.url, plugins=plugin(SIGNER), **options)) == WHOLE


def test_only_changes_to_a_requests_headers_count(serve):
    site, other = serve({"/": links(title="Mine")}), serve({"*": "other"})
    seen = []

    class Meddler:
        def on_request(self, request):
            request.url, request.method, request.proxy = other.url, "DELETE", other.url
            request.headers["user-agent"] = "mine/1"
            del request.headers["Accept"]

        def on_response(self, request, response):
            seen.append((request.url, request.headers["user-agent"], response.status))
            response.status, response.body = 500, b""

    (page,) = crawl(site.url, plugins=[Meddler()], in_process=True)
    (request,) = site.hits("/")
    assert (page.status, page.title, request.method, other.requests) == (200, "Mine", "GET", [])
    assert request.headers.get_all("User-Agent") == ["mine/1"]
    assert "text/html" not in request.headers.get("Accept", "")
    assert seen == [(site("/robots.txt"), "mine/1", 404), (site.url, "mine/1", 200)]


@pytest.mark.parametrize(
    ("hook", "line", "cause"),
    [
        ("on_request", "raise KeyError('token')", "KeyError: 'token'"),
        ("on_request", "raise SystemExit(1)", "SystemExit: 1"),
        ("on_request", "request.headers['X'] = 'secret\\r\\nY: 1'", "the value of header X must"),
        ("on_request", "request.headers = None", "request.headers must stay a dict"),
        ("on_response", "1 / 0", "ZeroDivisionError"),
    ],
)
def test_an_error_fails_one_page_and_names_the_plugin(plugin, serve, hook, line, cause):
    site = serve({"/": links("/bad", "/good"), "*": "fine"})
    name = plugin(f"def {hook}(request, *more):\n  if request.url.endswith('/bad'): {line}")
    pages = site.by_path(crawl(site.url, plugins=name, in_process=True))
    error = pages["/bad"].error
    assert error.kind == "plugin"
    assert error.message.startswith(f"plug-in mine.py failed in {hook}: {cause}")
    assert "secret" not in error.message
    assert pages["/good"].error is None
    assert len(site.hits("/bad")) == (hook == "on_response")


def test_a_plugin_that_always_fails_fails_the_crawl_by_name(plugin, serve):
    name = plugin("def on_request(request): raise KeyError('TOKEN')")
    done = run(serve({"/": "home"}).url, "--plugin", name, "-w", 1, code=3)
    assert "plug-in mine.py failed in on_request" in done.stderr.splitlines()[-1]


def test_a_link_that_a_plugin_failed_on_is_not_called_broken_or_good(plugin, serve):
    site = serve({"/": links("/bad"), "/bad": "fine"})
    name = plugin("def on_request(request):\n  if request.url.endswith('/bad'): 1 / 0")
    report = check(site.url, plugins=name, workers=1)
    assert (report.passed, report.broken) == (False, [])
    assert "plug-in mine.py failed in on_request" in " ".join(report.incomplete)


def test_a_hook_can_ask_for_another_try(plugin, serve):
    site = serve({"/": [401, "welcome"]})
    name = plugin(
        "from sitewalk import FetchError\n"
        "def on_response(request, response):\n"
        "    if response.status == 401: raise FetchError('token', 'it has expired')"
    )
    pages = crawl(site.url, plugins=name, in_process=True, base_delay=0.001)
    assert statuses(site, pages) == {"/": 200}


DISTINCT = """
seen = set()

def on_item(item):
    if item["n"] in seen:
        return None
    seen.add(item["n"])
    return {**item, "double": item["n"] * 2}
"""


def test_on_item_sees_the_items_of_all_consumers_and_of_no_other_crawl(plugin, serve):
    site = serve({"/": links(*(f"/{n}" for n in range(12))), "*": "page"})

    def handler(ctx):
        ctx.push_data([{"n": 1}, {"n": 2}])
        ctx.enqueue_links()

    for options in ({"workers": 2}, {"in_process": True}):
        made = crawl(site.url, handler=handler, plugins=plugin(DISTINCT), **options)
        items = [item for page in made for item in page.items]
        assert items == [{"n": 1, "double": 2}, {"n": 2, "double": 4}]
        assert made.stats.items == 2


def test_scrape_refuses_a_filter_that_would_not_see_its_rows(plugin, serve):
    site = serve()
    with pytest.raises(UsageError, match="on_item"):
        scrape(site.url, plugins=plugin(DISTINCT))
    assert not site.requests


def test_keys_stay_with_their_items_when_a_plugin_drops_one(serve):
    class DropsOdd:
        def on_item(self, item):
            return None if item % 2 else item

    def handler(ctx):
        for number, key in ((1, "a"), (2, "b"), (4, "b"), (6, "a"), (8, None)):
            ctx.push_data(number, key=key)

    (page,) = crawl(serve({"/": "x"}).url, handler=handler, plugins=DropsOdd, in_process=True)
    assert page.items == [2, 6, 8]


@pytest.mark.parametrize("line", ["raise ValueError('no')", "return object()"])
def test_a_page_whose_item_a_plugin_fails_on_is_failed_and_can_be_retried(plugin, serve, line):
    site = serve({"/": "x"})
    options = {"handler": lambda ctx: ctx.push_data([1, 2]), "in_process": True, "store": "s.db"}
    name = plugin(f"def on_item(item):\n  if item == 2: {line}\n  return item")
    (page,) = crawl(site.url, plugins=name, **options)
    assert page.items == []
    assert page.error.message.startswith("plug-in mine.py failed in on_item: ")
    plugin("def on_item(item): return item")
    (page,) = crawl(resume=True, retry_failed=True, **options)
    assert (page.items, page.error) == ([1, 2], None)


def test_consumers_load_no_plugin_that_they_do_not_run(plugin, signed, tmp_path):
    once = plugin("open('loads', 'a').write('x')\ndef on_item(item): return item", "once.py")
    crawl(signed.url, plugins=[once, plugin(SIGNER)], workers=1).run()
    assert (tmp_path / "loads").read_text() == "x"


def test_a_plugins_transport_extractors_and_format_work_over_a_resume(plugin, tmp_path):
    flags = ("--transport", "canned", "--extractors", "shout,broken", "-o", "out.yaml")
    flags += ("--download", ".bin", "--files", "files", "--ignore-robots", "--max-pages", 1)
    run("http://127.0.0.1:9/", "--plugin", plugin(PARTS), "--store", "s.db", "-w", 1, *flags)
    (tmp_path / "elsewhere").mkdir()
    run("--resume", "--store", "../s.db", "--max-pages", "none", cwd="elsewhere")
    assert (tmp_path / "out.yaml").read_text().startswith("titles:\n- Canned\n- None\n")
    assert [path.read_bytes() for path in tmp_path.glob("files/**/a.bin")] == [b"bytes"]
    with open_store("s.db") as store:
        home, bad = store.page("http://127.0.0.1:9/"), store.page("http://127.0.0.1:9/bad")
    assert home.data["shout"] == "CANNED"
    assert "plug-in mine.py failed in its extractor broken" in home.data["broken"]["error"]
    assert "plug-in mine.py failed in its transport canned: KeyError" in bad.error.message


def test_the_guard_holds_for_a_plugins_transport(plugin):
    name = plugin(PARTS.replace("href=/bad", "href=http://127.0.0.2:9/"))
    options = {"transport": "canned", "scope": "all", "ignore_robots": True, "in_process": True}
    pages = {page.url: page for page in crawl("http://127.0.0.1:9/", plugins=name, **options)}
    assert pages["http://127.0.0.2:9/"].error.kind == "private_address"


@pytest.mark.parametrize(
    "option", [{"transport": "canned"}, {"extractors": "shout"}, {"format": "titles"}]
)
def test_one_crawls_parts_are_unknown_to_the_next(plugin, option):
    crawl("http://127.0.0.1:9/", plugins=plugin(PARTS), **option).close()
    with pytest.raises(UsageError, match="takes one of"):
        crawl("http://127.0.0.1:9/", **option)


def test_a_plugin_cannot_replace_a_built_in_part(plugin):
    name = plugin("def register(registry): registry.add_row_format('csv', print)")
    with pytest.raises(UsageError, match=r"plug-in mine.py: csv is the name of a built-in"):
        crawl("http://127.0.0.1:9/", plugins=name, format="csv")


def test_export_writes_a_plugins_formats(plugin, serve, tmp_path):
    site = serve({"/": links("/gone", title="Home")})
    crawl(site.url, store="s.db", in_process=True).run()
    name = plugin(PARTS)
    done = run("export", "s.db", "--plugin", name, "-f", "titles", "--status", 200)
    assert done.stdout == "titles:\n- Home\n"
    out = tmp_path / "a.list.csv.gz"
    assert export("s.db", out, status=404, plugins=name) == 1
    with pytest.raises(PluginError, match=r"mine.py failed in its export format bad: ValueError"):
        export("s.db", out, format="bad", plugins=name)
    assert out.read_text() == site("/gone")


def test_a_check_signs_its_requests_for_a_url_and_for_a_store(plugin, signed):
    name = plugin(SIGNER)
    run("check", signed.url, "--plugin", name, "-w", 1)
    crawl(signed.url, plugins=name, store="s.db", in_process=True).run()
    signed.requests.clear()
    assert check("s.db", plugins=name).passed
    assert signed.hits("/logo.png")
    assert is_all_signed(signed)


REPORTS = """
from sitewalk import page_check

def register(registry):
    has_filler = lambda page: "lorem" in page.text
    registry.add_check(page_check("lorem", has_filler, title="Filler", needs="text"))
    registry.add_check(page_check("unasked", lambda page: None, title="Never", needs="prices"))
    registry.add_check(page_check("faulty", lambda page: page.data["nothing"], title="Faulty"))
    registry.add_report_format("count", lambda report: [f"{len(list(report.rows()))} rows"])
"""


def test_the_audit_runs_a_plugins_checks_and_reports_take_its_format(plugin, serve):
    site = serve({"/": links("/a", "/gone"), "/a": "<p>lorem ipsum"})
    crawl(site.url, store="s.db", in_process=True).run()
    name = plugin(REPORTS)
    result = audit("s.db", only=["lorem", "unasked"], plugins=name)
    assert [each.url for each in result.findings[0].examples] == [site("/a")]
    assert result.not_run == {"unasked": "the crawl was made without --extractors prices"}
    with pytest.raises(PluginError, match=r"plug-in mine.py failed in its check faulty: KeyError"):
        audit("s.db", plugins=name)
    with pytest.raises(UsageError, match="no check 'lorem'"):
        audit("s.db", only="lorem")
    flags = ("s.db", "--plugin", name, "-f", "count")
    assert run("audit", *flags, "--only", "lorem").stdout == "1 rows"
    assert run("check", *flags, "--offline", code=1).stdout == "1 rows"


def test_no_report_runs_the_code_that_a_store_names(plugin, signed, tmp_path):
    name = plugin(SIGNER + "open('ran', 'w').close()")
    crawl(signed.url, plugins=name, store="s.db", in_process=True, max_pages=1).run()
    (tmp_path / "ran").unlink()
    audit("s.db")
    export("s.db", "pages.csv")
    explain("s.db", signed.url)
    search("s.db", "home")
    check("s.db", offline=True)
    with pytest.raises(UsageError, match="give --plugin again"):
        check("s.db")
    with pytest.raises(UsageError, match="made with --plugin"):
        check([], store="s.db", resume=True)
    assert not (tmp_path / "ran").exists()


def test_a_resume_asks_for_a_plugin_that_was_an_object(serve, tmp_path):
    class Mine:
        def on_request(self, request):
            request.headers["X-Mine"] = "1"

    site = serve({"/": links("/a"), "/a": "a"})
    options = {"store": tmp_path / "s.db", "workers": 1}
    crawl(site.url, plugins=Mine(), max_pages=1, **options).run()
    with pytest.raises(UsageError, match="give --plugin again"):
        crawl(resume=True, **options).run()
    crawl(resume=True, plugins=Mine(), max_pages=None, **options).run()
    assert site.hits("/a")[0].headers["X-Mine"] == "1"


def test_an_installed_plugin_is_used_only_when_it_is_named(signed, tmp_path):
    wheel = tmp_path / "acme_signing-1-py3-none-any.whl"
    about = {
        "METADATA": "Metadata-Version: 2.1\nName: acme-signing\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[sitewalk.plugins]\nacme-signer = acme_signing\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("acme_signing.py", SIGNER)
        for name, content in about.items():
            archive.writestr(f"acme_signing-1.dist-info/{name}", content)
    pip = [sys.executable, "-m", "pip", "install", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "lib", wheel], check=True)
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path / "lib")])}
    flags = (signed("/new"), "-f", "jsonl", "-w", 1)
    for name in ("acme-signer", "acme_signing"):
        assert json.loads(run(*flags, "--plugin", name, env=env).stdout)["title"] == "New"
    assert json.loads(run(*flags, env=env, code=3).stdout)["status"] == 403
    assert "(installed: acme-signer)" in run(*flags, "--plugin", "acme", env=env, code=2).stderr
