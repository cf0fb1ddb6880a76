"""What a crawl fetches: scope, limits, traps and bodies, judged by what the server saw."""

import itertools
import threading

import pytest

from sitewalk import Request, crawl
from sitewalk.frontier import scope as traps
from tests.support.commands import consumers_of
from tests.support.sites import Raw, Reply, links, redirect


def test_a_crawl_fetches_each_page_once_and_leaves_no_process(serve, tmp_path):
    site = serve(
        {
            "/": links("/a", "/b", "/a#x", "/gone", title="Home"),
            "/a": links("/", "/b?utm_source=a"),
            "/b": links("/a"),
        }
    )
    walk = crawl(site.url)
    pages = site.by_path(walk)
    assert sorted(site.paths) == sorted(pages) == ["/", "/a", "/b", "/gone"]
    home, gone = pages["/"], pages["/gone"]
    assert (home.status, home.title, home.depth, home.parent) == (200, "Home", 0, None)
    assert (home.content_type, home.size) == ("text/html", len(site.pages["/"]))
    assert (gone.status, gone.error, gone.depth, gone.parent) == (404, None, 1, site.url)
    assert (walk.stats.pages, walk.stats.failed, walk.stats.stop_reason) == (4, 0, "done")
    assert consumers_of() == []
    assert list((tmp_path / "state").iterdir()) == []


def test_requests_are_parallel_by_default(serve):
    both = threading.Barrier(2, timeout=60)
    site = serve({"/": links("/a", "/b"), "*": lambda _: str(both.wait())})
    assert crawl(site.url, max_retries=0).run().by_status == {200: 3}
    assert site.most_at_once == 2


def test_a_url_is_requested_byte_for_byte(serve):
    targets = ["/i?z=1&flag&p=/a/", "/a|b[1]?q={x}|%zz", "/%7euser/%2f", "//double", "/e?"]
    site = serve({"*": ""})
    site.pages["/"] = links(*map(site, targets))
    crawl(site.url).run()
    assert sorted(path.replace("%7C", "|", 1) for path in site.paths[1:]) == sorted(targets)


def test_a_trailing_slash_makes_another_page_unless_folded(serve):
    site = serve({"/": links("/d/", "/d"), "/d/": links("x"), "/d/x": ""})
    assert {path: page.status for path, page in site.by_path(crawl(site.url)).items()} == {
        "/": 200,
        "/d/": 200,
        "/d": 404,
        "/d/x": 200,
    }
    assert sorted(site.by_path(crawl(site.url, fold_slash=True))) == ["/", "/d/", "/d/x"]


def test_session_ids_in_links_make_no_new_pages_unless_kept(serve):
    numbers = itertools.count()
    site = serve({"*": lambda _: links(f"/p;jsessionid={next(numbers)}", "/s?sid=42")})
    assert sorted(site.by_path(crawl(site.url))) == ["/", "/p", "/s?sid=42"]
    assert crawl(site.url, keep_params=True, max_pages=9).run().stop_reason == "max_pages"


@pytest.mark.parametrize(
    ("scope", "reached"),
    [
        ("origin", ["example.test"]),
        ("host", ["example.test", "example.test:other"]),
        ("domain", ["example.test", "example.test:other", "sub.example.test"]),
        ("all", ["example.test", "example.test:other", "notexample.test", "sub.example.test"]),
    ],
)
def test_scopes(serve, scope, reached):
    site, other = serve({"*": ""}), serve({"*": ""})
    names = ["example.test", "sub.example.test", "notexample.test"]
    site.pages["/"] = links(
        *(f"//{name}:{site.port}/x" for name in names), f"//example.test:{other.port}/x"
    )
    resolve = dict.fromkeys(names, "127.0.0.1")
    crawl(f"example.test:{site.port}", scope=scope, resolve=resolve, allow_private=True).run()
    hosts = [seen.headers["Host"].partition(":")[0] for seen in site.hits("/x")]
    assert sorted(hosts + ["example.test:other"] * len(other.paths)) == reached


def test_sites_under_a_shared_suffix_are_different_domains(serve):
    site = serve()
    site.pages["/"] = links(f"//a.github.io:{site.port}/x")
    resolve = dict.fromkeys(["a.github.io", "b.github.io"], "127.0.0.1")
    assert crawl(f"b.github.io:{site.port}", resolve=resolve).run().by_skip_reason == {"scope": 1}


def test_exclude_beats_include_and_seeds_need_not_match(serve):
    site = serve({"/": links("/blog/a", "/blog/b.pdf", "/shop"), "*": ""})
    stats = crawl(site.url, include="/blog/", exclude=["glob:*.pdf"]).run()
    assert site.paths == ["/", "/blog/a"]
    assert (stats.skipped, stats.by_skip_reason) == (2, {"exclude": 1, "include": 1})


