import pytest

from sitewalk import Request, crawl
from sitewalk.producer.commits import Commits
from tests.support.commands import run, wait_until
from tests.support.sites import Reply, links, redirect


def test_each_hop_is_a_page_and_adds_no_depth(serve):
    site = serve(
        {
            "/": links("/a"),
            "/a": redirect("b#f", 301),
            "/b": redirect("/d/", 308),
            "/d/": links("x"),
        }
    )
    pages = site.by_path(crawl(site.url))
    assert [
        (pages[p].status, pages[p].redirect_to, pages[p].depth) for p in ("/a", "/b", "/d/")
    ] == [
        (301, site("/b"), 1),
        (308, site("/d/"), 1),
        (200, None, 1),
    ]
    assert site.paths == ["/", "/a", "/b", "/d/", "/d/x"]


def test_a_target_that_is_also_linked_is_fetched_once(serve):
    site = serve({"/": links(*(f"/r{n}" for n in range(9)), "/t"), "/t": "", "*": redirect("/t")})
    pages = site.by_path(crawl(site.url))
    assert len(site.hits("/t")) == 1
    assert len(pages) == 11
    assert not any(page.error for page in pages.values())


def test_a_redirect_brings_a_deeper_page_within_the_depth_limit(serve):
    site = serve({"/": links("/a", "/r"), "/a": links("/t"), "/r": redirect("/t"), "/t": ""})
    walk = crawl(site.url, max_depth=1, per_host=1)
    assert site.by_path(walk)["/t"].depth == 1
    assert walk.stats.skipped == 0


def test_a_seed_that_redirects_to_its_www_twin_is_the_same_site(serve):
    site = serve({"/a": ""})
    www = f"http://www.example.test:{site.port}"
    site.pages["/"] = lambda seen: links("/a") if "www" in seen.headers["Host"] else redirect(www)
    resolve = dict.fromkeys(["example.test", "www.example.test"], "127.0.0.1")
    pages = crawl(f"example.test:{site.port}", scope="origin", resolve=resolve)
    assert [page.url for page in pages][1:] == [www + "/", www + "/a"]


def test_a_seed_that_redirects_out_of_scope_says_where_and_fails(serve):
    other = serve(host="127.0.0.2")
    site = serve({"/": redirect(other("/new"))})
    assert f"redirects to {other('/new')}" in run("-l", site.url, code=3).stderr
    assert other.requests == []


def test_a_hop_out_of_scope_is_recorded_and_not_followed(serve):
    other = serve(host="127.0.0.2")
    site = serve({"/": links("/out"), "/out": redirect(other.url)})
    assert site.by_path(crawl(site.url, allow_private=True))["/out"].redirect_to == other.url
    assert other.requests == []


@pytest.mark.parametrize("by_way_of", ["/p", "/door"])
def test_a_redirect_that_sets_a_cookie_may_come_back_once(serve, by_way_of):
    def page(seen):
        return (
            links(title="In") if seen.headers["Cookie"] else redirect(by_way_of, Set_Cookie="a=1")
        )

    site = serve({"/p": page, "/door": redirect("/p")})
    pages = site.by_path(crawl(site("/p")))
    assert set(pages) == {"/p", by_way_of}
    assert (pages["/p"].status, pages["/p"].title, pages["/p"].redirect_to) == (200, "In", None)


@pytest.mark.parametrize(
    ("linked", "loop"),
    [
        (["/a"], {"/a": "/a"}),
        (["/a"], {"/a": "/b", "/b": "/a"}),
        (["/a", "/b"], {"/a": "/b", "/b": "/a"}),
        (["/a", "/c"], {"/a": "/b", "/b": "/c", "/c": "/a"}),
    ],
)
def test_a_loop_ends_and_is_reported(serve, linked, loop):
    site = serve({"/": links(*linked), **{path: redirect(to) for path, to in loop.items()}})
    stats = crawl(site.url).run()
    assert stats.by_error == {"redirect_loop": 1}
    assert sorted(site.paths) == ["/", *loop]


