"""What the MCP server refuses, how it ends calls, and its two transports."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest
import requests

from sitewalk import UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.mcp.call import Call, Policy, pinned_proxy
from sitewalk.mcp.folder import Folder
from sitewalk.mcp.worker import TOOLS
from sitewalk.producer.control import Clock
from tests.support.commands import ROOT, is_gone, run, start, wait_until
from tests.support.mcp_client import connected, over_stdio
from tests.support.sites import Reply, links

pytestmark = pytest.mark.xdist_group("mcp_server")

PAGE = {"url": "http://shop.test/", "html": "<title>Nuts</title>"}
TOKEN = "a-token-for-these-tests"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A server as it is by default, spoken to in the older protocol."""
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret.json").write_text('{"meta": {"source": "sitemap"}}')
    (outside / "scratch").mkdir()
    with over_stdio(outside / "scratch", mode="legacy") as ask:
        yield SimpleNamespace(ask=ask, outside=outside, folder=outside / "scratch")


def test_the_older_protocol_gets_the_same_tools_and_results(strict):
    assert strict.ask.client.protocol_version == "2025-11-25"
    assert list(strict.ask.tools()) == list(TOOLS)
    assert strict.ask("batch_extract", pages=[PAGE])[0]["seo"]["title"] == "Nuts"


@pytest.mark.parametrize(
    ("tool", "arguments", "problem"),
    [
        ("crawl", {"url": "x", "max_pages": 1}, "did you mean maxPages?"),
        ("crawl", {"url": "x", "maxPages": 501}, "<= 500 - at `maxPages`"),
        ("crawl", {}, "missing required field `url`"),
        ("crawl", {"url": "file:///notes.txt"}, "only http and https"),
        ("crawl", {"url": "x", "includePattern": "re:("}, "includePattern"),
        ("crawl", {"url": "x", "saveToFile": "run.py"}, "must end in .json"),
        ("fetch_page", {"url": "x", "headers": {"A": "b\r\nC: d"}}, "headers"),
        ("batch_extract", {"pages": [{**PAGE, "htm": ""}]}, "unknown field `htm`"),
        ("crawl_", {}, "did you mean crawl?"),
        ("analyze_meta", {"manifestPath": "none.json"}, "there is no file none.json"),
    ],
)
def test_a_bad_call_is_told_what_is_wrong(strict, serve, tool, arguments, problem):
    if arguments.get("url") == "x":
        arguments = {**arguments, "url": serve().url}
    assert problem in strict.ask.error(tool, **arguments)


@pytest.mark.parametrize(
    "tool",
    [
        "crawl",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("fetch_page", "read_page", "fetch_api", "parse_sitemap", "check_links")
        ),
    ],
)
def test_a_private_seed_is_refused_without_a_connection(strict, serve, tool):
    site = serve({"/": "private"})
    arguments = {
        "crawl": {"url": f"http://localhost:{site.port}/", "respectRobotsTxt": False},
        "fetch_api": {"urlTemplate": site("/?at={offset}")},
        "parse_sitemap": {"url": site.url, "saveToFile": "map.json"},
    }.get(tool, {"url": site.url})
    assert "not a public address" in strict.ask.error(tool, **arguments)
    assert site.connections == 0


@pytest.mark.slow
@pytest.mark.parametrize(("how", "needs"), [("bypassBot", "curl_cffi"), ("renderJs", "playwright")])
def test_no_transport_gets_round_the_guard(strict, serve, loopback_only, how, needs):
    pytest.importorskip(needs)
    site = serve({"/": "private"})
    error = strict.ask.error("crawl", url=site.url, respectRobotsTxt=False, **{how: True})
    assert "not a public address" in error
    assert site.connections == 0


@pytest.mark.parametrize("form", ["http://u:hunter2@127.0.0.1:{}", "socks5h://localhost:{}"])
def test_a_private_proxy_is_refused(strict, serve, form):
    proxy, site = serve(), serve()
    error = strict.ask.error("fetch_page", url=site.url, proxy=form.format(proxy.port))
    assert error.startswith("cannot use the proxy")
    assert "not a public address" in error
    assert "hunter2" not in error
    assert proxy.connections == site.connections == 0


