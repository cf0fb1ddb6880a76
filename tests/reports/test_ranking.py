"""Search puts first the page that a query names, on both back ends."""

import pytest

from sitewalk import Link, open_store, search
from sitewalk.reports.search import CLOSELY_READ
from sitewalk.store import words
from sitewalk.tasks import to_json
from tests.support.filling import SITE, add, fill, page, paths, writing

pytestmark = pytest.mark.xdist_group("stores")

PROSE = "Other things are described at some length here.\n" * 200
CROWD = CLOSELY_READ + 20


def outlined(path, *headings, **fields):
    outline = {"headings": {"headings": [{"level": 2, "text": text} for text in headings]}}
    return page(path, data=to_json(outline), **fields)


def reference():
    return page(
        "/functions",
        title="Built-ins",
        anchors=to_json(["abs", "print", "asyncio.Queue.put", "größe"]),
        text=f"You may print.\n{PROSE}print(*objects)\nWrites.\nput(item)\nAdds.\nGröße",
    )


@pytest.fixture(scope="module")
def store(new_store):
    crowd = "We print, prepare, and use a foreign key. " * 5
    contents = to_json([Link(SITE + "/constraints", "5.4. Foreign Keys", fragment="FK")])
    location = fill(
        new_store(),
        *(page(f"/crowd/{n}", title=f"How to prepare {n}", text=crowd) for n in range(CROWD)),
        reference(),
        page("/prepare", title="PREPARE | Manual", text=PROSE),
        outlined(
            "/constraints",
            "5.4. Foreign Keys",
            anchors='["FK"]',
            links=contents,
            text=f"5.4. Foreign Keys\n{PROSE}5.4. Foreign Keys\nA foreign key refers.",
        ),
        page("/blog", text="Our pricing, and more pricing.", links="[]"),
        page("/cost", text=f"{PROSE} See the pricing below."),
        page("/", text="Pricing", links=to_json([Link(SITE + "/cost", "Pricing")])),
        page("/about", text="Pricing", links=to_json([Link(SITE + "/cost", "pricing")])),
        page("/new", title="What is new", text="New things."),
        page("/press", text="Some news."),
        page("/walk", title="Walk", text="A walk."),
        page("/diary", text="She was walking in the Straße, past the Wasser."),
        *(page(path, text="twin", digest=b"same") for path in ("/one", "/two", "/three")),
        page("/other", text="twin", digest=b"other"),
        page("/odd", text="odd", data='{"headings": 3}'),
    )
    with open_store(location) as opened:
        yield opened


def shown(hit):
    return hit.link.removeprefix(SITE), hit.to_dict()["snippet"]


@pytest.mark.parametrize(
    ("query", "link", "opening"),
    [
        ("print", "/functions#print", "print(*objects) Writes."),
        ("prepare", "/prepare", "Other things"),
        ('"foreign key"', "/constraints#FK", "5.4. Foreign Keys A foreign key refers."),
        ("asyncio.Queue.put", "/functions#asyncio.Queue.put", "put(item) Adds."),
        ("Queue.put", "/functions#asyncio.Queue.put", "put(item) Adds."),
        ("grösse", "/functions#gr%C3%B6%C3%9Fe", "Größe"),
    ],
)
def test_the_page_that_a_query_names_comes_first_with_its_section(store, query, link, opening):
    found, snippet = shown(search(store, query).hits[0])
    assert found == link
    assert snippet.startswith(opening)


def test_the_text_of_links_to_a_page_lifts_it(store):
    found = paths(search(store, "pricing").hits)
    assert found.index("/cost") < found.index("/blog")


def test_the_exact_form_comes_before_a_title_with_another(store):
    assert paths(search(store, "walking").hits) == ["/diary", "/walk"]
    assert paths(search(store, "news").hits) == ["/press"]
    assert paths(search(store, "new").hits) == ["/new"]


@pytest.mark.parametrize("query", ["strasse", "STRASSE", '"the strasse"', "strass*", "waßer"])
def test_ss_and_sharp_s_are_one(store, query):
    (hit,) = search(store, query).hits
    assert next(text for text, is_match in hit.snippet if is_match).endswith(("Straße", "Wasser"))


def test_identical_pages_are_one_result_and_a_filter_still_finds_the_copy(store):
    results = search(store, "twin")
    assert (results.total, sorted(paths(results.hits))) == (2, ["/one", "/other"])
    assert paths(search(store, "twin", url="/two").hits) == ["/two"]


def test_paging_across_the_reordered_pages_gives_each_once(store):
    hits = [
        hit
        for at in range(0, CROWD + 7, 7)
        for hit in search(store, "print", limit=7, offset=at).hits
    ]
    assert paths(hits) == paths(search(store, "print", limit=500).hits)
    assert len(set(paths(hits))) == CROWD + 1


def test_a_dotted_name_that_no_page_has_is_looked_for_in_parts_and_says_so(store):
    results = search(store, "put.objects")
    assert (results.instead, paths(results.hits)) == ("put objects", ["/functions"])
    assert search(store, '"put.objects"').total == 0
    assert search(store, "Queue.put -writes").total == 0


def test_a_users_own_extractor_named_headings_does_no_harm(store):
    assert paths(search(store, "odd").hits) == ["/odd"]


def test_pages_indexed_without_names_are_ranked_beside_newer_ones(new_store, monkeypatch):
    with writing(new_store()) as writer:
        with monkeypatch.context() as as_released:
            as_released.setattr(words, "_names", lambda record: "")
            add(writer, page("/old", text="We print and print."), reference())
        add(writer, page("/newer", text="We print."))
        assert paths(search(writer.store, "print").hits) == ["/functions", "/old", "/newer"]


def test_a_copy_that_is_crawled_after_a_search_is_folded_in_the_next(new_store):
    with writing(new_store()) as writer:
        add(writer, page("/one", text="twin", digest=b"same"))
        assert search(writer.store, "twin").total == 1
        add(writer, page("/two", text="twin", digest=b"same"), page("/other", text="a twin"))
        assert sorted(paths(search(writer.store, "twin").hits)) == ["/one", "/other"]
