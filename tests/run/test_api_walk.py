"""`walk_api`, against an API on loopback."""

import json

import pytest

from sitewalk import CrawlError, UsageError, walk_api
from tests.support.sites import QUERY, Reply, api, redirect


def test_a_short_page_ends_the_walk_and_parameters_are_sent_as_given(serve):
    site = serve({"/api": api(7)})
    assert list(walk_api(site("/api" + QUERY + "&sessionid=1"), page_size=3)) == list(range(7))
    assert site.paths == [f"/api?offset={at}&limit=3&sessionid=1" for at in (0, 3, 6)]


def test_the_total_saves_the_last_request_of_a_posted_walk(serve):
    site = serve({"/api": api(6, lambda items, total: {"a": [{"b": items}], "n": {"all": total}})})
    items = walk_api(
        site("/api"),
        page_size=2,
        start=2,
        method="POST",
        body='{"offset": {offset}, "limit": {limit}}',
        results_path="a.0.b",
        total_path="n.all",
        header={"X-Key": "k"},
    )
    assert list(items) == [2, 3, 4, 5]
    assert [
        (seen.method, seen.headers["Content-Type"], seen.headers["X-Key"])
        for seen in site.hits("/api")
    ] == [("POST", "application/json", "k")] * 2


def test_an_api_that_gives_more_than_was_asked_repeats_no_item(serve):
    site = serve({"/api": api(100, lambda items, total: items, size=5)})
    assert list(walk_api(site("/api" + QUERY), page_size=2, max_items=12)) == list(range(12))
    assert len(site.paths) == 3


def test_an_api_that_caps_its_pages_is_walked_to_its_total(serve):
    site = serve({"/api": api(7, lambda items, total: {"items": items, "n": total}, size=3)})
    assert list(walk_api(site("/api" + QUERY), page_size=50, total_path="n")) == list(range(7))


@pytest.mark.slow
def test_a_redirected_page_keeps_its_offset(serve):
    site = serve({"/old": lambda seen: redirect(seen.path.replace("old", "new")), "/new": api(3)})
    assert list(walk_api(site("/old" + QUERY), page_size=2)) == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "problem"),
    [
        (404, "answered HTTP 404"),
        ("<p>Sign in", "unexpected answer"),
        (Reply('{"results": [0, 1], "at": "noon"}'), "the API ignores the offset"),
        (Reply('{"cats": [], "dogs": []}'), "give results_path .* among cats, dogs"),
        (Reply(json.dumps([0] * 1000), type="application/json"), "cut off after 500 bytes"),
    ],
)
def test_a_bad_page_raises_after_the_items_before_it(serve, second, problem):
    site = serve({"/api": api(9), "/api?offset=2&limit=2": second})
    items = []
    with pytest.raises(CrawlError, match=problem):
        items.extend(walk_api(site("/api" + QUERY), page_size=2, max_body=500))
    assert items == [0, 1]


@pytest.mark.parametrize(
    ("path", "options", "problem"),
    [
        ("/api", {}, "put {offset}"),
        ("/api" + QUERY, {"page_size": 0}, "at least 1"),
        ("/api" + QUERY, {"handler": print}, "takes no handler"),
        ("/api" + QUERY, {"dealy": 1}, "did you mean delay"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(serve, path, options, problem):
    site = serve()
    with pytest.raises(UsageError, match=problem):
        walk_api(site(path), **options)
    assert not site.requests