def test_depth_is_the_shortest_path_whatever_the_timing(serve):
    site = serve(
        {
            "/": links("/a", "/b"),
            "/a": Reply(links("/t"), delay=0.5),
            "/b": links("/c"),
            "/c": links("/t"),
            "/t": links("/u"),
            "/u": links("/too-deep"),
        }
    )
    walk = crawl(site.url, max_depth=3)
    depths = {path: page.depth for path, page in site.by_path(walk).items()}
    assert depths == {"/": 0, "/a": 1, "/b": 1, "/c": 2, "/t": 2, "/u": 3}
    assert (walk.stats.stop_reason, walk.stats.by_skip_reason) == ("done", {"depth": 1})


def test_a_page_limit_is_exact_and_the_rest_stay_queued(serve):
    site = serve({"/": links("/r", *(f"/{n}" for n in range(99))), "/r": redirect("/t"), "*": ""})
    stats = crawl(site.url, max_pages=10, workers=8, per_host=8).run()
    assert (stats.by_status, stats.queued, stats.stop_reason) == (
        {200: 10, 302: 1},
        91,
        "max_pages",
    )
    assert len(site.paths) == 11
    assert crawl(site.url, resume=True, max_pages=None).run().pages == len(site.paths) == 102


def test_a_limit_that_is_not_needed_is_not_the_reason(serve):
    assert crawl(serve({"/": ""}).url, max_pages=1).run().stop_reason == "done"


def test_a_time_limit_stops_a_crawl_that_hangs(serve):
    stats = crawl(serve({"/": Reply(delay=600)}).url, max_time="1s", timeout=600).run()
    assert (stats.stop_reason, stats.queued) == ("max_time", 1)
    assert stats.problem == "no seed ended in a 2xx within the time limit"


def test_queues_longer_than_memory_holds_are_crawled_whole(serve, monkeypatch):
    monkeypatch.setattr("sitewalk.frontier.frontier.MAX_HEAD", 4)
    monkeypatch.setattr("sitewalk.producer.seen._GENERATION", 5)
    site = serve(
        {"*": lambda seen: links(*(f"/{n}" for n in range(min(120, 3 * int(seen.path[1:] or 9)))))}
    )
    assert crawl(site.url).run().pages == 121
    assert len(site.paths) == len(set(site.paths)) == 121


def test_traps_end_and_are_counted(serve, monkeypatch):
    monkeypatch.setattr(traps, "MAX_LINK_DEPTH", 30)
    site = serve(
        {
            "/": links("/more/", "/c?y=1", "/long?"),
            "/c": lambda seen: links(f"/c?y={int(seen.path[5:]) + 1}"),
            "/long": lambda seen: links(seen.path + "x" * 300),
            "*": links("more/"),
        }
    )
    stats = crawl(site.url).run()
    assert stats.by_skip_reason == {"repeated_segments": 1, "trap_depth": 1, "url_length": 1}
    assert stats.stop_reason == "done"


def test_links_past_the_cap_are_counted(serve):
    site = serve({"/": links("/a", "/a", "/b", "/c", "/d"), "*": ""})
    walk = crawl(site.url, max_links=2)
    assert len(site.by_path(walk)["/"].links) == 3
    assert (sorted(site.paths), walk.stats.by_skip_reason) == (["/", "/a", "/b"], {"max_links": 2})


def test_a_duplicate_body_names_the_first_and_keeps_its_own_links(serve):
    site = serve({"/": links("/a/"), "/a/": links("x", "/b/"), "/b/": links("x", "/b/")})
    pages = site.by_path(crawl(site.url))
    assert [pages[path].duplicate_of for path in ("/a/", "/b/")] == [None, site("/a/")]
    assert pages["/b/x"].duplicate_of is None


def test_nofollow_is_obeyed_only_on_request_and_a_plain_link_overrides_it(serve):
    site = serve(
        {
            "/": '<a rel="nofollow" href="/n"></a><a rel=nofollow href=/later></a>'
            + links("/m", "/h", "/p"),
            "/m": '<meta name="ROBOTS" content="noindex, nofollow">' + links("/m2"),
            "/h": Reply(links("/h2"), headers={"X-Robots-Tag": "none"}),
            "/p": links("/later"),
        }
    )
    walk = crawl(site.url, obey_nofollow=True)
    assert sorted(site.by_path(walk)) == ["/", "/h", "/later", "/m", "/p"]
    assert walk.stats.by_skip_reason == {"nofollow": 3}
    assert crawl(site.url).run().pages == 8


