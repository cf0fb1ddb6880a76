"""Outages, logins, the cache, limits and traps at once: seeded crawls on a fake clock."""

from collections import Counter
from random import Random

import pytest

from sitewalk import CrawlError, FetchError, FetchResponse, open_store
from sitewalk.standards.urls import host_of
from tests.support.fake_clock import FakeWeb, tree
from tests.support.sites import links

HOSTS = ("a.test", "www.a.test", "b.test")
SIZE = 25
FORM = '<form method="post"><input name="user"><input type="password" name="word"></form>'


class Sites(FakeWeb):
    """Three hosts with redirects, broken pages and a calendar. Each is down once."""

    def __init__(self, random, has_login):
        super().__init__(self._answer, robots=lambda asked: self._outage(asked) or 404)
        self.has_login, self.logins, self.session_life = has_login, 0, random.choice([9, 30])
        self.left, self.down, self.asked = 0, {}, Counter()
        self.failure = random.choice([503, 500, FetchError("connection", "reset")])
        self.outages = {host: (random.randint(4, 25), random.choice([0, 3, 50])) for host in HOSTS}

    def crawl(self, seeds, **options):
        """A host is up when a run begins, since one that is not is soon given up."""
        self.now, self.served = self.now + 60, set()
        return super().crawl(seeds, **options)

    def submit(self, jobs, now):
        for self.job in jobs:
            self.asked[host_of(self.job.url)] += self.job.kind == "page"
            super().submit([self.job], now)

    def _outage(self, asked):
        after, seconds = self.outages[asked.host]
        if self.asked[asked.host] > after and asked.host in self.served:
            self.down.setdefault(asked.host, asked.at + seconds)
        return asked.at < self.down.get(asked.host, 0) and self.failure

    def _answer(self, asked):
        if failure := self._outage(asked):
            return failure
        if asked.path == "/login":
            if self.job.method == "GET":
                return FORM
            self.logins, self.left = self.logins + 1, self.session_life
            return FetchResponse(200, {"Set-Cookie": f"id={self.logins}"})
        if self.has_login and asked.host == "a.test":
            if self.left <= 0 or self.job.headers.get("Cookie") != f"id={self.logins}":
                return FetchResponse(302, {"Location": "/login"})
            self.left -= 1
        name, number = asked.path[1], asked.path[2:]
        if name == "?":
            return f'<a href="/?year={int(number[5:]) + 1}">Next</a>'
        if name == "r":
            return FetchResponse(302, {"Location": f"/p{number}"})
        if name == "x":
            return 500
        self.served.add(asked.host)
        below = [n for n in (2 * int(number) + 1, 2 * int(number) + 2) if n < SIZE]
        paths = [f"/{'p' if n % 3 else 'r'}{n}" for n in below]
        paths += ["/x1", "/?year=2001"] if number == "2" else []
        return links(*paths) + ('<a href="/logout">Log out</a>' if self.has_login else "")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_crawl_ends_done_with_every_page_that_it_may_have(seed, tmp_path):
    random = Random(seed)
    choices = {
        "max_pages_per_domain": [None, 12, 30],
        "max_depth": [None, None, 9],
        "prefer": [None, "p1"],
        "cache": [None, tmp_path / "cache.db"],
        "concurrency": [None, 1, 3],
        "login": [None, "http://a.test/login"],
    }
    options = {k: v for k, among in choices.items() if (v := random.choice(among))}
    if "login" in options:
        options["login_field"] = {"user": "me", "word": "secret"}
    web, seeds = Sites(random, "login" in options), [f"http://{host}/p0" for host in HOSTS]
    if "cache" in options:
        web.crawl(seeds, store=":memory:", max_pages=random.randint(1, 20), **options)
    options.update(store=tmp_path / "s.db", resume=True)
    first = web.crawl(seeds, max_pages=random.randint(1, 90), **options)
    assert first.stop_reason in ("max_pages", "done"), options
    stats = web.crawl(seeds, max_pages="none", **options)
    assert (stats.stop_reason, stats.problem, stats.queued) == ("done", None, 0), options
    with open_store(tmp_path / "s.db") as store:
        pages = [record for record in store.records() if not record.redirect_to]
    assert {page.url[-3:] for page in pages if page.error} <= {"/x1"}, options
    if most := options.get("max_pages_per_domain"):
        assert Counter("b.test" in page.url for page in pages) == {True: most, False: most}, options
    else:
        assert sum("/p" in page.url for page in pages) == SIZE * len(HOSTS), options


