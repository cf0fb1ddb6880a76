"""Headers, passwords, cookies, proxies, sessions and the address guard, in whole crawls."""

from base64 import b64encode

import pytest

from sitewalk import Request, UsageError, crawl
from sitewalk.frontier.scope import Sites
from sitewalk.safetext import redact
from sitewalk.sessions.cookies import Cookies
from tests.support.commands import run
from tests.support.sites import Reply, links, redirect

SECRET = "hunter2-secret"


def everything_under(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_header_goes_only_to_the_seeds_origins_and_into_no_file_or_log(serve, tmp_path):
    other = serve({"*": ""})
    site = serve(
        {"/": links("/out", other("/linked"), "/a", "/b"), "/out": redirect(other("/moved"))}
    )
    args = ["--store", tmp_path / "s.db", "-o", tmp_path / "out.jsonl", "-v", "--bodies", "html"]
    header = ["-H", f"Authorization: Bearer {SECRET}"]
    first = run(site.url, *args, *header, "--max-pages", 2)
    assert "--header 'Authorization: …'" in first.stderr
    refusal = run("--resume", *args, code=2)
    assert "--header Authorization" in refusal.stderr
    second = run("--resume", *args, *header, "--max-pages", "none")
    assert {seen.headers["Authorization"] for seen in site.requests} == {f"Bearer {SECRET}"}
    assert sorted(other.paths) == ["/linked", "/moved"]
    assert {seen.headers["Authorization"] for seen in other.requests} == {None}
    assert SECRET not in first.stderr + second.stderr
    assert SECRET.encode() not in everything_under(tmp_path)


@pytest.mark.parametrize("in_url", [True, False])
def test_basic_auth_is_sent_and_never_kept(serve, tmp_path, in_url):
    expected = "Basic " + b64encode(f"me:{SECRET}".encode()).decode()
    site = serve(
        {"*": lambda seen: links("/a", "/b") if seen.headers["Authorization"] == expected else 401}
    )
    args = (
        [site.url.replace("//", f"//me:{SECRET}@")]
        if in_url
        else [site.url, "--auth", f"me:{SECRET}"]
    )
    done = run(*args, "-v", "-f", "jsonl", "--max-pages", 2)
    assert done.stdout.count('"status":200') == 2
    assert SECRET not in done.stdout + done.stderr
    assert not any(text.encode() in everything_under(tmp_path) for text in (SECRET, expected[6:]))
    assert "again to resume" in run(site.url, "--resume", code=2).stderr


def test_a_requests_secrets_are_sent_but_not_stored(serve, tmp_path):
    other = serve({"*": ""})
    site = serve({"/login": redirect(other.url, 303)})
    seed = Request.form(site("/login"), {"password": SECRET}, headers={"X-Api-Key": SECRET})
    crawl(seed, store=tmp_path / "s.db", scope="host").run()
    (login,) = site.hits("/login")
    assert (login.body, login.headers["X-Api-Key"]) == (f"password={SECRET}".encode(), SECRET)
    assert other.hits("/")[0].headers["X-Api-Key"] is None
    assert SECRET.encode() not in everything_under(tmp_path)


def test_a_resumed_request_gets_its_secret_from_the_seeds_or_fails_by_name(serve, tmp_path):
    site = serve({"*": ""})

    def handler(ctx):
        ctx.enqueue(Request("/keyed", headers={"X-Api-Key": SECRET}))
        ctx.enqueue(Request.form("/login", {"password": SECRET}))

    seed = Request(site.url, headers={"X-Api-Key": SECRET})
    crawl(seed, handler=handler, max_pages=1).run()
    pages = site.by_path(crawl(seed, handler=handler, resume=True, max_pages=None))
    assert site.hits("/keyed")[0].headers["X-Api-Key"] == SECRET
    assert (pages["/login"].error.kind, site.hits("/login")) == ("credentials", [])


def test_cookies_are_shared_by_all_consumers_and_survive_a_resume(serve):
    home = Reply(
        links(*(f"/{n}" for n in range(12))), headers=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]
    )
    site = serve({"/": home, "*": Reply(delay=0.1)})
    crawl(site.url, workers=2, concurrency=2, max_pages=9).run()
    crawl(site.url, resume=True, max_pages=None).run()
    assert len(site.paths) == 13
    assert {seen.headers["Cookie"] for seen in site.requests[2:]} == {"a=1; b=2"}


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"])
def test_a_cookie_file_is_sent(serve, tmp_path, name):
    site = serve({"/": ""})
    lines = [f"#HttpOnly_{name}\tFALSE\t/\tFALSE\t0\tid\t7", f"{name}\tFALSE\t/\tFALSE\t5\told\t1"]
    (tmp_path / "cookies.txt").write_text("\n".join(lines))
    crawl(f"{name}:{site.port}", cookies=tmp_path / "cookies.txt").run()
    assert site.hits("/")[0].headers["Cookie"] == "id=7"


@pytest.mark.parametrize("restored", [False, True])
def test_a_cookie_goes_only_where_it_belongs(restored):
    cookies = Cookies()
    lines = [
        "host=1",
        "wide=1; Domain=a.co.uk",
        "safe=1; Secure",
        "deep=1; Path=/x",
        "evil=1; Domain=co.uk",
    ]
    cookies.receive("https://a.co.uk/", [*lines, "gone=1", "huge=" + "x" * 5000])
    cookies.receive("https://a.co.uk/", ["gone=; Max-Age=0"])
    if restored:
        saved, cookies = cookies.saved("a.co.uk"), Cookies()
        cookies.add(saved)

    def sent(url):
        return {pair.partition("=")[0] for pair in (cookies.header(url) or "").split("; ")} - {
            "evil"
        }

    assert sent("https://a.co.uk/x/y") == {"host", "wide", "safe", "deep"}
    assert sent("http://a.co.uk/") == {"host", "wide"}
    assert sent("https://www.a.co.uk/") == {"wide"}
    assert cookies.header("https://b.co.uk/") is None