def test_no_page_link_or_header_loses_its_siblings(serve):
    ok = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
    odd = {
        "/garbage": Raw(b"\x00\xff not http\r\n\r\n"),
        "/silent": Raw(b""),
        "/binary": Reply(bytes(range(256)) * 9),
        "/headers": Raw(
            ok + b"no colon\r\nSet-Cookie: \xff=\x01; expires=x\r\n\r\n<a href=/found>"
        ),
        "/length": Raw(ok + b"Content-Length: lots\r\n\r\nhello"),
        "/status": Reply(status=999),
        "/type": Reply("<title>x</title>", type=";;;charset=\xff"),
        "/gzip": Reply("not gzip", headers={"Content-Encoding": "gzip"}),
        "/nowhere": Reply(status=302),
        "/mail": redirect("mailto:a@b.test"),
        "/bad": redirect("http://[\x1b[31m"),
        "/empty": Reply(status=204),
    }
    bad_links = links(
        "http://[", "http://127.0.0.1:99999/", "http://", "/\x00", "/%", "http://.:0/"
    )
    site = serve({"/": bad_links + links(*odd, "/last"), **odd, "*": ""})
    pages = site.by_path(crawl(site.url, max_retries=0, scope="origin"))
    assert {*odd, "/found", "/last"} < set(pages)
    errors = {path: page.error.kind for path, page in pages.items() if page.error}
    assert errors == {
        "/garbage": "protocol",
        "/silent": "connection",
        "/gzip": "protocol",
        "/mail": "bad_redirect",
        "/bad": "bad_redirect",
    }
    assert all(page.error.message.isprintable() for page in pages.values() if page.error)


def test_a_body_past_the_cap_is_truncated_and_its_first_links_followed(serve):
    site = serve({"/": links("/a") + " " * 2000 + links("/b")})
    pages = site.by_path(crawl(site.url, max_body="1KB"))
    assert (sorted(pages), pages["/"].size, pages["/"].truncated) == (["/", "/a"], 1000, True)


def test_a_short_body_is_retried_and_then_kept_as_truncated(serve):
    short = Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n" + links("/a").encode().ljust(300))
    site = serve({"/": short, "/a": [short, "whole"]})
    pages = site.by_path(crawl(site.url, base_delay=0, max_retries=2))
    assert (len(site.hits("/")), pages["/"].truncated, pages["/"].size) == (3, True, 300)
    assert (pages["/a"].truncated, pages["/a"].size) == (False, 5)


def test_a_video_is_recorded_from_its_headers(serve):
    sent = []

    def video():
        yield b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\nContent-Length: 2000000000\r\n\r\n"
        for _ in range(2000):
            sent.append(1)
            yield bytes(1_000_000)

    site = serve({"/": links("/film"), "/film": lambda _: Raw(video())})
    film = site.by_path(crawl(site.url))["/film"]
    assert (film.status, film.content_type, film.size) == (200, "video/mp4", 2_000_000_000)
    assert len(sent) < 50


def test_the_soup_parser_crawls_the_same(serve):
    site = serve({"/": links("/a", "/b"), "/a": "<frameset><frame src=/f>"})
    assert sorted(site.by_path(crawl(site.url, parser="soup"))) == ["/", "/a", "/b", "/f"]


def test_a_seed_may_be_labelled_with_a_subclass_of_str(serve):
    class Name(str):
        pass

    seed = Request(serve({"/": ""}).url, label=Name("home"), user_data={"name": Name("x")})
    assert [page.status for page in crawl(seed)] == [200]


@pytest.mark.parametrize(("scope", "paths"), [("domain", []), ("host", ["/"])])
@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"])
def test_the_domain_of_a_machine_is_the_seeds_port(serve, name, scope, paths):
    printer = serve({"/": "Jobs"})
    site = serve({"/": links(f"http://{name}:{printer.port}/", "/a"), "/a": "A"})
    crawl(f"http://{name}:{site.port}/", scope=scope, in_process=True).run()
    assert (site.paths, printer.paths) == (["/", "/a"], paths)


@pytest.mark.parametrize("depth", [None, 3])
def test_the_assets_and_files_of_the_last_pages_are_fetched_under_a_page_limit(
    serve, tmp_path, depth
):
    def page(seen):
        more = "".join(f'<a href="{seen.path.rstrip("/")}/{n}">x</a>' for n in range(4))
        name = seen.path.replace("/", "-")
        return f'{more}<img src="/{name}.png"><a href="/{name}.zip">file</a>'

    site = serve({"*": page, "/robots.txt": 404})
    saving = {"check_assets": True, "download": ".zip", "files": tmp_path}
    crawl(site.url, max_pages=3, max_depth=depth, in_process=True, **saving).run()
    endings = [path.rpartition(".")[2] for path in site.paths if "." in path]
    assert sorted(endings) == ["png"] * 3 + ["zip"] * 3
    assert len(site.paths) == 9
