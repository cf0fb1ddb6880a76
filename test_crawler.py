"""The URL forms that the crawler accepts, and its six short flags. More tests are in tests/."""

import sys
import threading

import pytest

from crawler import UsageError, crawl
from sitewalk.config.seeds import parse_seed
from tests.support.commands import rows, run
from tests.support.sites import Reply, links, text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("example.com", "http://example.com/"),
        ("www.example.com/a?b=1#c", "http://www.example.com/a?b=1"),
        ("https://Example.COM:443", "https://example.com/"),
        ("HTTP://example.com", "http://example.com/"),
        ("localhost:8000", "http://localhost:8000/"),
        ("example.com:8080/a", "http://example.com:8080/a"),
        ("127.0.0.1", "http://127.0.0.1/"),
        ("[::1]:8000", "http://[::1]:8000/"),
        ("//example.com/a", "http://example.com/a"),
        (" example.com/a b ", "http://example.com/a%20b"),
        ("bücher.example", "http://xn--bcher-kva.example/"),
        ("me:secret@example.com", "http://me:secret@example.com/"),
    ],
)
def test_accepted_url_forms(typed, meant):
    assert parse_seed(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("", "http://", "not a url", "ftp://example.com", "mailto:a@example.com", "javascript:x"),
        *(
            "http://[::1",
            "example.com:99999",
            "/a/path",
            "./file.html",
            "http//example.com",
            "a..b",
        ),
    ],
)
def test_refused_url_forms(typed):
    with pytest.raises(UsageError, match="not a valid seed"):
        crawl(typed)


def test_a_url_without_a_scheme_is_crawled(serve):
    site = serve({"/": links("/a"), "/a": ""})
    assert run(f"127.0.0.1:{site.port}").stdout.split() == [site.url, site("/a")]


@pytest.mark.parametrize("workers", [1, 2])
def test_w_sets_the_number_of_consumers(serve, tmp_path, workers):
    handler = tmp_path / "pid.py"
    handler.write_text(
        "import os\ndef handler(ctx): ctx.push_data(os.getpid()); ctx.enqueue_links()"
    )
    # A consumer has two slots, so nothing is answered until every consumer holds pages, however
    # long the machine takes to start them.
    all_slots = threading.Barrier(2 * workers, timeout=25)

    def when_all_are_asked(seen):
        all_slots.wait()
        return ""

    pages = dict.fromkeys((f"/{n}" for n in range(8)), when_all_are_asked)
    site = serve({"/": links(*pages), **pages})
    done = run(
        site.url, "-w", workers, "--concurrency", 2 * workers, "--per-host", 8, "--handler", handler
    )
    assert len({pid for row in rows(done.stdout) for pid in row["items"]}) == workers


def test_l_stays_on_the_seeds_domain(serve):
    other = serve({"/": ""}, host="127.0.0.2")
    site = serve({"/": links(other.url)})
    limited = run(site.url, "-l", "--allow-private")
    assert (limited.stdout.split(), other.requests) == ([site.url], [])
    assert "every site" not in limited.stderr
    free = run(site.url, "--allow-private")
    assert free.stdout.split() == [site.url, other.url]
    assert "links to every site" in free.stderr


def test_v_logs_each_request(serve):
    site = serve({"/": links("/gone")})
    assert f"404 {site('/gone')}" in run(site.url, "-v").stderr
    assert "/gone" not in run(site.url).stderr


def test_s_prints_only_results_and_beats_v(serve):
    site = serve({"/": ""})
    done = run("-s", site.url, "-v")
    assert (done.stdout, done.stderr) == (site.url + "\n", "")


def test_r_makes_one_request_at_a_time_a_crawl_delay_apart(serve):
    robots = text("User-agent: *\nCrawl-delay: 0.2\nDisallow: /no")
    site = serve(
        {"/robots.txt": robots, "/": links("/a", "/b", "/c", "/no"), "*": Reply(delay=0.05)}
    )
    run(site.url, "-r", "-w", 4, "--per-host", 8)
    assert site.paths == ["/", "/a", "/b", "/c"]
    assert site.most_at_once == 1
    assert min(site.gaps()) >= 0.2


def test_r_applies_robots_txt_to_the_seed_too(serve):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /"), "/": links("/a")})
    assert "disallowed by robots.txt" in run(site.url, "-r", code=3).stderr
    assert site.paths == []
    assert run(site.url).stdout.split() == [site.url]


def test_sd_prints_one_pages_links_once_each_in_order(serve):
    site = serve(
        {"/": links("/b", "/a", "/b#top", "http://example.test/x", "mailto:a@b.test", "/")}
    )
    assert run(site.url, "-sd").stdout.split() == [
        site("/b"),
        site("/a"),
        "http://example.test/x",
        site.url,
    ]
    assert [seen.path for seen in site.requests] == ["/"]
    assert run(site.url, "-sd", "-l").stdout.split() == [site("/b"), site("/a"), site.url]


def test_r_sd_s_prints_the_robots_allowed_links_and_nothing_else(serve):
    robots = text("User-agent: *\nDisallow: /no")
    other, silent = serve({"/robots.txt": robots}), serve({"/robots.txt": 503})
    site = serve(
        {"/robots.txt": robots, "/": links("/no", "/a", other("/no"), silent("/x"), other("/b"))}
    )
    done = run(site.url, "-r", "-sd", "-s")
    assert (done.stdout, done.stderr) == (f"{site('/a')}\n{other('/b')}\n", "")
    assert (site.paths, len(other.requests), len(silent.requests)) == (["/"], 1, 1)


if __name__ == "__main__":
    sys.exit(pytest.main([__file__]))
