"""Crawls behind a login, on a small site whose sessions the tests end, and on Django's admin."""

import json
import logging
import re
import subprocess
import sys
from itertools import count

import pytest

from sitewalk import UsageError, check, crawl
from tests.support import browsers
from tests.support.browsers import app
from tests.support.commands import run
from tests.support.members import FORM, ITEMS, PASSWORD, WHOLE, Members
from tests.support.sites import Reply, links, redirect, text

chromium = browsers.chromium


@pytest.mark.parametrize(
    ("turned_away", "options"),
    [
        (None, {}),
        (401, {}),
        (FORM.format(token=0, error="") + links(*ITEMS), {}),
        ("<title>Who?</title>", {"logged_out": lambda ctx: ctx.title == "Who?"}),
    ],
    ids=["redirect", "401", "form", "logged_out"],
)
def test_an_ended_session_costs_one_login_and_no_page(serve, turned_away, options):
    members = Members(serve, turned_away, ends_at=(5, 24))
    assert members.titles(**options) == WHOLE
    assert members.logins == 3
    assert not {"/logout", "/bye"} & set(members.site.paths)


def test_a_page_is_repeated_from_the_start_of_its_way_to_the_login(serve):
    members = Members(serve, lambda seen: redirect(f"/gate?from={seen.path}"), ends_at=(6,))
    members.site.pages["/gate"] = redirect("/login")
    assert members.titles() == WHOLE
    assert members.logins == 2


def test_a_wrong_password_stops_the_crawl_at_once_and_says_why(serve):
    members = Members(serve)
    members.password = "another"
    stats = members.crawl().run()
    assert stats.problem == 'the login failed: the site says "No such password: ***!"'
    assert (members.site.paths, stats.pages, stats.queued) == (["/login", "/login"], 0, 1)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (404, "/login answered HTTP 404"),
        ("<div id=app></div>", "has no login form in its HTML"),
        ("<form><input name=user><input type=password name=pass></form>", "not sent by POST"),
        (FORM.replace("name=user", "name=email"), "has no field user; it has email, pass"),
        (FORM.replace("=/login", "=http://other.test/"), "send the password to http://other.test"),
        ([FORM, redirect("http://other.test/", 307)], "send the password on to http://other.test"),
        ([FORM, "<p class=error>Locked</p>"], 'the site says "Locked"'),
        ([FORM, "Nope"], "the site set no cookie"),
        ([FORM, 403], "/login answered HTTP 403"),
        (redirect("/login"), "more than 20 requests"),
    ],
    ids=range(10),
)
def test_a_login_that_cannot_work_names_the_cause(serve, page, words):
    members = Members(serve)
    members.site.pages["/login"] = page
    assert words in members.crawl(resolve={"other.test": "127.0.0.1"}).run().problem
    assert set(members.site.paths) == {"/login"}


def test_a_login_in_two_steps_sends_each_field_where_it_is_asked_for(serve):
    members = Members(serve)
    members.site.pages["/signin"] = [
        "<form method=post enctype=multipart/form-data><input name=mail></form>",
        redirect("/login"),
    ]
    fields = {"mail": "ann@a.test", **members.options["login_field"]}
    assert members.titles(login=members.site("/signin"), login_field=fields) == WHOLE
    first = members.site.hits("/signin")[1].body
    assert b'name="mail"\r\n\r\nann@a.test' in first
    assert b"s3cret" not in first


def test_logins_that_keep_failing_leave_the_rest_for_a_resume_that_logs_in(serve, new_store):
    members, store = Members(serve), new_store()

    def change_password(seen):
        members.password, members.site.pages[seen.path] = "another", members.page
        members.live.clear()
        return members.page(seen)

    members.site.pages["/item/9"] = change_password
    first = members.crawl(store=store)
    done = {page.url: page.title for page in first}
    assert "the login failed 3 times" in first.stats.problem
    assert first.stats.queued
    assert not first.stats.failed
    members.password = PASSWORD
    with pytest.raises(UsageError, match="give --login-field user, --login-field pass again"):
        crawl(store=store, resume=True).run()
    rest = crawl(store=store, resume=True, login_field=members.options["login_field"])
    done |= {page.url: page.title for page in rest}
    assert done == {members.site(path): title for path, title in WHOLE.items()}
    assert (members.logins, rest.stats.problem) == (2, None)


