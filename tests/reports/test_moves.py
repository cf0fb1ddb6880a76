"""A change of URL scheme: the map that `redirects` builds, and what `diff` calls moved."""

import csv
import random
from contextlib import closing
from types import SimpleNamespace

import pytest

from sitewalk import crawl, diff
from sitewalk.cli.main import main
from sitewalk.inputs.redirect_maps import read_map
from sitewalk.reports.redirects.building import redirect_map
from tests.support.sites import Reply, Site, links, redirect

pytestmark = pytest.mark.xdist_group("moves")


def prose(seed, count=120):
    return " ".join(f"w{n}" for n in random.Random(seed).sample(range(3000), count))


def page(title, body, brand="Old Shop", head=""):
    return f"<title>{title} | {brand}</title>{head}<main><h1>{title}</h1><p>{body}</main>"


def canonical(path):
    return f"<link rel=canonical href={path}>"


def product(number, brand="Old Shop"):
    """Products differ in a word or two."""
    return page(f"Bolt M{number}", f"{prose('bolt')} size{number}", brand)


NOINDEX = "<meta name=robots content=noindex>"
NEW = "New & Better"
PDF = Reply(b"\x00manual", type="application/octet-stream")
OLD_SITE = {
    **{f"/item.php?id={n}": product(n) for n in range(10)},
    "/same.php": page("Same", prose(1)),
    "/edited.php": page("Care of kettles", prose(2), head=canonical("/")),
    "/retitled.php": page("Alpha", prose(3)),
    "/opening-hours.php": page("Opening hours", prose(4)),
    "/deleted.php": page("Deleted", prose(5)),
    "/twin.php": page("Twin", prose(6)),
    "/forwarded.php": page("Forwarded", prose(7)),
    "/dead.php": page("Dead", prose(8)),
    "/stays": page("Stays", prose(9)),
    "/alias.php": redirect("/same.php", 301),
    "/same.php?reply=1": page("Same", prose(1), head=NOINDEX + canonical("/same.php")),
    "/manual.bin": PDF,
}
NEW_SITE = {
    **{f"/p/bolt-{n}": product(n, NEW) for n in range(1, 11)},
    "/n/1": page("Same", prose(1)),
    "/n/1?reply=1": page("Same", prose(1), head=NOINDEX + canonical("/n/1")),
    "/n/2": page("Care of kettles", prose(2).replace(" ", " and ", 5), NEW),
    "/n/3": page("Omega", prose(3), NEW),
    "/opening-hours/": page("Opening hours", prose("rewritten"), NEW),
    "/n/6": page("Twin", prose(6) + " one", NEW),
    "/n/7": page("Twin", prose(6) + " two", NEW),
    "/n/8": page("Forwarded", prose(7)),
    "/n/9": page("Dead", prose(8), head=NOINDEX),
    "/fresh": page("Fresh", prose(10), NEW),
    "/stays": page("Stays", prose("other"), NEW),
    "/forwarded.php": redirect("/n/8", 301),
    "/dead.php": 404,
    "/files/a.bin": PDF,
}


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moves")
    with closing(Site()) as site:
        for name, pages, more in (
            ("old", OLD_SITE, {}),
            ("new", NEW_SITE, {}),
            ("short", NEW_SITE, {"max_pages": 5}),
        ):
            site.pages = {**pages, "/": f"<title>Home</title><nav>{links(*pages)}</nav>"}
            crawl(site.url, store=folder / name, archive=True, workers=1, **more).run()
    return SimpleNamespace(
        site=site, **{name: str(folder / name) for name in ("old", "new", "short")}
    )


def by_path(crawls, rows):
    cut = len(crawls.site.origin)
    return {row.old[cut:]: (row.new and row.new[cut:], row.confidence) for row in rows}


def test_each_page_is_paired_or_left_open(crawls):
    rows = by_path(crawls, redirect_map(crawls.old, crawls.new).rows)
    assert {old: new for old, (new, _) in rows.items()} == {
        **{f"/item.php?id={n}": f"/p/bolt-{n}" for n in range(1, 10)},
        "/item.php?id=0": None,  # not given to bolt 10, which is new and nearly the same
        "/deleted.php": None,
        "/twin.php": None,
        "/same.php": "/n/1",
        "/alias.php": "/n/1",
        "/same.php?reply=1": "/n/1",
        "/edited.php": "/n/2",
        "/retitled.php": "/n/3",
        "/opening-hours.php": "/opening-hours/",
        "/forwarded.php": "/n/8",
        "/dead.php": "/n/9",
        "/manual.bin": "/files/a.bin",
        "/stays": "/stays",
        "/": "/",
    }
    doubtful = {old for old, (_, confidence) in rows.items() if confidence == "medium"}
    assert doubtful == {"/retitled.php", "/opening-hours.php"}


