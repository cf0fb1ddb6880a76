"""`scrape`, from Python and from the command line. The learner's own tests are in tests/recipes."""

import csv
import stat
from datetime import date
from decimal import Decimal

import pytest

from sitewalk import CrawlError, UnsureError, UsageError, export, scrape
from tests.support.commands import run
from tests.support.shops import EXAMPLE, Shop, by_url
from tests.support.sites import Reply, Seen, links, redirect, text

BY_HAND = """
[detail]
pages = '^/p/'
fields.name = {css = "h1"}
fields.price = {css = "p.price", type = "money"}
"""


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def site(serve, shop):
    return serve(shop.pages)


@pytest.fixture
def recipe(site, tmp_path):
    path = tmp_path / "shop.toml"
    assert scrape(site("/p/1"), example=EXAMPLE, recipe=path).recipe
    site.requests.clear()
    return path


@pytest.fixture
def by_hand(tmp_path):
    (tmp_path / "hand.toml").write_text(BY_HAND)
    return tmp_path / "hand.toml"


def quick(*args, **options):
    return scrape(*args, in_process=True, max_retries=0, **options)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_url_alone_gives_each_product_once_with_its_listing_and_page_joined(site, shop):
    rows = list(quick(site.url))
    assert by_url(rows) == shop.rows(site)
    (first,) = (row for row in rows if row["url"] == site("/p/1"))
    assert first["price"] == Decimal("1299.00")
    assert (first["currency"], first["added"]) == ("GBP", date(2024, 3, 1))


def test_the_command_learns_saves_repairs_and_shows_what_changed(site, shop, tmp_path):
    example = [word for pair in EXAMPLE.items() for word in ("--example", "=".join(pair))]
    common = ["--recipe", "shop.toml", "-o", "out.csv", "-w", 1]
    learned = run("scrape", site("/p/1"), *example, *common, cwd=tmp_path).stderr
    assert "price (money)" in learned
    assert "Wrote 12 rows to out.csv" in learned
    assert list(read_csv(tmp_path / "out.csv")[0]) == ["url", "name", "price", "currency"]
    before = (tmp_path / "shop.toml").read_text("utf-8")

    shop.redesigned = True
    shop.products[12]["price"] = Decimal("3.50")
    repaired = run("scrape", site.url, *common, cwd=tmp_path).stderr
    assert "price: " in repaired and " → " in repaired
    assert by_url(read_csv(tmp_path / "out.csv")) == shop.rows(site)
    assert (tmp_path / "shop.toml").read_text("utf-8") != before


def test_a_redesign_with_no_known_value_exits_3_and_keeps_the_output(site, shop, recipe, tmp_path):
    (tmp_path / "out.csv").write_text("yesterday")
    before = recipe.read_bytes()
    shop.redesigned = True
    for n, product in shop.products.items():
        product.update(name=f"Thing {n * 7919}", price=Decimal(n))
    done = run("scrape", site.url, "--recipe", recipe, "-o", "out.csv", cwd=tmp_path, code=3)
    assert "the markup changed" in done.stderr
    assert ((tmp_path / "out.csv").read_text(), recipe.read_bytes()) == ("yesterday", before)


def test_new_values_are_no_redesign_and_cost_only_the_samples(site, shop, recipe):
    before = recipe.read_bytes()
    for product in shop.products.values():
        product["price"] += 1
    scraping = quick(site.url, recipe=recipe)
    assert by_url(scraping) == shop.rows(site)
    assert (scraping.changes, recipe.read_bytes()) == ([], before)
    assert len(site.paths) - len(set(site.paths)) <= 1 + len(scraping.recipe.sample_urls)


def test_a_recipe_is_checked_on_the_seeds_copy_of_the_site(serve, site, recipe):
    staging = Shop()
    staging.redesigned = True
    other = serve(staging.pages)
    assert by_url(quick(other.url, recipe=recipe)) == staging.rows(other)
    assert site.requests == []


def test_many_seeds_give_a_row_each_in_their_order(serve, shop, tmp_path):
    site = serve({f"/p/{n}": shop.pages["*"] for n in shop.products})
    site.pages["/p/1"] = Reply(shop.pages["*"](Seen("GET", "/p/1", {}, b"", 0)), delay=0.1)
    quick(list(shop.rows(site)), example=EXAMPLE, output=tmp_path / "out.csv").run()
    assert list(by_url(read_csv(tmp_path / "out.csv")).items()) == list(shop.rows(site).items())


def test_records_and_next_pages_are_fetched_before_the_rest_of_the_site(site, shop, recipe):
    articles = {f"/news/story-{n}": "<h1>News</h1>" for n in range(40)}
    shop.answers = {"/": links(*articles) + shop.pages["*"](Seen("GET", "/", {}, b"", 0))}
    shop.answers |= articles
    assert by_url(quick(site.url, recipe=recipe, max_pages=25, per_host=1)) == shop.rows(site)


def test_the_samples_keep_to_robots_txt_and_the_scope(site, shop):
    site.pages["/robots.txt"] = text("User-agent: *\nDisallow: /p/3\n")
    rows = by_url(quick(site("/p/1"), example=EXAMPLE, exclude="/p/4"))
    assert shop.rows(site).keys() - rows.keys() == {site("/p/3"), site("/p/4")}
    assert not {"/p/3", "/p/4"} & set(site.paths)


def test_the_example_is_read_where_the_first_seed_ends_and_on_no_other(site, shop):
    shop.answers["/old"] = redirect("/p/1")
    assert by_url(quick([site("/old"), site("/p/2")], example=EXAMPLE)) == shop.rows(site)
    with pytest.raises(CrawlError, match="the example's page could not be read"):
        quick([site("/missing"), site("/p/1")], example=EXAMPLE).run()