def test_a_proxy_is_tied_to_the_address_that_was_checked():
    def pinned(url):
        guard = Guard(lookup=lambda _: ["127.0.0.1", "127.0.0.2"], public="127.0.0.2".__eq__)
        return pinned_proxy(url, guard, allow_private=False)

    assert pinned("u:p@proxy.test:3128")["proxy"] == "http://u:p@127.0.0.2:3128"
    assert pinned("http://a\\b@proxy.test")["proxy"] == "http://a%5Cb@127.0.0.2"
    secure = {"proxy": "https://proxy.test", "resolve": {"proxy.test": "127.0.0.2"}}
    assert pinned("https://PROXY.test") == secure
    with pytest.raises(UsageError, match="proxy"):
        pinned("http://127.0.0.1:80#@proxy.test")


def test_no_path_leads_out_of_the_folder(strict):
    secret = strict.outside / "secret.json"
    before = secret.read_text()
    (strict.folder / "link.json").symlink_to(secret)
    (strict.folder / "up").symlink_to(strict.outside)
    for name in (
        *(str(secret), "../secret.json", "a/../../secret.json", "..\\secret.json"),
        *("link.json", "up/secret.json", "up/new.json", "", ".", ".hidden.json", "a\0.json"),
        *("C:x.json", "nul.json", ":memory:", "postgresql:///crawls"),
    ):
        assert "server's folder" in strict.ask.error("summarize_manifest", manifestPath=name)
        assert "server's folder" in strict.ask.error("batch_extract", pages=[PAGE], saveToFile=name)
        assert "server's folder" in strict.ask.error(
            "fetch_page", url=PAGE["url"], preloadedHtmlFile=name
        )
    assert secret.read_text() == before
    assert sorted(os.listdir(strict.outside)) == ["scratch", "secret.json"]


def test_no_hidden_file_is_named_to_a_caller(tmp_path):
    (tmp_path / "a").mkdir()
    for name in (".top", "a/.inner", "a/site.json"):
        (tmp_path / name).touch()
    with pytest.raises(UsageError, match=r"there is a/site\.json$"):
        Folder(tmp_path).existing("none.json")


def test_a_huge_file_is_not_read_and_a_full_folder_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("sitewalk.mcp.folder.MAX_FOLDER", 1024**2)
    (tmp_path / "big.json").write_bytes(bytes(1024**2 + 1))
    with pytest.raises(UsageError, match="larger than 1 MiB"):
        Folder(tmp_path).read("big.json", 1024**2)
    with pytest.raises(UsageError, match="ask the user to clear it"):
        Folder(tmp_path).check_target("more.json", [".json"])


def test_a_draft_that_a_killed_worker_left_is_removed_once_it_is_old(tmp_path):
    for name in (".draft-old", ".draft-new"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / ".draft-old", (0, 0))
    Folder(tmp_path).write("a.json", b"{}")
    assert sorted(os.listdir(tmp_path)) == [".draft-new", "a.json"]


def called(folder, arguments, report=lambda *figures: None, **options):
    """`crawl` as a worker runs it, but in this process."""
    call = Call(
        Policy(str(folder), options={"allow_private": True, **options}), report, threading.Event()
    )
    return TOOLS["crawl"].parse(arguments).run(call)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wanted", "hosts"), [(False, ["shop.test"]), (True, ["blog.shop.test", "shop.test"])]
)
def test_subdomains_are_crawled_only_on_request(tmp_path, serve, wanted, hosts):
    site, names = serve(), ("shop.test", "blog.shop.test", "other.test")
    urls = [f"http://{name}:{site.port}/" for name in names]
    site.pages["/"] = links(*urls)
    arguments = {"url": urls[0], "crawlSubdomains": wanted}
    result = called(tmp_path, arguments, resolve=dict.fromkeys(names, "127.0.0.1"))
    assert sorted(seen.headers["Host"].partition(":")[0] for seen in site.hits("/")) == hosts
    assert len(result["pages"]) == len(hosts)


@pytest.mark.slow
def test_a_crawl_whose_time_is_up_returns_what_it_has(tmp_path, serve, monkeypatch):
    skipped = SimpleNamespace(seconds=0)
    monkeypatch.setattr(Clock, "now", lambda _: time.monotonic() + skipped.seconds)

    def five_minutes_pass(*figures):
        skipped.seconds = 300

    site = serve({"/": links("/slow"), "/slow": Reply(delay=600)})
    result = called(tmp_path, {"url": site.url, "timeLimitSeconds": 300}, five_minutes_pass)
    assert (result["summary"]["stoppedReason"], result["summary"]["pagesLeft"]) == ("time_limit", 1)
    assert [page["url"] for page in result["pages"]] == [site.url]


