"""A wrong password does not pass as a login, however quietly the site takes it."""

import json
from functools import partial
from unittest.mock import Mock

import pytest

from sitewalk import FetchResponse, check, crawl
from tests.support.fake_clock import FakeWeb
from tests.support.sites import Reply, links, redirect

FORM = "<form method=post><input name=user><input type=password name=pass></form>"
HIDDEN_LOGOUT = "<button hidden>Log out</button>"
MANY = [f"/{n}" for n in range(12)]


class Quiet:
    """Any password gets a new cookie and the home page, with no form and no complaint."""

    def __init__(self, serve, *, private=(), extra="", public="", paths=("/a",)):
        """Members see `extra` on each page, and visitors `public`."""
        self.private, self.extra, self.public, self.paths = private, extra, public, paths
        self.site = serve({"/login": self.login, "*": self.page})

    def options(self, password, **more):
        fields = {"user": "ann", "pass": password}
        return {"login": self.site("/login"), "login_field": fields, "workers": 1, **more}

    def crawl(self, password, **more):
        return crawl(self.site.url, scope="host", **self.options(password, **more))

    def login(self, seen):
        if seen.method == "GET":
            return FORM
        return redirect("/", Set_Cookie="sid=" + ("in" if b"=right" in seen.body else "out"))

    def page(self, seen):
        is_in = "sid=in" in (seen.headers["Cookie"] or "")
        if seen.path in self.private and not is_in:
            return redirect("/login")
        if seen.path not in ("/", *self.paths):
            return 404
        return links(*self.paths, title="member" if is_in else "visitor") + (
            self.extra if is_in else self.public
        )

    @property
    def passwords_sent(self):
        return sum(seen.method == "POST" for seen in self.site.requests)


@pytest.mark.parametrize(
    "sign",
    [
        {"extra": "<a href=/bye>Sign out</a>"},
        {"extra": "<form method=post action=/logout/><button>Wyloguj</button></form>"},
        {"extra": "<button>Log out</button>"},
        {"private": ["/a"]},
        {"public": "<a href=/login?next=/>Members</a>"},
        {"extra": HIDDEN_LOGOUT, "public": HIDDEN_LOGOUT, "private": ["/a"]},
    ],
    ids=["link", "form", "button", "private page", "no login link", "logout shown to all"],
)
def test_only_the_right_password_passes_and_a_wrong_one_is_sent_once(serve, sign):
    quiet = Quiet(serve, **sign)
    how_sure = "seems to" if "private" in sign else "may"
    assert f"the login {how_sure} have failed" in quiet.crawl("wrong").run().problem
    assert quiet.passwords_sent == 1
    running = quiet.crawl("right")
    assert [page.title for page in running] == ["member", "member"]
    assert running.stats.problem is None


def test_a_refusal_in_json_stops_at_the_first_page_that_is_turned_away(serve):
    quiet = Quiet(serve, private=["/"])
    refusal = Reply('{"ok": false}', type="application/json", headers={"Set-Cookie": "sid=out"})
    quiet.site.pages["/login"] = [FORM, refusal]
    stats = quiet.crawl("wrong").run()
    assert stats.problem == f"the login seems to have failed: {quiet.site('/')} still asks for one"
    assert (stats.pages, stats.queued, quiet.passwords_sent) == (0, 1, 1)


def test_a_site_with_no_sign_of_a_login_is_judged_by_logged_out(serve):
    quiet, rule = Quiet(serve), {"logged_out": lambda ctx: ctx.title == "visitor"}
    assert "still asks for one" in quiet.crawl("wrong", **rule).run().problem
    assert quiet.crawl("right", **rule).run().problem is None


def test_check_does_not_pass_on_what_a_visitor_sees(serve):
    quiet = Quiet(serve, extra="<button>Log out</button>")
    assert check(quiet.site.url, **quiet.options("right")).incomplete == []
    (gap,) = check(quiet.site.url, **quiet.options("wrong")).incomplete
    assert "the login may have failed" in gap