def test_credentials_reach_the_samples_and_no_file(serve, shop, tmp_path):
    def guarded(seen):
        return shop.pages["*"](seen) if seen.headers["Authorization"] == "Bearer hush" else 401

    site = serve({"*": guarded})
    files = {"recipe": tmp_path / "shop.toml", "output": tmp_path / "out.csv"}
    quick(site("/p/1"), example=EXAMPLE, header={"Authorization": "Bearer hush"}, **files).run()
    assert by_url(read_csv(files["output"])) == shop.rows(site)
    for path in files.values():
        assert (b"hush" in path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (False, 0o600)


def test_a_seeds_token_reaches_neither_the_recipe_nor_the_store(site, shop, tmp_path):
    seed = site("/p/1?access_token=hush12345678")
    shop.answers[seed.removeprefix(site.origin)] = shop.pages["*"](Seen("GET", "/p/1", {}, b"", 0))
    files = {"recipe": tmp_path / "shop.toml", "store": tmp_path / "s.db"}
    assert quick(seed, example=EXAMPLE, output=tmp_path / "out.csv", **files).run().rows >= 12
    assert "access_token=***" in files["recipe"].read_text("utf-8")
    assert [path for path in tmp_path.glob("*.*") if b"hush123" in path.read_bytes()] == []


def test_a_recipe_is_checked_though_only_the_seeds_are_to_be_read(site, shop, recipe):
    shop.redesigned = True
    rows = by_url(quick(site("/p/12"), recipe=recipe, max_depth=0))
    assert rows == {site("/p/12"): shop.rows(site)[site("/p/12")]}


def test_the_crawl_waits_out_the_delay_after_the_last_sample(site):
    site.pages["/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.3\n")
    assert next(quick(site("/p/1"), example=EXAMPLE, max_depth=0))["name"] == "Oak stool"
    assert [seen.path for seen in site.requests] == ["/robots.txt", "/p/1"] * 2
    assert site.gaps()[1] > 0.25


def test_a_resume_uses_the_stores_recipe_and_gives_the_whole_table(site, shop, new_store, tmp_path):
    store = new_store()
    quick(site("/p/1"), example=EXAMPLE, store=store, max_pages=8).run()
    site.requests.clear()
    rest = quick(store=store, resume=True, max_pages=None, output=tmp_path / "out.csv")
    assert by_url(rest) == by_url(read_csv(tmp_path / "out.csv")) == shop.rows(site)
    assert "/p/1" not in site.paths
    assert export(store, tmp_path / "again.csv") == 12
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "out.csv").read_bytes()


def test_a_cached_scrape_can_be_learned_again_offline(site, shop, tmp_path):
    quick(site.url, cache=tmp_path / "cache.db").run()
    site.requests.clear()
    again = quick(site("/p/1"), example=EXAMPLE, cache=tmp_path / "cache.db", offline=True)
    assert (by_url(again), site.requests) == (shop.rows(site), [])


def test_since_takes_unchanged_pages_only_from_a_scrape_with_the_same_recipe(
    serve, shop, by_hand, tmp_path
):
    def tagged(seen):
        page = shop.pages["*"](seen)
        if seen.headers["If-None-Match"]:
            return 304
        return Reply(page, headers={"ETag": '"1"'}) if isinstance(page, str) else page

    site = serve({"*": tagged})
    old = tmp_path / "old.db"
    quick(site.url, recipe=by_hand, store=old).run()
    assert by_url(quick(site.url, recipe=by_hand, since=old)) == shop.rows(site)
    assert site.hits("/p/5")[-1].headers["If-None-Match"]
    by_hand.write_text(BY_HAND + 'fields.added = {css = "td"}')
    assert all(row["added"] for row in quick(site.url, recipe=by_hand, since=old))


@pytest.mark.parametrize(
    ("edit", "problem"),
    [(("^/p/", "^/q/"), "gave no row"), (("p.price", "p.cost"), "found no price in 12 rows")],
)
def test_a_recipe_that_finds_nothing_is_incomplete_and_keeps_the_output(
    site, by_hand, tmp_path, edit, problem
):
    by_hand.write_text(BY_HAND.replace(*edit))
    (tmp_path / "out.json").write_text("yesterday")
    with pytest.raises(UnsureError, match=problem):
        list(quick(site.url, recipe=by_hand, output=tmp_path / "out.json"))
    assert (tmp_path / "out.json").read_text() == "yesterday"


def test_losing_most_rows_since_the_last_scrape_is_incomplete(site, shop, by_hand, tmp_path):
    quick(site.url, recipe=by_hand, store=tmp_path / "old.db").run()
    shop.answers = {f"/p/{n}": "<p>Back soon" for n in range(1, 9)}
    stats = quick(site.url, recipe=by_hand, since=tmp_path / "old.db").run()
    assert "gave 4 items, and the earlier one 12" in stats.problem


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"output": "out.pdf"}, "scrape writes csv"),
        ({"output": "nowhere/out.csv"}, "cannot write"),
        ({"recipe": "nowhere/shop.toml"}, "cannot write"),
        ({"output": "same.db", "store": "same.db"}, "also uses it as a store"),
        ({"output": "same.csv", "recipe": "same.csv"}, "both the recipe and"),
        ({"select": {"a": "b"}}, "takes no --select"),
        ({"example": {"name": " "}}, "neither may be empty"),
    ],
)
def test_a_mistake_is_refused_before_any_request(site, tmp_path, monkeypatch, options, problem):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=problem):
        scrape(site.url, **options)
    assert site.requests == []
