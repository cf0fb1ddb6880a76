"""The stores that a release wrote keep opening."""

import pytest

from sitewalk import audit, crawl, diff, explain, open_store, search
from tests.promises.stored_crawls import FOLDER, SHOP, shop


@pytest.fixture(params=sorted(path.name for path in FOLDER.glob("format-?.*")))
def released(request, load):
    return load(request.param)


def test_a_released_store_opens_whole_and_can_be_searched_and_resumed(released):
    with open_store(released) as store:
        pages = {page.url.removeprefix(SHOP): page for page in store.pages()}
        assert {path: page.status for path, page in pages.items()} == {
            "/": 200,
            "/old": 301,
            "/kettle": 200,
            "/broken": 500,
            "/gone": 404,
        }
        kettle = pages["/kettle"]
        assert (kettle.data["seo"]["h1"], kettle.html[:7], kettle.parent) == (
            "Kettle",
            "<title>",
            f"{SHOP}/sitemap.xml",
        )
        assert (len(pages["/"].links), pages["/broken"].error.kind) == (6, "http")
        assert [item["title"] for item in store.items()] == ["Shop", "Kettle"]
        assert (store.get_value("logo"), store.state) == (b"\x89PNG", {"note": "kept"})
    for query in ("kettles", "天気", "Who sells a kettle?"):
        assert [hit.title for hit in search(released, query).hits] == ["Kettle"]
    assert explain(released, "/skip").rule == "exclude"
    assert "description_missing" in [finding.check for finding in audit(released).findings]

    with shop() as (proxy, options):
        stats = crawl(store=released, resume=True, max_pages=None, **options).run()
    assert [(seen.method, seen.path, seen.body) for seen in proxy.requests[1:]] == [
        ("GET", f"{SHOP}/later", b""),
        ("POST", f"{SHOP}/order", b"n=2"),
    ]
    assert {seen.headers["Cookie"] for seen in proxy.requests} == {"visitor=1"}
    assert (stats.pages, stats.items, stats.queued, stats.problem) == (7, 4, 0, None)
    assert stats.by_skip_reason == {"exclude": 1, "robots": 1}
    assert search(released, "copper").total == 2
    with open_store(released) as store:
        assert list(store.items())[-1] == {"title": "Thanks", "label": "order", "id": 7}


@pytest.mark.slow
def test_since_and_diff_leave_a_released_store_as_it_is(released, tmp_path):
    def state():
        with open_store(released) as store:
            pages = [page.to_dict() for page in store.pages()]
            return (
                store.db.revision().format,
                pages,
                [path.read_bytes() for path in tmp_path.glob("format-*")],
            )

    before, new = state(), tmp_path / "new.db"
    with shop({f"{SHOP}/kettle": "<title>Pot</title>"}) as (proxy, _):
        options = {"proxy": proxy.origin, "resolve": {"shop.test": "127.0.0.1"}, "max_retries": 0}
        crawl(SHOP, store=new, since=released, **options).run()
    assert f"{SHOP}/kettle" in [change.url for change in diff(released, new).changed]
    assert state() == before