def test_the_written_map_is_one_that_redirects_reads(crawls, tmp_path):
    path = str(tmp_path / "map.csv")
    assert main(["redirects", "--from", crawls.old, "--to", crawls.new, "-o", path]) == 0
    with open(path, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["old", "new", "confidence", "reason"]
    assert [row[1] for row in rows[:3]] == ["", "", ""], "the open rows come first"
    assert [tuple(move) for move in read_map(path, None, None)] == [
        (row[0], row[1] or None) for row in rows
    ]


def test_rules_from_the_crawls_and_from_their_map_are_the_same(crawls, tmp_path, capfd):
    building = ["redirects", "--from", crawls.old, "--to", crawls.new]
    main([*building, "-o", str(tmp_path / "map.csv")])
    main([*building, "-f", "nginx"])
    rules = capfd.readouterr().out
    assert main(["redirects", str(tmp_path / "map.csv"), "-f", "nginx"]) == 0
    assert capfd.readouterr().out == rules
    assert rules.count("return 301") == 18


def test_a_site_that_was_crawled_at_another_address_can_be_named(crawls):
    built = redirect_map(
        crawls.old, crawls.new, old_site="https://a.test", new_site="https://b.test"
    )
    assert ("https://a.test/same.php", "https://b.test/n/1") in [(x.old, x.new) for x in built.rows]


def test_a_map_from_a_short_crawl_says_so_and_redirects_no_url_that_may_be_live(crawls, capsys):
    assert main(["redirects", "--from", crawls.old, "--to", crawls.short]) == 3
    assert "is incomplete, so some rows may be open" in capsys.readouterr().err
    assert by_path(crawls, redirect_map(crawls.old, crawls.short).rows)["/stays"] == (None, None)
    assert diff(crawls.old, crawls.short).moved == []


@pytest.mark.parametrize("words", [[], ["--from", "a.db"], ["m.csv", "--from", "a", "--to", "b"]])
def test_it_takes_a_map_or_two_stores(words, capsys):
    assert main(["redirects", *words]) == 2
    assert "--from OLD and --to NEW" in capsys.readouterr().err


def test_diff_calls_the_same_pairs_moved(crawls):
    site, result = crawls.site, diff(crawls.old, crawls.new)
    paired = by_path(crawls, redirect_map(crawls.old, crawls.new).rows)
    moved = by_path(crawls, result.moved)
    assert moved.items() <= paired.items()
    assert set(site.by_path(result.added)) == {
        "/p/bolt-10",
        "/n/6",
        "/n/7",
        "/fresh",
        "/n/1?reply=1",
    }
    removed = {"/item.php?id=0", "/deleted.php", "/twin.php", "/alias.php", "/same.php?reply=1"}
    assert set(site.by_path(result.removed)) == removed
    assert [(x.severity, len(x.urls)) for x in result.groups if x.kind == "moved"] == [
        ("error", 1),
        ("warning", 14),
        ("notice", 1),
    ]


def test_a_moved_page_is_compared_with_itself_and_keeps_its_known_findings(crawls):
    site, result = crawls.site, diff(crawls.old, crawls.new)
    changed = site.by_path(result.changed)
    assert changed["/n/9"].fields["indexable"] == (True, False)
    assert not changed.keys() & {"/n/1", "/n/8", "/forwarded.php"}
    (undescribed,) = (x for x in result.new_findings if x.check == "description_missing")
    assert {row.url for row in undescribed.examples} == {
        x.url for x in result.added if "?" not in x.url
    }
    assert "description_missing" not in [each.check for each in result.fixed_findings]


def test_untranslated_copies_are_told_apart_by_their_paths(serve, tmp_path):
    names = ["alpha", "beta", "gamma", "delta"]
    folders = ["/", "/de/"]
    for store, ending in (("old", "/"), ("new", ".html")):
        pages = {f"{at}{x}{ending}": page(x, prose(x), store) for x in names for at in folders}
        site = serve({**pages, "/": links(*pages)})
        crawl(site.url, store=tmp_path / store, in_process=True).run()
    rows = redirect_map(tmp_path / "old", tmp_path / "new", old_site=site.url).rows
    moved = {row.old: (row.new, row.confidence) for row in rows if row.old != row.new}
    assert moved == {site(path[:-5] + "/"): (site(path), "high") for path in pages}


def test_a_rule_keeps_the_fragment_of_a_whole_url(tmp_path, capsys):
    (tmp_path / "map.csv").write_text("old,new\nhttps://a.test/a,https://a.test/all#a\n")
    assert main(["redirects", str(tmp_path / "map.csv"), "-f", "nginx"]) == 0
    assert '"/all$is_args$args#a"' in capsys.readouterr().out