def test_a_loop_with_ever_new_cookies_ends_too(serve):
    site = serve()
    site.pages["/"] = lambda _: redirect("/", Set_Cookie=f"n={len(site.requests)}")
    assert crawl(site.url).run().by_error == {"redirect_loop": 1}
    assert site.paths == ["/", "/"]


def test_an_endless_chain_stops_at_the_limit(serve):
    site = serve({"*": lambda seen: redirect(seen.path + "x")})
    assert crawl(site.url, max_redirects=3).run().by_error == {"too_many_redirects": 1}
    assert site.paths == ["/", "/x", "/xx", "/xxx"]


@pytest.mark.parametrize(
    ("start", "target", "options"),
    [
        ("/d", "/d/", {"fold_slash": True}),
        ("/p?b=1&a=2", "/p?a=2&b=1", {}),
        ("/p", "/p;jsessionid=1", {}),
    ],
)
def test_a_redirect_to_another_spelling_of_the_same_page_is_no_loop(serve, start, target, options):
    site = serve({start: redirect(target), target: "here"})
    assert [page.status for page in crawl(site(start), **options)] == [200]


@pytest.mark.parametrize(("raw", "path"), [("/é".encode(), "/%C3%A9"), (b"/\xe9 x", "/%E9%20x")])
def test_a_location_with_raw_bytes_is_followed(serve, raw, path):
    site = serve({"/": Reply(status=302, headers={"Location": raw.decode("latin-1")}), path: ""})
    assert crawl(site.url).run().by_status == {302: 1, 200: 1}


@pytest.mark.parametrize(("status", "method", "body"), [(302, "GET", b""), (307, "POST", b"a=1")])
def test_a_post_turns_into_a_get_unless_the_status_keeps_it(serve, status, method, body):
    site = serve({"/form": redirect("/next", status), "/next": ""})
    crawl(Request.form(site("/form"), {"a": 1})).run()
    assert [(seen.method, seen.body) for seen in site.hits("/next")] == [(method, body)]


def test_sd_follows_the_seeds_redirects(serve):
    site = serve({"/": redirect("/d/"), "/d/": links("x")})
    assert run(site.url, "-sd").stdout == site("/d/x") + "\n"


def test_a_session_id_that_a_redirect_insists_on_is_sent_and_not_reported(serve):
    site = serve({"/": redirect("/?phpsessid=1"), "/?phpsessid=1": links("/a"), "/a": ""})
    pages = site.by_path(crawl(site.url))
    assert (pages["/"].status, pages["/a"].parent) == (200, site.url)


@pytest.mark.parametrize(("status", "reached"), [(200, True), (404, False)])
def test_a_seed_is_judged_by_its_target_even_if_a_sitemap_got_there_first(serve, status, reached):
    def once_the_target_is_fetched(seen):
        wait_until(lambda: site.hits("/home"))
        return redirect("/old")

    site = serve({"/": once_the_target_is_fetched, "/old": redirect("/home"), "/home": status})
    site.pages["/sitemap.xml"] = site("/old")
    problem = crawl(site.url, sitemaps=True).run().problem
    assert problem == (None if reached else f"{site('/home')} failed: HTTP 404")
    assert len(site.hits("/home")) == 1


def test_redirects_to_known_urls_force_no_commits(serve, monkeypatch):
    moved = {f"/old{n}": redirect("/") for n in range(300)}
    site = serve({"/": links(*moved), **moved})
    commits, saves, commit = [], [], Commits.commit
    monkeypatch.setattr(Commits, "commit", lambda self: (commits.append(1), commit(self)))
    stats = crawl(site.url).on("saved", saves.append).run()
    assert stats.pages == 301
    assert len(commits) - len(saves) == 3  # the seeds, the settings and the ending