@pytest.mark.parametrize("failures", [6, 8, 9])
def test_a_server_that_restarts_without_its_sessions_is_waited_for_and_logged_in_to(
    serve, failures
):
    members, numbers = Members(serve), count()

    def restarting(seen):
        if 6 <= next(numbers) < 6 + failures:
            members.live.clear()
            return 502
        return members.page(seen)

    members.site.pages["*"] = restarting
    assert members.titles(concurrency=1) == WHOLE
    assert members.logins == 2


def test_a_page_that_is_forbidden_to_the_account_fails_alone(serve):
    members = Members(serve)
    members.pages["/item/3"] = redirect("/login")
    running = members.crawl()
    pages = members.site.by_path(running)
    assert pages.pop("/item/3").error.kind == "login"
    assert all(page.ok for page in pages.values())
    assert (len(pages), members.logins, running.stats.problem) == (20, 3, None)


def test_each_session_logs_in_for_itself_and_so_does_one_that_replaces_another(serve):
    members = Members(serve)
    members.site.pages["/item/4"] = [403, members.page]
    assert members.titles(sessions=3) == WHOLE
    assert members.logins == 4
    assert len({seen.headers["Cookie"] for seen in members.site.hits("/welcome")} - {None}) == 4


def test_a_login_keeps_to_robots_txt_as_a_seed_does(serve):
    members = Members(serve)
    members.site.pages["/robots.txt"] = text("User-agent: *\nDisallow: /login")
    assert members.crawl(robots=True).run().problem == "the login failed: disallowed by robots.txt"
    assert members.site.paths == []
    assert members.titles(max_depth=1) == WHOLE


def test_no_secret_is_stored_or_shown(serve, tmp_path, monkeypatch):
    members, store = Members(serve, ends_at=(5,)), tmp_path / "crawl.db"
    monkeypatch.setenv("SITEWALK_LOGIN_FIELD", f"user=ann\npass={PASSWORD}")
    flags = ("--login", members.site("/login"), "--store", store, "--log-level", "debug")
    done = run(members.site.url, "-l", *flags, "-f", "jsonl")
    kept = b"".join(path.read_bytes() for path in tmp_path.glob("crawl.db*"))
    assert "/item/19" in done.stdout
    assert "2 would log out" in done.stderr
    assert not re.search(b"s3cret|hush", kept + (done.stdout + done.stderr).encode())


def test_a_cached_crawl_holds_no_login_and_is_replayed_without_one(serve, tmp_path):
    members, cache = Members(serve, ends_at=(5,)), tmp_path / "cache.db"
    assert members.titles(cache=cache) == WHOLE
    asked = len(members.site.requests)
    assert members.titles(cache=cache, offline=True) == WHOLE
    assert len(members.site.requests) == asked
    kept = b"".join(path.read_bytes() for path in tmp_path.glob("cache.db*"))
    assert not re.search(b"s3cret|hush", kept)


@pytest.mark.slow
def test_an_app_whose_api_ends_the_session_is_rendered_whole(chromium, serve):
    members = Members(serve, 401)
    script = """
        await fetch('/api/staff');
        show(await (await fetch('/api' + location.pathname)).text());
    """
    members.site.pages |= {"/": app(script), "/api/staff": 401}
    members.pages |= {"/api/": links("/a", title="Home"), "/api/a": links("/", title="A")}
    members.site.pages["/a"] = [lambda _: members.live.clear() or app(script), app(script)]
    assert members.titles(render_js=True, timeout=120) == {"/": "Home", "/a": "A"}
    assert members.logins == 4  # two of them to learn that /api/staff is forbidden


def test_check_looks_behind_the_login_and_does_not_log_out(serve):
    members = Members(serve, ends_at=(8,))
    members.pages |= {
        "/item/7": links("/gone") + "<img src=/a.png>",
        "/a.png": Reply(type="image/png"),
    }
    report = check(members.site.url, **members.options)
    assert [target.url for target in report.broken] == [members.site("/gone")]
    assert {target.reason for target in report.unverified} == {"would log out"}
    assert report.incomplete == []
    assert not {"/logout", "/bye"} & set(members.site.paths)


def test_checking_a_stored_crawl_needs_only_the_logins_fields_again(serve, tmp_path):
    members, store = Members(serve), tmp_path / "crawl.db"
    members.pages |= {"/item/7": "<img src=/a.png>", "/a.png": Reply(type="image/png")}
    crawl(members.site.url, store=store, **members.options).run()
    report = check(store, login_field=members.options["login_field"], workers=1)
    assert (report.broken, report.incomplete) == ([], [])
    assert "/a.png" in members.site.paths


