"""A wrong password does not pass as a login, however quietly the site takes it."""

import json

import pytest

from sitewalk import check, crawl
from tests.support.sites import Reply, links, redirect

FORM = "<form method=post><input name=user><input type=password name=pass></form>"


class Quiet:
    """Any password gets a new cookie and the home page, with no form and no complaint."""

    def __init__(self, serve, *, private=(), extra=""):
        self.private, self.extra = private, extra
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
        if seen.path not in ("/", "/a"):
            return 404
        return links("/a", title="member" if is_in else "visitor") + (self.extra if is_in else "")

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
    ],
    ids=["link", "form", "button", "private page"],
)
def test_only_the_right_password_passes_and_a_wrong_one_is_sent_once(serve, sign):
    quiet = Quiet(serve, **sign)
    assert "the login seems to have failed" in quiet.crawl("wrong").run().problem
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
    assert "the login seems to have failed" in gap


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


def test_a_cached_page_that_logged_out_turns_down_is_fetched_again(serve, tmp_path):
    site = serve({"/": [links(title="visitor"), links(title="member")]})
    options = {"cache": tmp_path / "cache.db", "in_process": True}
    crawl(site.url, **options).run()
    pages = crawl(site.url, logged_out=lambda ctx: ctx.title == "visitor", **options)
    assert [page.title for page in pages] == ["member"]