@pytest.mark.parametrize("sign", [{"extra": "<button>Log out</button>"}, {"private": ["/a"]}])
def test_the_cache_takes_pages_only_once_the_login_is_known_to_have_worked(serve, tmp_path, sign):
    quiet, cache = Quiet(serve, **sign), tmp_path / "cache.db"
    quiet.crawl("wrong", cache=cache).run()
    for offline in (False, True):
        pages = quiet.crawl("right", cache=cache, offline=offline)
        assert [page.title for page in pages] == ["member", "member"]


def test_an_expired_storage_state_is_a_problem_and_spoils_no_cache(serve, tmp_path):
    quiet, state = Quiet(serve, private=["/"]), tmp_path / "state.json"
    for value in ("out", "in"):
        cookie = {"name": "sid", "value": value, "domain": "127.0.0.1", "path": "/", "expires": -1}
        state.write_text(json.dumps({"cookies": [cookie], "origins": []}))
        options = {"storage_state": state, "cache": tmp_path / "cache.db", "in_process": True}
        running = crawl(quiet.site.url, scope="host", **options)
        titles = [page.title for page in running]
        assert ("--storage-state has expired" in (running.stats.problem or "")) == (value == "out")
    assert titles == ["member", "member"]


def test_a_members_page_for_changing_the_password_is_no_expired_state(serve, tmp_path):
    state, cookie = tmp_path / "state.json", {"name": "sid", "value": "1", "domain": "127.0.0.1"}
    state.write_text(json.dumps({"cookies": [cookie]}))
    site = serve({"/auth/settings": "<form><input type=password></form><a href=/x>Log out</a>"})
    assert crawl(site("/auth/settings"), storage_state=state, in_process=True).run().problem is None


@pytest.mark.parametrize(
    ("rest", "has_expired"),
    [("", True), ("<button>Log out</button>", False), ("news " * 300, False)],
)
def test_a_seed_that_is_only_a_login_form_means_an_expired_state(
    serve, tmp_path, rest, has_expired
):
    state, cookie = tmp_path / "state.json", {"name": "sid", "value": "1", "domain": "127.0.0.1"}
    state.write_text(json.dumps({"cookies": [cookie]}))
    site = serve({"/": f"<form><input type=password></form>{rest}"})
    stats = crawl(site.url, storage_state=state, in_process=True).run()
    assert ("--storage-state has expired" in (stats.problem or "")) == has_expired


def test_a_cached_page_that_logged_out_turns_down_is_fetched_again(serve, tmp_path):
    site = serve({"/": [links(title="visitor"), links(title="member")]})
    options = {"cache": tmp_path / "cache.db", "in_process": True}
    crawl(site.url, **options).run()
    pages = crawl(site.url, logged_out=lambda ctx: ctx.title == "visitor", **options)
    assert [page.title for page in pages] == ["member"]


class Clocked(Quiet):
    """The same site on a fake clock, with its pages asked for in order."""

    def __init__(self, store, **site):
        super().__init__(lambda pages: None, paths=MANY, **site)
        self.store, self.web = store, FakeWeb(self.answer)
        submit = self.web.submit

        def one_by_one(jobs, now):
            for self.job in jobs:
                submit([self.job], now)

        self.web.submit = one_by_one

    def answer(self, asked):
        job = self.job
        body, cookie = job.extras and job.extras.body, job.headers.get("Cookie")
        seen = Mock(method=job.method, path=asked.path, body=body, headers={"Cookie": cookie})
        reply = (self.login if asked.path == "/login" else self.page)(seen)
        return FetchResponse(reply.status, reply.headers) if isinstance(reply, Reply) else reply

    def run(self, password, max_pages="none", **more):
        login = {"login": "http://a.test/login", "login_field": {"user": "ann", "pass": password}}
        options = {"store": self.store, "resume": True, "concurrency": 1, "max_pages": max_pages}
        return self.web.crawl("http://a.test/", **login | options | more)


@pytest.fixture
def clocked(tmp_path):
    return partial(Clocked, tmp_path / "crawl.db")