def test_without_a_login_pages_that_lead_to_a_password_field_get_one_warning(serve, caplog):
    members = Members(serve, lambda seen: redirect(f"/login?next={seen.path}"))
    members.site.pages["/"] = links(*ITEMS)
    with caplog.at_level(logging.WARNING):
        crawl(members.site.url, scope="host", workers=1).run()
    assert caplog.text.count(f"try --login {members.site('/login')}") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_storage_state_lends_its_cookies_until_the_session_ends(serve, tmp_path, encoding):
    members, state = Members(serve, "<title>Who?</title>", ends_at=(9,)), tmp_path / "state.json"
    members.live.add("hush")
    cookie = {"name": "sid", "value": "hush", "domain": "127.0.0.1", "path": "/", "expires": -1}
    state.write_text(json.dumps({"cookies": [cookie], "origins": []}), encoding)
    options = {"storage_state": state, "logged_out": lambda ctx: ctx.title == "Who?"}
    running = crawl(members.site.url, scope="host", concurrency=1, **options)
    assert [page.title for page in running] == ["Home", *ITEMS[:7]]
    assert "there is no --login to renew it" in running.stats.problem


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"login": "http://127.0.0.1/login"}, "--login needs a --login-field"),
        ({"login_field": "a=b"}, "--login-field needs --login"),
        ({"login_proof": "Hello"}, "--login-proof needs --login"),
        ({"login": "/login"}, "login takes the URL of a login page"),
        ({"login_field": "hush"}, "login_field takes NAME=VALUE$"),
        ({"storage_state": __file__}, "is not a storage state as Playwright saves it"),
    ],
)
def test_bad_settings_are_refused_before_any_request(serve, options, words):
    site = serve({})
    with pytest.raises(UsageError, match=words):
        crawl(site.url, **options).run()
    assert site.connections == 0


@pytest.mark.slow
def test_djangos_admin_is_crawled_whole_while_its_sessions_are_deleted_twice(
    loopback_only, tmp_path
):
    pytest.importorskip("django")
    from tests.support import django_admin

    command = [sys.executable, django_admin.__file__, tmp_path / "site.db", "25", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            admin = f"http://127.0.0.1:{int(server.stdout.readline())}/admin/"
            fields = {"username": "ann", "password": django_admin.PASSWORD}
            options = {
                "scope": "origin",
                "exclude": ["?", "/history/", r"re:\d/(password|delete)/"],
            }
            running = crawl(admin, login=admin, login_field=fields, **options)
            pages = list(running)
        finally:
            server.kill()
        asked = server.stdout.read().splitlines()
    users = {page.title.split(" | ")[0] for page in pages if page.url.endswith("/change/")}
    assert users == {"ann", *(f"user{n}" for n in range(1, django_admin.USERS))}
    assert not [page.url for page in pages if "/login/" in page.url + (page.redirect_to or "")]
    assert (running.stats.problem, running.stats.failed, running.stats.queued) == (None, 0, 0)
    assert (asked.count("DELETED 1"), asked.count("POST /admin/login/")) == (2, 3)


def test_a_login_form_is_not_saved_in_place_of_a_file(serve, tmp_path):
    members = Members(serve, FORM.format(token=0, error=""))
    members.pages |= {
        "/": links("/a.zip", "/logout"),
        "/a.zip": Reply(b"PK", type="application/zip"),
    }
    members.site.pages["/a.zip"] = [members.turned_away, members.page]
    stats = members.crawl(download=".zip", files=tmp_path / "files").run()
    saved = [path.read_bytes() for path in (tmp_path / "files").rglob("*") if path.is_file()]
    assert (saved, members.logins, stats.problem) == ([b"PK"], 2, None)


@pytest.mark.parametrize("folder", ["/", "/app/"])
def test_a_guess_at_a_sitemap_that_is_turned_away_ends_no_session(serve, folder):
    members = Members(serve)
    members.pages = {folder: links("/item/1"), f"{folder}sitemap.xml": redirect("/login")}
    stats = crawl(members.site(folder), sitemaps=True, **members.options).run()
    assert (members.logins, stats.by_error, stats.problem) == (1, {}, None)


def test_a_link_to_another_address_of_the_login_form_ends_no_session(serve):
    members = Members(serve)
    other = "/index.php/Special:UserLogin"
    members.pages["/"] += f"<a href={other}>Switch user</a>"
    members.pages[other] = FORM.format(token=0, error="")
    stats = members.crawl().run()
    assert (members.logins, members.site.paths.count(other), stats.problem) == (1, 1, None)
