"""What trap detection cuts and what it spares, on generated sites."""

import random
import re
from calendar import Calendar
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise, product
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitewalk.features.traps import families, marks
from sitewalk.features.traps.families import SMALL_SITE, Accounts, Family
from sitewalk.features.traps.shapes import shape_of
from sitewalk.ranks import as_priority, behind_all, priority_of, rank_of
from sitewalk.standards.patterns import Patterns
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


def photos(rng, site, path):
    """Their pictures have ids of their own, and half of them are backgrounds."""
    forms = ("<img src='/image.php?id={}'>", "<div style='background: url(/i/{}.jpg)'></div>")
    pages = {f"/photo?id={n}": forms[n // 100].format(9007 + n) for n in range(200)}
    return in_a_row(site, pages)


def daily_readings(rng, site, path):
    """Each day has 48 readings, and all of them soon have been seen before."""
    pages = {}
    for day in DAYS:
        rows = (f"<tr><td>{n // 2}:{n % 2 * 3}0<td>{rng.randrange(4)}" for n in range(48))
        pages[f"/wx?date={day}"] = f"<table>{''.join(rows)}</table>"
    return in_a_row(site, pages)


def term_times(rng, site, path):
    """A calendar with a break of 75 days."""
    texts = ["Nothing on" if 45 <= n < 120 else prose(rng) for n in range(len(DAYS))]
    return in_a_row(site, {f"/on?day={d}": page(t) for d, t in zip(DAYS, texts, strict=True)})


def unlisted_records(rng, site, path):
    head = "<meta name=robots content=noindex><link rel=canonical href=/>"
    return in_a_row(site, {f"/record?r={n}": head + page(f"No. {7000 + n}") for n in range(130)})


IN_A_ROW = [gallery, daily_figures, weather, charts, comic, dated_archive, diary, numbered]
IN_A_ROW += [photos, daily_readings, term_times, unlisted_records]


def sparse_archive(rng, site, path):
    """Four of its twenty years have posts, and only empty pages lead to them."""
    years = range(2000, 2020)
    used = rng.sample(years, 4)
    for year in years:
        months = [f"/archive?year={year}&month={month}" for month in range(1, 13)]
        site[f"/archive?year={year}"] = page("Archive", *months)
        for url in months:
            posts = [f"/entry?p={len(site)}"] if year in used else []
            site[url] = page("Archive", *posts)
            site.update({post: page(prose(rng)) for post in posts})
    site["/years"] = page("Years", *(f"/archive?year={year}" for year in years))
    return "/years"


def random_tree(rng, site, path):
    """It fills the site with pages that nearly all say the same, in long runs or in bushes."""
    form = rng.choice(["/node?n={}", "/node?a={0}&b={0}&c={0}&d={0}", "/node/2020/01?n={}"])
    reach = rng.choice([1, 3, 1000])
    urls = [form.format(n) for n in range(SMALL_SITE - 1 - len(site))]
    for n, url in enumerate(urls):
        site[url] = page(prose(rng) if rng.random() < 0.01 else "Nothing here")
        if n:
            site[rng.choice(urls[max(0, n - reach) : n])] += page("", url)
    return urls[0]


def facets(url):
    """Six switches of five values, on a page that describes them and says how long it took."""
    chosen = dict(parse_qsl(urlsplit(url).query))
    others = (urlencode({**chosen, f"f{n}": v}) for n in range(6) for v in WORDS[:5])
    words = " and ".join(f"{name} is {value}" for name, value in chosen.items())
    took = random.Random(url).random()
    return page(f"Things where {words}</p><p>Took {took:.5f}s", *(f"?{each}" for each in others))


@pytest.fixture
def small_budget(monkeypatch):
    """Sites of a few hundred pages then count as large, and are judged by what they yield."""
    monkeypatch.setattr(families, "SMALL_SITE", 100)


def walk_site(site, trap=None, **options):
    """Return the walk, and the pages of the site that it missed."""

    def answer(url):
        target = url[len(HOME) - 1 :]
        return site[target] if target in site or not trap else trap(url)

    walked = walk(HOME, answer, **options)
    return walked, {HOME + each[1:] for each in site} - set(walked.fetched)


@pytest.mark.parametrize("seed", range(8))
def test_no_page_of_a_finite_site_of_a_thousand_pages_is_lost(seed):
    rng, site = random.Random(seed), {}
    shapes = [sparse_archive, *rng.sample([photos, daily_readings, term_times, invoices], 2)]
    starts = [shape(rng, site, "") for shape in [*shapes, random_tree]]
    site["/"] = page("Home", *starts)
    walked, missed = walk_site(site, at_once=rng.choice([1, 8]))
    assert (len(site), missed, walked.cut) == (SMALL_SITE, set(), {})


QUIET = [blog, downloads, numbered, sparse_archive]
"""Most of their pages show nothing new."""


@pytest.mark.parametrize("shape", [each for each in SHAPES + IN_A_ROW if each not in QUIET])
def test_a_section_that_keeps_yielding_outlasts_the_budget_and_a_trap(shape, small_budget):
    site = {}
    site["/"] = page("Home", "/x?token=1", shape(random.Random(1), site, ""))
    walked, missed = walk_site(site, tokens, at_once=8)
    assert not missed
    assert walked.cut
    assert len(walked.fetched) < 4 * len(site)


@pytest.mark.parametrize("shape", QUIET)
def test_a_quiet_section_gets_its_turns_beside_a_trap_of_many_families(shape):
    def filters(url):
        rng = random.Random(url)
        return page("Things", *(f"?f{rng.randrange(40)}={rng.random()}" for _ in range(2)))

    site = {}
    site["/"] = page("Home", "/filter?f0=bad", shape(random.Random(1), site, ""))
    walked, missed = walk_site(site, filters, at_once=8)
    assert not missed
    assert walked.cut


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


def unix_times(url):
    now = int(url.partition("=")[2] or 1_900_000_000)
    day = datetime.fromtimestamp(now, UTC)
    return page(f"Nothing on {day:%A, %B %d, %Y}", *(f"?t={now + n}" for n in (-86400, 86400)))


def american_dates(url):
    day = datetime.strptime(url.partition("=")[2] or "5/1/2031", "%m/%d/%Y")
    around = (day + timedelta(n) for n in (-1, 1))
    return page(f"{day:%a %d %b %Y}", *(f"?d={d.month}/{d.day}/{d.year}" for d in around))


def filters_in_the_path(url):
    """Each choice of filters shows another selection of the same twenty products."""
    if "/product/" in url:
        return page(prose(random.Random(url)))
    chosen = [each for each in url.partition("/shop/")[2].split("/") if each]
    products = random.Random(url).sample(range(20), 5)
    rows = "".join(page(f"Product {n}, £{n + 3}", f"/product/{n}") for n in products)
    others = ("/".join(["/shop", *chosen, word]) for word in WORDS[:8] if word not in chosen)
    return rows + page(f"Filters: {', '.join(chosen)}", *others)


def disowned_views(url):
    """Known words in a new order on each page, which the site says not to index."""
    rng = random.Random(url)
    views = (f"/w?view=log&from={rng.choice(WORDS)}{rng.choice(WORDS)}-{n}" for n in WORDS[:3])
    head = "<meta name=robots content=noindex>" if "?" in url else ""
    return head + page(" ".join(rng.sample(WORDS[:9], 5)), *views)


def stamped(site, stamp):
    """Return the site with something on each page that is made afresh for each request."""

    def stamped_site(url):
        rng = random.Random(url)
        made = {"uuid": UUID(int=rng.getrandbits(128)), "number": rng.getrandbits(48)}
        return site(url) + stamp.format(now=1_800_000_000 + rng.randrange(10**6), **made)

    return stamped_site


def months_by_offset(url):
    offset = int(url.partition("=")[2] or 0)
    year, month = divmod(2030 * 12 + offset, 12)
    return page(f"{date(year, month + 1, 1):%B %Y}", f"?o={offset - 1}", f"?o={offset + 1}")


def months_by_unix_time(url):
    """It soon leaves the times that have ten digits."""
    now = int(url.partition("=")[2] or 1_020_000_000)
    text = f"{datetime.fromtimestamp(now, UTC):%B %Y} ({now})"
    return page(text, *(f"?t={now + n}" for n in (-2_600_000, 2_600_000)))


def years_in_the_path(url):
    """It soon leaves the years that look like years."""
    year, *month = map(int, re.findall(r"\d+", url) or [2193])
    links = [f"/on/{year + n}/" for n in (-1, 1)] + [f"/on/{year}/{m:02}/" for m in (1, 5, 9)]
    return page(f"Nothing in {year} {month}", *links)


def years_in_the_query(url):
    year = int(url.partition("=")[2] or 2180)
    return page(f"Nothing in {year}", f"?y={year - 1}", f"?y={year + 1}")


def empty_pages(url):
    n = int(url.partition("=")[2] or 1)
    return page(f"Page {n} of {n + 1}: no results", f"?page={n + 1}")


def empty_pages_in_the_path(url):
    n = int(url.partition("/page/")[2] or 1)
    return page(f"Page {n}: no results", f"/news/page/{n + 1}")


def tokens_in_the_path(url):
    rng = random.Random(url)
    return page("Welcome", *(f"/s/{rng.getrandbits(96):x}/{name}" for name in ("x", "y")))


def filters_on_one_line(url):
    """It offers the filters that are not yet chosen, above a sentence that names them all."""
    chosen = set(url.partition("/shop/")[2].split("/")) - {""}
    offers = (w for w in WORDS if w not in chosen)
    links = (f"<a href=/shop/{'/'.join(sorted({*chosen, w}))}>{w}</a>" for w in offers)
    return f"<p>{' '.join(links)}</p>" + page(f"We sell {' '.join(WORDS)}")


def filters_under_a_sentence(url):
    chosen = set(url.partition("=")[2].split(",")) - {""}
    links = (f"?f={','.join(sorted({*chosen, word}))}" for word in WORDS)
    return page(f"We sell {' '.join(WORDS)}", *links)


def filters_by_id(url):
    """Its heading has the names of the filters, and its path has their ids."""
    chosen = {*map(int, re.findall(r"f(\d+)", url))}
    links = ("/shop/" + "/".join(f"f{n}" for n in sorted({*chosen, n})) for n in range(12))
    return page(", ".join(WORDS[n] for n in sorted(chosen)), *links)


ENDLESS = [facets, soft_404, calendar, months, tokens, wildcards, sorted_list, unix_times]
ENDLESS += [months_in_the_path, months_and_days_in_the_path, days_with_a_grid, american_dates]
ENDLESS += [filters_in_the_path, disowned_views, months_by_offset, months_by_unix_time]
ENDLESS += [years_in_the_path, years_in_the_query, empty_pages, tokens_in_the_path]
ENDLESS += [filters_on_one_line, filters_under_a_sentence, filters_by_id, empty_pages_in_the_path]


@pytest.mark.parametrize("site", ENDLESS)
@pytest.mark.parametrize("at_once", [1, 8])
def test_an_endless_site_ends(site, at_once, small_budget):
    assert walk(HOME, site, at_once=at_once, most=400).cut


@pytest.mark.parametrize(
    "stamp",
    [
        "<p>Request {uuid}",
        "<p>Served by {number:012x} at {now}",
        "<img src='/captcha.php?rand={number}'><img src='/run.php?{now}'>",
        "<img src='/count?visit={number}' width=1 height=1>",
    ],
)
def test_a_fresh_token_on_each_page_is_not_content(stamp, small_budget):
    assert walk(HOME, stamped(american_dates, stamp), most=400).cut


@pytest.mark.parametrize(
    ("url", "text"),
    [
        ("/item?id={n}", "Item {n}"),
        ("/item?shop=1&lang=2&id={n}", "Item {n}"),
        ("/item?page={n}", "{figure} litres"),
        ("/order/{uuid}", "Order {uuid}: {figure} euros"),
        ("/photo?n={n}", "<img src=/image?id={uuid}>"),
        ("/close?date={day}", "{day}: {figure}"),
    ],
)
def test_a_site_many_times_the_budget_loses_no_page(url, text, small_budget):
    rng, texts = random.Random(1), {}
    for n in range(600):
        values = {
            "n": 1700 + n,
            "day": DAYS[0] + timedelta(n),
            "uuid": UUID(bytes=rng.randbytes(16)),
        }
        values["figure"] = f"{rng.uniform(1000, 1100):.2f}"
        texts[url.format(**values)] = text.format(**values)
    urls = list(texts)
    site = {each: page(texts[each], *urls[n + 1 : n + 4]) for n, each in enumerate(urls)}
    site["/"] = page("Home", urls[0])
    assert not walk_site(site, at_once=8)[1]


def test_a_login_form_with_a_return_address_is_fetched_a_handful_of_times():
    def site(url):
        if "/login" in url:
            return "<form>Sign in <input type=password></form>"
        n = int(url.removeprefix(HOME) or 0)
        return page(prose(random.Random(n)), f"/login?to={quote(url)}", f"/{(n + 1) % 100}")

    walked = walk(HOME, site)
    assert len([url for url in walked.fetched if "/login" in url]) < 10
    assert len([url for url in walked.fetched if "/login" not in url]) == 101
    assert {skip.reason for skip in walked.cut.values()} == {"login"}


def test_quiet_pages_with_a_login_box_are_not_taken_for_login_forms():
    folders = page("Files", *(f"/browse?path=/{word}" for word in WORDS))
    walked = walk(HOME, lambda url: folders + "<form><input type=password></form>")
    assert (len(walked.fetched), walked.cut) == (len(WORDS) + 1, {})


@pytest.mark.parametrize(
    ("url", "same", "others"),
    [
        ("on/2031/05/", "on/1999/12", ["on/1999/12/a-post", "on/", "1999/12/", "on/x"]),
        ("A_page?action=edit", "B_page?action=edit", ["A_page", "A_page?action=editor"]),
        ("w.php?id=1&sort=a", "w.php?sort=b&id=2", ["w.php?id=1", "x.php?id=1&sort=a"]),
        ("shop?a=1&b=2&c=3&d=4", "shop?e=1&f=2&g=3&h=4&i=5", ["shop?a=1&b=2&c=3", "shop"]),
        ("shop/a/b/c/d", "shop/d/c/b/a/e", ["shop/a/b/c", "shop/a/b/c/d?x=1"]),
    ],
)
def test_a_family_and_its_flag_take_in_the_same_urls(url, same, others):
    shape = shape_of(HOME + url)
    pattern = Patterns(shape.pattern())
    paths = [url, same, *others]
    assert [path for path in paths if shape_of(HOME + path) == shape] == [url, same]
    assert [path for path in paths if pattern.match(HOME + path)] == [url, same]


def test_subdomains_with_text_of_their_own_are_all_crawled(small_budget):
    def site(url):
        n = int(urlsplit(url).hostname.partition(".")[0].removeprefix("blog"))
        return page(prose(random.Random(n)), f"http://blog{(n + 1) % 200}.a.test/")

    assert len(walk("http://blog0.a.test/", site).fetched) == 200


@pytest.mark.parametrize("at_once", [1, 8])
def test_fruitless_links_wait_until_the_rest_of_the_site_is_done(at_once, small_budget):
    def site(url):
        if "?" in url:
            return months(url)
        n = int(url.removeprefix(HOME) or 0)
        return page(n, "/events?year=2030&month=0", f"/{(n + 1) % 100}")

    fetched = walk(HOME, site, at_once=at_once).fetched
    assert "?" in fetched[-1]
    assert not any("?" in url for url in fetched[fetched.index(HOME + "30") :][:70])


def test_pages_are_examined_only_in_a_family_and_seldom_in_one_that_keeps_yielding(small_budget):
    plain = walk(HOME, lambda url: page("Same", *(f"/a/b/{n}" for n in range(200))))
    assert (len(plain.fetched), plain.weighed) == (201, 1)  # the seed
    hub = page("All", *(f"/i?id={n}" for n in range(1000)))
    ids = walk(HOME, lambda url: page(url) if "?" in url else hub)
    assert len(ids.fetched) == 1001
    assert ids.weighed < 150


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(marks, "MAX_BLOCKS", 3)
    monkeypatch.setattr(families, "MAX_ACCOUNTS", 10)
    known = marks.Marks()
    known.add(range(10 * marks.BLOCK))
    assert len(known) == 3 * marks.BLOCK
    saved = {number: block for number, block in known.changes() if block}
    assert len(marks.Marks(saved)) == 3 * marks.BLOCK
    accounts = Accounts(Family, {})
    for n in range(100):
        accounts.edit(str(n)).count(is_fruitful=True)
    assert len(accounts.all()) == 10
    assert len([each for each in accounts.changes().values() if each]) == 10


@given(st.lists(st.tuples(st.floats(allow_nan=False), st.integers(-(2**30), 2**30)), max_size=8))
def test_ranks_fit_the_store_and_sort_by_priority_and_then_by_place(pairs):
    deferred = [(behind_all(turn), 1) for turn in (0, 1, 2, 2**40)]
    pairs = [*deferred, *((as_priority(number), place) for number, place in pairs)]
    assert sorted(pairs, key=lambda p: rank_of(*p)) == sorted(pairs, key=lambda p: (-p[0], p[1]))
    for priority, place in pairs:
        assert abs(rank_of(priority, place)) < 2**63
        assert priority_of(rank_of(priority, place), place) == priority
