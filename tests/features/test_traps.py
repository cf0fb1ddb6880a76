"""What trap detection cuts and what it spares, on generated sites."""

import random
import re
from calendar import Calendar
from datetime import date, timedelta
from itertools import pairwise, product
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitewalk.features.traps import families, marks
from sitewalk.features.traps.evidence import date_form
from sitewalk.features.traps.families import Families
from sitewalk.ranks import LAST, as_priority, priority_of, rank_of
from sitewalk.standards.patterns import Patterns
from sitewalk.store.traps import describe
from sitewalk.tallies import Family
from sitewalk.tasks import Task
from tests.support.walking import walk

HOME = "http://a.test/"
WORDS = [first + last for first, last in product(("ba", "ko", "mi", "su", "te"), "dlnrst")]


def page(text, *hrefs):
    return f"<p>{text}</p>" + "".join(f'<a href="{href}">more</a>' for href in hrefs)


def prose(rng):
    """From thirty words, so that only their order is a page's own."""
    return " ".join(rng.choices(WORDS, k=30))


def listed(path, items, size, site):
    """Listings with no text of their own, each leading only to its items and to the next."""
    pages = [items[at : at + size] for at in range(0, len(items), size)]
    for n, some in enumerate(pages, 1):
        site[f"{path}{n}"] = page("List", *some, *[f"{path}{n + 1}"] * (n < len(pages)))
    return f"{path}1"


# Each adds pages to a site, and gives the one that leads to the rest. They differ in the paths
# that they take, unless `path` puts them all on one script.


def invoices(rng, site, path):
    """They differ only in numbers, and a long run of them has been deleted."""
    form, gap = rng.choice(["id={}", "view=invoice&id={}"]), rng.randrange(100)
    urls = [f"{path or '/invoice'}?{form.format(n)}" for n in range(200)]
    for n, url in enumerate(urls):
        site[url] = page("No such invoice" if gap <= n < gap + 70 else f"Invoice {n}")
    return listed(f"{path or '/invoices'}?list=", urls, rng.choice([1, 3, 50]), site)


def chain(rng, site, path):
    """Each has only its own number, and a link to the next."""
    start = f"{path or '/ticket'}?{rng.choice(['', 'lang=en&'])}ticket="
    site.update({f"{start}{n}": page(f"Ticket {n}", f"{start}{n + 1}") for n in range(150)})
    return f"{start}0"


def pagination(rng, site, path):
    """Every category has the same page numbers."""
    urls = [[f"{path or '/shop'}?cat={cat}&page={n}" for n in range(1, 70)] for cat in range(3)]
    for row in urls:
        site.update({url: page(prose(rng), *row[n + 1 : n + 2]) for n, url in enumerate(row)})
    site["/cats"] = page("Categories", *(row[0] for row in urls))
    return "/cats"


def blog(rng, site, path):
    """Its archive repeats the posts, and has years with none."""
    posts = [f"/post/{n}" for n in range(30)]
    site.update({url: page(prose(rng)) for url in posts})
    months = list(product(range(2005, 2020), range(1, 13)))
    used = dict(zip(rng.sample(months[:20] + months[-40:], 30), posts, strict=True))
    urls = {f"{path or '/archive'}?year={y}&month={m}": used.get((y, m)) for y, m in months}
    site.update({url: page("Archive", *[post] * bool(post)) for url, post in urls.items()})
    site["/blog"] = page("Blog", *posts, *urls)
    return "/blog"


def readings(rng, site, path):
    """A grid of known values, whose pages differ only in a number."""
    start = f"{path or '/meter'}?"
    for x, y in product(range(12), repeat=2):
        near = [f"{start}x={(x + 1) % 12}&y={y}", f"{start}x={x}&y={(y + 1) % 12}"]
        site[f"{start}x={x}&y={y}"] = page(f"Meter {x}/{y}: {rng.randrange(10**9)} litres", *near)
    return f"{start}x=0&y=0"