@pytest.fixture(params=["auto", "legacy"])
def noisy(request, tmp_path_factory):
    """A server whose processes write to their stdout at each connection, and leave a mark."""
    folder = tmp_path_factory.mktemp("noisy")
    (folder / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def noisy(event, args):\n"
        "    if event == 'socket.connect' or event == 'sqlite3.connect':\n"
        f"        os.write(1, b'noise'); open({str(folder)!r} + '/' + event, 'w').close()\n"
        "sys.addaudithook(noisy)\n"
    )
    with over_stdio(folder, "--allow-private", mode=request.param, PYTHONPATH=str(folder)) as ask:
        yield SimpleNamespace(ask=ask, folder=folder)


@pytest.mark.slow
def test_a_crawl_reports_progress_past_stray_prints_and_keeps_its_pages_if_cancelled(noisy, serve):
    site = serve({"/": links("/slow"), "/slow": Reply(delay=200)})
    reports, saved = [], noisy.folder / "part.json"

    async def progressed(*figures):
        reports.append(figures)

    arguments = {"url": site.url, "timeLimitSeconds": 300, "saveToFile": saved.name}
    call = noisy.ask.begin("crawl", arguments, progress_callback=progressed)
    wait_until(lambda: reports and site.hits("/slow"))
    call.cancel()
    wait_until(saved.exists)
    assert noisy.ask("summarize_manifest", manifestPath=saved.name)["totalPages"] == 1
    assert reports == [(1, 50, "1 URL done, 1 queued")]
    assert json.loads(saved.read_bytes())["meta"]["stoppedReason"] == "interrupted"
    assert len(list(noisy.folder.glob("*.connect"))) == 2


@pytest.mark.slow
def test_ctrl_c_ends_a_stdio_server_and_its_crawl_is_still_saved(tmp_path, serve):
    site = serve({"/": links("/slow"), "/slow": Reply(delay=200)})
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "crawl", "arguments": {"url": site.url, "saveToFile": "part.json"}}
    with start("mcp", "--dir", tmp_path, "--allow-private", stdin=subprocess.PIPE) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "sitewalk"
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params=call)
        wait_until(lambda: site.hits("/slow"))
        children = psutil.Process(server.pid).children(recursive=True)
        os.killpg(server.pid, signal.SIGINT)
        assert server.wait(90) == 130
        wait_until(lambda: all(map(is_gone, children)))
        assert "Traceback" not in server.stderr.read()
    assert json.loads((tmp_path / "part.json").read_bytes())["pages"][0]["url"] == site.url


def in_process(folder, **options):
    """The server runs in this process, so that its limits can be lowered. Its workers do not."""
    from sitewalk.mcp.server import make_server

    return connected(make_server(Policy(str(folder), options=options)))


def workers():
    children = (child for child in psutil.Process().children() if not is_gone(child))
    return [child for child in children if "sitewalk.mcp.worker" in " ".join(child.cmdline())]


@pytest.mark.slow
def test_a_runaway_pattern_is_killed_and_the_server_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(TOOLS["search_manifest"], "seconds", lambda self: 2)
    with in_process(tmp_path) as ask:
        page = {**PAGE, "url": f"http://shop.test/{'a' * 60}!"}
        ask("batch_extract", pages=[page], saveToFile="m.json")
        (worker,) = workers()
        error = ask.error("search_manifest", manifestPath="m.json", urlPattern="(a+)+$")
        assert "give a simpler pattern" in error
        assert is_gone(worker)
        assert ask("extract_seo", **PAGE)["title"] == "Nuts"
    assert not workers()


@pytest.mark.slow
def test_calls_past_the_bound_wait_and_then_are_refused(tmp_path, serve, monkeypatch):
    monkeypatch.setattr("sitewalk.mcp.server.MAX_RUNNING", 1)
    monkeypatch.setattr("sitewalk.mcp.server.MAX_WAITING", 1)
    release = threading.Event()
    site = serve({"/": lambda seen: release.wait(90) and "<p>Done"})
    with in_process(tmp_path, allow_private=True) as ask:
        first = ask.begin("crawl", {"url": site.url, "timeLimitSeconds": 300})
        wait_until(lambda: site.hits("/"))
        others = [ask.begin("extract_seo", PAGE) for _ in range(2)]
        (refused,) = wait_until(lambda: [call for call in others if call.done()])
        assert "busy" in refused.result().content[0].text
        assert len(workers()) == 1
        release.set()
        others.remove(refused)
        assert ask.value(others[0].result())["title"] == "Nuts"
        assert ask.value(first.result())["summary"]["pagesCaptured"] == 1