def test_a_host_whose_first_pages_came_from_the_cache_is_waited_for(tmp_path):
    pages, options = tree(60), {"cache": tmp_path / "cache.db", "store": ":memory:"}
    web = FakeWeb(lambda asked: 503 if 10 <= asked.at < 130 else pages(asked))
    web.crawl(max_pages=20, **options)
    web.now = 10
    stats = web.crawl(**options)
    assert (stats.by_status, stats.cached) == ({200: 60}, 20)
    assert len(web.statuses(10, 130)) < 25


def test_pages_that_an_error_left_unsaved_are_no_evidence_against_themselves(tmp_path):
    def page(asked):
        if asked.path == "/0":
            return links(*(f"/list?id={n}" for n in range(60)))
        n = int(asked.path.partition("=")[2])
        text = " ".join(Random(n).choices(["ba", "ko", "mi", "su", "te"], k=30))
        return f'<p>{text}</p><a href="/list?id={n + 60}">Next</a>' if n < 60 else f"<p>{text}</p>"

    def fails(link):
        return 1 / (not link.url.endswith("=119")) - 1

    web, options = FakeWeb(page, latency=0), {"store": tmp_path / "s.db", "resume": True}
    with pytest.raises(CrawlError, match="priority="):
        web.crawl(priority=fails, **options)
    assert web.crawl(priority=lambda link: 0, **options).by_status == {200: 121}


def test_a_link_that_was_doubted_before_a_resume_is_spared_by_a_good_page_after_it(tmp_path):
    years = [f"/events?year={year}" for year in range(2001, 2080)]

    def page(asked):
        if asked.path == "/0":
            return links(years[0], "/s0")
        if asked.path[1] == "s":
            n = int(asked.path[2:])
            return links(f"/s{n + 1}") if n < 30 else links(*years)
        return f'<a href="/events?year={min(int(asked.path[-4:]) + 1, 2079)}">Next</a>'

    web, options = FakeWeb(page), {"store": tmp_path / "s.db", "resume": True, "concurrency": 1}
    web.crawl(max_pages=40, **options)
    assert web.crawl(max_pages="none", **options).pages == 1 + 31 + len(years)


@pytest.mark.parametrize(("has_store", "pages"), [(True, 5), (False, 1)])
def test_a_resume_fills_a_domain_or_says_that_it_may_be_short(has_store, pages, tmp_path):
    index = links(*(f"/{kind}{n}" for kind in ("no", "page") for n in range(40)))
    rules = FetchResponse(200, {}, b"User-agent: *\nDisallow: /no")
    web = FakeWeb(lambda asked: index if asked.path == "/0" else "A", robots=lambda asked: rules)
    options = {"max_pages_per_domain": 5, "resume": True}
    if has_store:
        options["store"] = tmp_path / "s.db"
    web.crawl(max_pages=1, **options)
    stats = web.crawl(max_pages="none", **options)
    assert stats.pages == pages
    assert stats.problem is None if has_store else "such as a.test, ended below" in stats.problem


@pytest.mark.parametrize(("broken", "most"), [(3, 7), (29, 5)])
def test_failures_that_wait_for_a_probe_keep_their_places_in_their_domain(broken, most):
    def page(asked):
        is_broken = asked.host == "a.test"
        if asked.path == "/0":
            return links(*(f"/{n + 1}" for n in range(broken if is_broken else 29)))
        return 500 if is_broken else "A"

    seeds = ["http://a.test/0", "http://www.a.test/0"]
    stats = FakeWeb(page).crawl(seeds, max_pages_per_domain=most, max_retries=0, concurrency=1)
    assert (stats.stop_reason, sum(stats.by_status.values())) == ("done", most)