def manuals(rng, site, path):
    """Two versions, in which nearly all pages are the same."""
    texts = [prose(rng) for _ in range(80)]
    spell = rng.choice(
        ["/docs/{v}/docs/{n}/", "/docs/{n}?v={v}", (path or "/doc") + "?v={v}&n={n}"]
    )
    for v, n in product((1, 2), range(80)):
        text = prose(rng) if v == 2 and n > 76 else texts[n]
        site[spell.format(v=v, n=n)] = page(text, spell.format(v=v, n=(n + 1) % 80))
    for v in (1, 2):
        site[f"/contents/{v}"] = page("Contents", *(spell.format(v=v, n=n) for n in range(80)))
    site["/versions"] = page("Versions", "/contents/1", "/contents/2")
    return "/versions"


def downloads(rng, site, path):
    urls = [f"{path or '/get'}?file={n}" for n in range(120)]
    site.update(dict.fromkeys(urls, ""))
    return listed(f"{path or '/files'}?folder=", urls, 20, site)


SHAPES = [invoices, chain, pagination, blog, readings, manuals, downloads]
DAYS = [date(2020, 1, 1) + timedelta(n) for n in range(130)]
MONTHS = [date(2005 + n // 12, n % 12 + 1, 1) for n in range(130)]


def in_a_row(site, pages):
    """Each leads to the next, and nothing else does."""
    for url, following in pairwise([*pages, "/"]):
        site[url] = pages[url] + page("Next", following)
    return next(iter(pages))


def gallery(rng, site, path):
    """They differ only in a picture, which has the page's number in its query."""
    return in_a_row(site, {f"/album?photo={n}": f"<img src=/image?n={n}>" for n in range(130)})


def daily_figures(rng, site, path):
    """Their figures look like years."""
    figures = {f"/rates?date={day}": page(1100 + n) for n, day in enumerate(DAYS)}
    figures |= {f"/rates/{day}": page(f"{day}: 1.{1100 + n}") for n, day in enumerate(DAYS)}
    return in_a_row(site, figures)


def weather(rng, site, path):
    """Each of its figures has been seen before, though not with the others."""
    pages = {}
    for n in range(250):
        day, figures = DAYS[0] + timedelta(n), rng.choices(range(20), k=3)
        pages[f"/table/{day}"] = "<p>".join(map(str, [day, *figures]))
        pages[f"/line/{day}"] = page(f"On {day} we had {figures}")
    return in_a_row(site, dict(sorted(pages.items())))


def charts(rng, site, path):
    return in_a_row(site, {f"/load/{day}": f"<img src=/chart?day={day}>" for day in DAYS})


def comic(rng, site, path):
    return in_a_row(site, {f"/strip/{day}": f"<img src=/strip/{day}.png>" for day in DAYS})


def dated_archive(rng, site, path):
    """A post a month, so that each day's page is the same as its month's."""
    pages = {}
    for form, (n, day) in product(("/%Y/%m/", "/%Y/%m/%d/"), enumerate(MONTHS)):
        site[f"/post/{2000 + n}"] = page(prose(rng))
        pages[day.strftime(form)] = page(f"Archive for {day:%B %Y}", f"/post/{2000 + n}")
    return in_a_row(site, pages)


def diary(rng, site, path):
    """Its months say nothing, and lead to days that do."""
    site.update({f"/diary/{day:%Y/%m/%d}": page(prose(rng)) for day in MONTHS})
    grids = {f"/diary/{day:%Y/%m}": page("Diary", f"/diary/{day:%Y/%m/%d}") for day in MONTHS}
    return in_a_row(site, grids)


def numbered(rng, site, path):
    urls = (f"/item/{n}/{part}" for n in range(1990, 2060) for part in ("", "13"))
    return in_a_row(site, {url: page(url) for url in urls})


IN_A_ROW = [gallery, daily_figures, weather, charts, comic, dated_archive, diary, numbered]


def facets(url):
    """Six switches of five values, on a page that describes them and says how long it took."""
    chosen = dict(parse_qsl(urlsplit(url).query))
    others = (urlencode({**chosen, f"f{n}": v}) for n in range(6) for v in WORDS[:5])
    words = " and ".join(f"{name} is {value}" for name, value in chosen.items())
    took = random.Random(url).random()
    return page(f"Things where {words}</p><p>Took {took:.5f}s", *(f"?{each}" for each in others))


@pytest.mark.slow
@settings(max_examples=25)
@example([readings], "/index.php", 8, True, 0)
@given(
    st.lists(st.sampled_from(SHAPES), min_size=1, max_size=3, unique=True),
    st.sampled_from(["", "/index.php"]),
    st.sampled_from([1, 8]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_no_page_of_an_ordinary_site_is_cut(shapes, path, at_once, has_trap, seed):
    rng, site = random.Random(seed), {}
    trap = f"{path or '/filter'}?f0=bad"
    site["/"] = page("Home", *[trap] * has_trap, *(shape(rng, site, path) for shape in shapes))

    def answer(url):
        return facets(url) if "?f0" in url else site.get(url[len(HOME) - 1 :])

    walked = walk(HOME, answer, at_once=at_once)
    assert not {HOME + each[1:] for each in site} - set(walked.fetched)
    assert bool(walked.cut) == has_trap
    assert len(walked.fetched) < len(site) + 500


@pytest.mark.parametrize("shape", SHAPES + IN_A_ROW)
def test_each_ordinary_shape_is_crawled_whole(shape):
    site = {}
    site["/"] = page("Home", shape(random.Random(1), site, ""))
    walked = walk(HOME, lambda url: site.get(url[len(HOME) - 1 :]))
    assert not walked.cut
    assert len(walked.fetched) >= len(site)


def soft_404(url):
    return page(f"Sorry, {urlsplit(url).path} is not here", "a/", "b/", "c/d/", "e/", "help.html")


def calendar(url):
    day = date.fromisoformat(url.partition("=")[2] or "2030-01-01")
    around = (day + timedelta(days) for days in (-1, 1))
    return f"<h1>{day:%A %d %B %Y}</h1>" + "".join(f"<a href=?on={d}>{d}</a>" for d in around)


def months(url):
    query = dict(parse_qsl(urlsplit(url).query))
    year, month = divmod(int(query.get("year", 2030)) * 12 + int(query.get("month", 0)) + 1, 12)
    return page(f"No events in {query}", f"?year={year}&month={month}")


def months_in_the_path(url):
    year, month = map(int, re.findall(r"\d+", url) or (2030, 1))
    around = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
    links = (f"/events/{y}/{m + 1:02}/" for y, m in around)
    return page(f"No events in {date(year, month, 1):%B %Y}", *links)


def months_and_days_in_the_path(url):
    numbers = [*map(int, re.findall(r"\d+", url) or (2030, 1))]
    day = date(*[*numbers, 15][:3])
    links = [f"/on/{day + timedelta(n):%Y-%m}" for n in (-30, 0, 30)]
    links += [f"/on/{day + timedelta(n)}" for n in (-1, 1)]
    return page(f"Nothing on {day:%A %d %B %Y}", *links)


def days_with_a_grid(url):
    day = date.fromisoformat(url.partition("/on/")[2] or "2030-01-01")
    grid = Calendar().itermonthdays(day.year, day.month)
    cells = "<p>".join(map(str, [day, f"{day:%A}", day.day, *grid]))
    return cells + page("Nothing", *(f"/on/{day + timedelta(n)}" for n in (-1, 1)))


def tokens(url):
    rng = random.Random(url)
    return page("Welcome", *(f"/{name}?token={rng.getrandbits(64):x}" for name in ("x", "y")))


def wildcards(url):
    name, rng = urlsplit(url).hostname.partition(".")[0], random.Random(url)
    names = ["".join(rng.choices(WORDS, k=4)) for _ in range(3)]
    return page(f"Welcome to {name}", "/about", *(f"http://{each}.a.test/" for each in names))


def sorted_list(url):
    """As in Django's admin, its links out carry its query, to lead back to the same view."""
    path, _, query = url.partition("?")
    if path.endswith("/edit"):
        return page("Edit")
    order = int(query.partition("=")[2] or 0)
    back = urlencode({"filters": query})
    return page("Users", f"/edit?{back}", *(f"?o={order * 2 + step}" for step in (1, 2)))


@pytest.mark.parametrize(
    "site", [facets, soft_404, calendar, months, tokens, wildcards, sorted_list]
)
@pytest.mark.parametrize("at_once", [1, 8])
def test_an_endless_site_ends(site, at_once):
    walked = walk(HOME, site, at_once=at_once, most=400)
    assert walked.cut


@pytest.mark.parametrize(
    "site", [months_in_the_path, months_and_days_in_the_path, days_with_a_grid]
)
@pytest.mark.parametrize("at_once", [1, 8])
def test_a_calendar_with_its_dates_in_the_path_ends(site, at_once):
    assert walk(HOME, site, at_once=at_once, most=400).cut


def test_the_flag_for_a_calendar_leaves_out_its_months_and_nothing_else():
    flag, pattern = describe(Family("date", date_form(HOME + "c++/2031/05/")), 1).flags
    paths = ["c++/1999/12/", "c++/1999/12/a-post", "c++/1999/", "c++/", "1999/12/"]
    assert flag == "--exclude"
    assert [path for path in paths if Patterns(pattern).match(HOME + path)] == ["c++/1999/12/"]


def test_subdomains_with_text_of_their_own_are_all_crawled():
    def site(url):
        n = int(urlsplit(url).hostname.partition(".")[0].removeprefix("blog"))
        return page(prose(random.Random(n)), f"http://blog{(n + 1) % 200}.a.test/")

    assert len(walk("http://blog0.a.test/", site).fetched) == 200


def test_a_stalled_family_waits_behind_pages_that_were_found_later():
    def site(url):
        if "?" in url:
            return months(url)
        n = int(url.removeprefix(HOME) or 0)
        return page(n, "/events?year=2030&month=0", f"/{(n + 1) % 100}")

    fetched = walk(HOME, site).fetched
    assert "?" in fetched[-1]
    assert not any("?" in url for url in fetched[fetched.index(HOME + "30") :][:70])


def test_pages_are_weighed_only_in_a_family_and_seldom_in_one_that_keeps_yielding():
    plain = walk(HOME, lambda url: page("Same", *(f"/a/b/{n}" for n in range(200))))
    assert (len(plain.fetched), plain.weighed) == (201, 0)
    hub = page("All", *(f"/i?id={n}" for n in range(1000)))
    ids = walk(HOME, lambda url: page(url) if "?" in url else hub)
    assert len(ids.fetched) == 1001
    assert ids.weighed < 150


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(marks, "MAX_BLOCKS", 3)
    monkeypatch.setattr(families, "MAX_FAMILIES", 10)
    known = Families()
    known.marks.add(range(10 * marks.BLOCK))
    assert len(known.marks) == 3 * marks.BLOCK
    saved = {number: block for number, block in known.marks.changes() if block}
    assert len(marks.Marks(saved)) == 3 * marks.BLOCK
    for n in range(100):
        task = Task(n, b"", f"{HOME}{n}?a=1", "a.test")
        known.join(task)
        known.weigh(task, None)
    assert len(known.changed) == 10


@given(st.lists(st.tuples(st.floats(allow_nan=False), st.integers(-(2**30), 2**30)), max_size=8))
def test_ranks_fit_the_store_and_sort_by_priority_and_then_by_place(pairs):
    pairs = [(LAST, 1), *((as_priority(number), place) for number, place in pairs)]
    assert sorted(pairs, key=lambda p: rank_of(*p)) == sorted(pairs, key=lambda p: (-p[0], p[1]))
    for priority, place in pairs:
        assert abs(rank_of(priority, place)) < 2**63
        assert priority_of(rank_of(priority, place), place) == priority