def test_the_guard_refuses_a_private_host_by_link_redirect_or_name(serve):
    denied = serve({"*": ""}, host="127.0.0.2")
    by_name = f"http://inside.test:{denied.port}/"
    site = serve({"/": links(denied("/link"), "/hop", by_name), "/hop": redirect(denied("/hop"))})
    options = {"scope": "all", "resolve": {"inside.test": "127.0.0.2"}}
    for robots in (False, True):
        assert crawl(site.url, ignore_robots=robots, **options).run().by_error == {
            "private_address": 3
        }
    assert denied.connections == 0
    assert crawl(site.url, allow_private=True, **options).run().failed == 0
    assert len(denied.paths) == 3


def test_an_untrusted_seed_may_not_be_private(serve):
    site = serve({"/": ""})
    assert "not a public address" in crawl(site.url, untrusted_seeds=True).run().problem
    assert site.connections == 0


def test_only_a_private_seed_opens_its_domain_and_the_first_answer_stands():
    sites = Sites()
    sites.add("http://www.public.test/")
    sites.add("http://www.office.test/")
    assert not sites.may_be_private("wiki.office.test")
    for hostname, private in (
        ("www.public.test", False),
        ("www.public.test", True),
        ("www.office.test", True),
    ):
        sites.resolved(hostname, private)
    assert sites.may_be_private("wiki.office.test")
    assert not sites.may_be_private("www.public.test")
    assert not sites.may_be_private("admin.public.test")


def as_proxy(answer):
    """A forward proxy is a server whose paths are whole URLs."""
    return {"*": lambda seen: 404 if seen.path.endswith("/robots.txt") else answer(seen)}


def test_the_proxy_variables_are_obeyed(serve, monkeypatch):
    proxy, direct = serve(as_proxy(lambda _: "")), serve({"/": ""}, host="127.0.0.2")
    target = serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.origin)
    monkeypatch.setenv("no_proxy", "127.0.0.2")
    assert crawl([target.url, direct.url]).run().by_status == {200: 2}
    assert (proxy.paths, target.requests, direct.paths) == (
        [target("/robots.txt"), target.url],
        [],
        ["/"],
    )


def test_a_proxys_password_is_sent_to_it_and_never_kept(serve, tmp_path):
    proxy, target = serve(as_proxy(lambda _: links("/a"))), serve()
    url = proxy.origin.replace("//", f"//me:{SECRET}@")
    done = run(target.url, "--proxy", url, "-v", "--max-pages", 1)
    assert proxy.requests[0].headers["Proxy-Authorization"].startswith("Basic ")
    assert SECRET not in done.stderr
    assert SECRET.encode() not in everything_under(tmp_path)
    with pytest.raises(UsageError, match="--proxy"):
        crawl(target.url, resume=True).run()


def test_a_blocked_session_is_retired_and_the_page_retried_on_another(serve):
    target, pages = serve(), links(*(f"/{n}" for n in range(6)))
    good, blocked = serve(as_proxy(lambda _: pages)), serve(as_proxy(lambda _: 403))
    stats = crawl(target.url, proxy=[blocked.origin, good.origin], max_retries=0).run()
    assert (stats.by_status, stats.failed) == ({200: 7}, 0)
    assert any("robots" not in path for path in blocked.paths)


def test_each_session_keeps_its_own_cookies_and_proxy_across_a_resume(serve):
    def answer(name):
        page = links(*(f"/{n}" for n in range(8)))
        return as_proxy(lambda _: Reply(page, headers={"Set-Cookie": f"via={name}"}))

    proxies, target = {name: serve(answer(name)) for name in "ab"}, serve()
    crawl(
        target.url, proxy=[proxy.origin for proxy in proxies.values()], max_pages=4, per_host=1
    ).run()
    for proxy in proxies.values():
        proxy.requests.clear()
    crawl(target.url, resume=True, max_pages=None).run()
    for name, proxy in proxies.items():
        assert {seen.headers["Cookie"] for seen in proxy.requests} == {f"via={name}"}


def test_a_page_that_blocks_every_session_fails(serve):
    site = serve({"/": links("/no"), "/no": 403})
    assert crawl(site.url, sessions=2).run().by_error == {"blocked": 1}
    assert len(site.hits("/no")) == 11


@pytest.mark.parametrize("odd", ["Max-Age=" + "9" * 400, "Expires=Fri, 01 Jxx 2040 00:00:00 GMT"])
def test_an_unreadable_expiry_costs_no_cookie_and_prints_nothing(odd, recwarn):
    cookies = Cookies()
    cookies.receive("http://a.test/", ["a=1", f"odd=1; {odd}", "b=2"])
    assert cookies.header("http://a.test/") == "a=1; odd=1; b=2"
    assert not recwarn


def test_the_place_of_a_password_in_a_resume_command_keeps_its_quotes():
    assert (
        redact("--login-field 'password=…' ?password=x")
        == "--login-field 'password=…' ?password=***"
    )