@pytest.mark.slow
def test_a_killed_worker_fails_only_its_own_call(tmp_path, serve):
    site = serve({"/": Reply(delay=200)})
    with in_process(tmp_path, allow_private=True) as ask:
        call = ask.begin("crawl", {"url": site.url})
        wait_until(lambda: site.hits("/"))
        (worker,) = workers()
        consumers = worker.children()
        worker.kill()
        assert "died: try again" in call.result().content[0].text
        assert ask("extract_seo", **PAGE)["title"] == "Nuts"
    wait_until(lambda: all(map(is_gone, consumers)))


@contextmanager
def over_http(folder, *flags):
    with start("mcp", "--dir", folder, "--port", 0, *flags) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/mcp\S*", server.stderr.readline())[0]
            children = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.terminate()
        assert "Traceback" not in server.communicate(timeout=90)[1]
    wait_until(lambda: all(map(is_gone, children)))


@pytest.mark.slow
def test_http_serves_both_protocols_and_no_foreign_page(tmp_path, serve):
    site = serve({"/": f"<p>{'語' * 100_000}"})
    with over_http(tmp_path, "--allow-private") as url:
        assert requests.post(url.partition("?token=")[0], json={}).status_code == 401
        for mode, version in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
            with connected(url, mode) as ask:
                assert ask.client.protocol_version == version
                ask("crawl", url=site.url, saveToFile=f"{mode}.db")
                page = ask("read_page", url=site.url, manifestPath=f"{mode}.db", maxChars=100_000)
                assert page["content"] == "語" * 100_000
                large = PAGE["html"] + " " * 5_000_000
                assert ask("extract_seo", url=site.url, html=large)["title"] == "Nuts"
        assert requests.post(url, json={}, headers={"Origin": "http://o.test"}).status_code == 403


@pytest.mark.slow
def test_with_no_token_http_refuses_a_foreign_name(tmp_path):
    with over_http(tmp_path, "--no-token") as url:
        assert requests.post(url, json={}).status_code == 400  # let in, and not understood
        assert requests.post(url, json={}, headers={"Host": "other.test"}).status_code == 421


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """An offline server behind a token."""
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    folder = tmp_path_factory.mktemp("locked")
    (folder / "token").write_text(TOKEN + "\r\n", "utf-8-sig")
    flags = "--offline", "--allow-private", "--token-file", folder / "token"
    with over_http(folder / "scratch", *flags) as url:
        client = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=90)
        with connected(streamable_http_client(url, http_client=client)) as ask:
            yield SimpleNamespace(ask=ask, url=url)


@pytest.mark.slow
def test_with_a_token_http_answers_only_those_who_hold_it(locked):
    for header in (None, "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}é"):
        reply = requests.post(locked.url, json={}, headers={"Authorization": header})
        assert reply.status_code == 401
    assert requests.get(locked.url.replace("/mcp", "/health")).json() == {"status": "ok"}
    assert locked.ask("extract_seo", **PAGE)["title"] == "Nuts"


@pytest.mark.slow
def test_offline_serves_nothing_that_makes_a_request(locked, serve):
    site, ask = serve(), locked.ask
    withheld = {"crawl", "scrape", "fetch_page", "fetch_api", "parse_sitemap"}
    assert set(TOOLS) - set(ask.tools()) == withheld
    assert "unknown tool" in ask.error("crawl", url=site.url)
    for tool in ("read_page", "check_links"):
        assert "makes no requests" in ask.error(tool, url=site.url)
    assert site.connections == 0


@pytest.mark.parametrize(
    ("host", "token", "problem"),
    [
        ("0.0.0.0", None, "--no-token is only for loopback"),
        ("shop.test", TOKEN, "takes an IP address"),
        ("127.0.0.1", None, "cannot listen on port"),
    ],
)
def test_http_does_not_start_unsafely_or_on_a_port_in_use(serve, tmp_path, host, token, problem):
    from sitewalk.mcp.http import serve_http
    from sitewalk.mcp.server import make_server

    with pytest.raises(UsageError, match=problem):
        serve_http(make_server(Policy(str(tmp_path))), host, serve().port, token, print)


def test_http_flags_need_a_port():
    assert "need --port" in run("mcp", "--host", "127.0.0.1", code=2).stderr


def test_the_manual_names_every_tool_with_its_arguments():
    manual = (ROOT / "docs" / "mcp.md").read_text("utf-8")
    for name, tool in TOOLS.items():
        (row,) = re.findall(rf"^- \*\*`{name}`\*\*.*(?:\n  .+)*", manual, re.M)
        assert [each for each in tool.arguments() if f"`{each}" not in row] == [], name