def test_a_resume_tries_its_login_on_the_page_that_proved_the_last_one(clocked, caplog):
    quiet = clocked(private=["/1"])
    assert quiet.run("right", max_pages=5).problem is None
    wrong = quiet.run("wrong")
    assert wrong.problem == "the login seems to have failed: http://a.test/1 still asks for one"
    assert wrong.pages == 5
    for _ in range(2):
        stats = quiet.run("right")
        assert (stats.pages, stats.problem) == (13, None)
    assert "afresh" not in caplog.text


def test_a_resume_does_not_make_good_a_crawl_that_ended_with_no_sign(clocked):
    quiet = clocked(public="<a href=/login>Members</a>")
    assert "give --login-proof TEXT" in quiet.run("wrong").problem
    for password in ("wrong", "right"):
        assert "an earlier run read the pages" in quiet.run(password).problem


def test_a_resume_that_finds_the_first_sign_warns_of_the_pages_before_it(clocked, caplog):
    quiet = clocked(private=["/9"])
    assert "the login may have failed" in quiet.run("right", max_pages=3).problem
    assert quiet.run("right").problem is None
    assert "3 pages came before any sign" in caplog.text


@pytest.mark.parametrize("stops_at", ["none", 4])
def test_a_cached_page_may_be_the_only_one_with_a_sign(clocked, tmp_path, stops_at):
    quiet, cache = clocked(private=["/1"]), tmp_path / "cache.db"
    quiet.run("right", max_pages=6, cache=cache, store=":memory:", resume=False)
    if stops_at != "none":
        assert quiet.run("right", max_pages=stops_at, cache=cache).problem is None
    stats = quiet.run("right", cache=cache)
    assert (stats.pages, stats.cached, stats.problem) == (13, 6, None)


def test_a_wrong_password_gets_nothing_that_the_right_one_cached(clocked, tmp_path):
    quiet, cache = clocked(private=["/1"]), tmp_path / "cache.db"
    quiet.run("right", max_pages=6, cache=cache, store=":memory:", resume=False)
    stats = quiet.run("wrong", cache=cache)
    assert stats.cached == 0
    assert stats.problem.startswith("the login seems to have failed")


def test_no_cached_page_is_compared_when_none_was_fetched(clocked, tmp_path):
    quiet, options = clocked(private=["/1"]), {"cache": tmp_path / "cache.db", "store": ":memory:"}
    quiet.run("right", **options)
    quiet.web.log.clear()
    assert quiet.run("right", **options).problem is None
    assert {asked.path for asked, _ in quiet.web.log} == {"/login", "/"}


def test_a_forbidden_page_waits_for_the_comparison_that_is_under_way(clocked):
    quiet = clocked(private=["/2"])
    page = quiet.page
    quiet.page = lambda seen: redirect("/login") if seen.path == "/3" else page(seen)
    stats = quiet.run("right", concurrency=8)
    assert (stats.problem, stats.by_error) == (None, {"login": 1})


@pytest.mark.parametrize(
    ("password", "proof", "passes"),
    [("right", "Hi, Ann & co", True), ("wrong", "Hi, Ann & co", False), ("right", "Hi,", False)],
)
def test_login_proof_is_text_that_a_visitor_does_not_see(clocked, password, proof, passes):
    quiet = clocked(extra="Hi,\n<b>Ann</b> &amp; co" + HIDDEN_LOGOUT, public="Hi, stranger")
    problem = quiet.run(password, login_proof=proof).problem
    assert problem is None if passes else f'no page shows "{proof}" to the session' in problem


@pytest.mark.parametrize(
    ("notices", "options"),
    [(["No such user: ann"], {"login_proof": "ann"}), (["Try again in an hour"] * 99, {})],
    ids=["the name is repeated once", "a notice has no login link"],
)
def test_what_only_a_failed_login_is_shown_is_no_sign(clocked, notices, options):
    quiet, left = clocked(public="<a href=/login>Members</a>"), list(notices)
    page = quiet.page
    quiet.page = lambda seen: left.pop() if left and seen.headers["Cookie"] else page(seen)
    assert "have failed" in quiet.run("wrong", **options).problem
