"""`walk_api`, against an API on loopback."""

import json

import pytest

from sitewalk import CrawlError, UsageError, walk_api
from sitewalk.run.api_walk import filled_body, filled_url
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


def test_an_api_that_caps_its_pages_and_gives_no_total_is_walked_whole(serve):
    site = serve({"/api": api(7, size=3)})
    assert list(walk_api(site("/api" + QUERY), page_size=50)) == list(range(7))
    assert site.paths == [f"/api?offset={at}&limit=50" for at in (0, 3, 6)]


def test_so_is_one_that_numbers_its_pages(serve):
    site = serve({"/api?p=1&n=50": answer([0, 1]), "/api?p=2&n=50": answer([2])})
    assert list(walk_api(site("/api?p={page}&n={limit}"), page_size=50)) == [0, 1, 2]


@pytest.mark.parametrize(
    "past_the_end", [404, 400, 204, Reply("[]"), Reply("[0, 1]"), Reply('{"items": null}')]
)
def test_a_short_first_page_is_the_whole_if_no_new_items_follow(serve, past_the_end):
    site = serve({"/api?offset=0&limit=20": answer([0, 1]), "/api": past_the_end})
    assert list(walk_api(site("/api" + QUERY), in_process=True)) == [0, 1]


@pytest.mark.parametrize(
    ("first", "second"), [({"items": [0], "has_more": True}, 404), ({"items": [0]}, 401)]
)
def test_a_failure_after_a_short_first_page_is_not_taken_for_the_end(serve, first, second):
    site = serve({"/api?offset=0&limit=20": answer(first), "/api": second})
    with pytest.raises(CrawlError, match=f"answered HTTP {second}"):
        list(walk_api(site("/api" + QUERY), in_process=True))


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
        ("/api?after={cursor}", {}, "need each other"),
        ("/api", {"cursor_path": "next"}, "need each other"),
        ("/api", {"start": 5}, "start needs"),
        ("/api?page={page}", {"start": "two"}, "whole number"),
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


def answer(value, **headers):
    return Reply(json.dumps(value), headers=headers, type="application/json")


@pytest.mark.parametrize(
    ("pages", "options"),
    [
        ([answer([0, 1]), answer([2])], {}),
        ([answer([0]), answer([1]), answer([2]), answer([])], {}),
        ([answer({"items": [n], "next": n < 2}) for n in range(3)], {}),
        ([answer({"items": [n], "all": 3}) for n in range(3)], {"total_path": "all"}),
    ],
)
def test_page_numbers_are_followed_to_the_end_and_no_further(serve, pages, options):
    site = serve({f"/api?page={n}": page for n, page in enumerate(pages, 1)})
    assert list(walk_api(site("/api?page={page}"), **options)) == [0, 1, 2]
    assert site.paths == list(site.pages)


def test_a_short_first_page_that_tells_of_more_does_not_end_the_walk(serve):
    pages = [{"items": [0, 1], "has_more": True}, {"items": [2], "has_more": False}]
    site = serve({f"/api?page={n}&n=50": answer(page) for n, page in enumerate(pages, 1)})
    assert list(walk_api(site("/api?page={page}&n={limit}"), page_size=50)) == [0, 1, 2]


def test_a_cursor_is_escaped_and_an_empty_page_does_not_end_the_walk(serve):
    site = serve(
        {
            "/api?n=20": answer({"items": [0], "meta": {"next": "a&b=+"}}),
            "/api?after=a%26b%3D%2B&n=20": answer({"items": [], "meta": {"next": 7}}),
            "/api?after=7&n=20": [
                answer({"items": [1], "meta": {"next": 7}}),
                answer({"items": [2]}),
            ],
        }
    )
    items = walk_api(site("/api?after={cursor}&n={limit}"), cursor_path="meta.next")
    assert list(items) == [0, 1, 2]


def test_a_cursor_stays_text_in_any_template():
    cursor, template = 'x"{limit}\\', '{"a": "{cursor}", "b": {cursor}, "c": "<{cursor}>"}'
    body = filled_body(template, "application/json", {"limit": 1}, cursor)
    assert json.loads(body) == {"a": cursor, "b": cursor, "c": f"<{cursor}>"}
    first = filled_body(template, "application/json", {}, None)
    assert json.loads(first) == {"a": None, "b": None, "c": "<>"}
    assert filled_body("c={cursor}&n=1", "application/x-www-form-urlencoded", {}, None) == "n=1"
    assert filled_url("http://a.test/{cursor}", {}, "../x?") == "http://a.test/..%2Fx%3F"


def test_the_link_header_is_followed_when_nothing_else_is_given(serve):
    site = serve(
        {
            "/api": answer([0, 1], Link='</z>; rel="last", <?p=2>; rel="next"'),
            "/api?p=2": answer([2], Link="</api>; rel=prev"),
        }
    )
    assert list(walk_api(site("/api"))) == [0, 1, 2]


def test_a_next_url_that_goes_round_in_a_circle_raises_after_each_item_once(serve):
    site = serve({f"/{n}": answer({"items": [n], "next": str((n + 1) % 3)}) for n in range(3)})
    items = []
    with pytest.raises(CrawlError, match="circle"):
        items.extend(walk_api(site("/0"), next_path="next"))
    assert items == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "problem"), [({}, "give next_path"), ({"next_path": "nxt"}, "it has no nxt")]
)
def test_a_first_page_is_not_taken_for_the_whole(serve, options, problem):
    site = serve({"/api": answer({"items": [0], "links": {"next": "/api?p=2"}})})
    with pytest.raises(CrawlError, match=problem):
        list(walk_api(site("/api"), **options))


@pytest.mark.slow
def test_a_next_url_on_another_site_is_not_followed(serve):
    other = serve({"/": answer([1])}, host="127.0.0.2")
    site = serve({"/api": answer({"items": [0], "next": other.url})})
    with pytest.raises(CrawlError, match="out of scope"):
        list(walk_api(site("/api"), next_path="next"))
    assert not other.requests
