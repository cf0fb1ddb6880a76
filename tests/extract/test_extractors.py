"""The built-in extractors, and `--select`."""

import csv
import io
import json
import random
import tracemalloc

import pytest

from sitewalk import Document, UsageError, crawl
from sitewalk.extract import minhash
from sitewalk.extract.minhash import similar_pairs
from sitewalk.extract.registry import GENERAL
from sitewalk.extract.select import Selection
from sitewalk.extract.seo import spaced
from tests.support.commands import run
from tests.support.extracting import URL, extract


def fingerprint(words):
    return minhash.fingerprint(spaced(" ".join(words)))


@pytest.mark.parametrize("name", GENERAL)
@pytest.mark.parametrize("html", ["", "<frameset>", b"\xff\xfe\x00\xd8<\x00", "<a href><img><h1>"])
def test_any_page_gives_the_same_fields_as_json(name, html):
    assert json.loads(json.dumps(extract(name, html))).keys() == extract(name, "<p>x").keys()


def test_seo():
    html = """<title> A\n title </title><meta name=Description content=" Said  here ">
        <nav>Menu</nav><h1 aria-hidden=true>Logo</h1>
        <main><h1>Big<br>news<a class=headerlink href=#x>¶</a></h1><p>one two</p></main>"""
    assert extract("seo", html) == {
        "title": "A title",
        "description": "Said here",
        "h1": "Big news",
        "word_count": 5,
        "article_word_count": 4,
        "excerpt": "Big news one two",
        "fingerprint": None,
    }


def test_seo_counts_japanese_by_characters_and_cuts_the_excerpt():
    found = extract("seo", "<p>" + "東京の天気 is fine " * 100)
    assert found["article_word_count"] == 700
    assert found["excerpt"] == ("東京の天気 is fine " * 100)[:300]


def test_headings():
    found = extract("headings", f"<h2>a</h2><h1>b</h1><h3>{'c' * 300}</h3><h1 aria-hidden=true>")
    assert [(each["level"], each["text"]) for each in found["headings"]] == [
        (2, "a"),
        (1, "b"),
        (3, "c" * 200),
    ]
    assert found["counts"] == {"h1": 1, "h2": 1, "h3": 1, "h4": 0, "h5": 0, "h6": 0}


@pytest.mark.parametrize(
    ("levels", "issues"),
    [
        ("1232", []),
        ("", ["missing_h1"]),
        ("121", ["multiple_h1"]),
        ("21", ["h1_not_first"]),
        ("13", ["skipped_levels"]),
    ],
)
def test_heading_issues(levels, issues):
    found = extract("headings", "".join(f"<h{level}>x</h{level}>" for level in levels))
    assert [name for name, present in found["issues"].items() if present] == issues


def test_an_images_long_attribute_names_are_not_remembered():
    extract("images", "<img>")
    tracemalloc.start()
    try:
        for number in range(20):
            found = extract("images", f"<img {'x' * 100_000}{number} data-src=/a.png>")
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert found["images"][0]["src"] == "http://example.test/a.png"
    assert kept < 500_000


def test_images():
    html = """<img src=a.png alt=A width=1 height=2 loading=LAZY><img src=/b.png alt>
        <img src="data:," data-src=/c.png>"""
    found = extract("images", html)
    assert found["images"][0] == {
        "src": "http://example.test/a/a.png",
        "alt_status": "present",
        "alt": "A",
        "width": "1",
        "height": "2",
        "loading": "lazy",
    }
    assert [(each["src"], each["alt_status"]) for each in found["images"][1:]] == [
        ("http://example.test/b.png", "decorative"),
        ("http://example.test/c.png", "missing"),
    ]
    assert found["counts"] == {
        "total": 3,
        "missing": 1,
        "decorative": 1,
        "present": 1,
        "lazy_loaded": 1,
    }


def test_meta():
    html = """<link rel=Canonical href=../b><link rel=alternate hreflang=de href=/de>
        <link rel=alternate href=/feed><meta property=og:title content=T>
        <meta name=twitter:card content=summary><meta name=viewport content="width=1">"""
    found = extract("meta", html)
    assert not any(found.pop("robots").values())
    assert found == {
        "canonical": "http://example.test/b",
        "canonical_count": 1,
        "open_graph": {"title": "T"},
        "twitter_card": {"card": "summary"},
        "hreflang": [{"hreflang": "de", "href": "http://example.test/de"}],
        "viewport": "width=1",
        "html": {"relative_hreflang": "/de", "hidden_letters": 0},
    }


def test_a_canonical_may_come_in_a_header():
    header = ("Link", '</s.css>; rel=preload, </b>; rel="canonical"')
    assert extract("meta", "", header)["canonical"] == "http://example.test/b"


@pytest.mark.parametrize(
    ("content", "header", "said"),
    [
        ("NoIndex,nosnippet", "", ["noindex", "nosnippet"]),
        ("none", "", ["noindex", "nofollow"]),
        ("max-image-preview: none", "", []),
        ("", "noarchive", ["noarchive"]),
        ("", "otherbot: noindex", []),
    ],
)
def test_robots_directives(content, header, said):
    found = extract("meta", f'<meta name=robots content="{content}">', ("X-Robots-Tag", header))
    assert [name for name, value in found["robots"].items() if value is True] == said


def test_schema_keeps_the_good_blocks_and_says_where_the_bad_ones_are():
    good = {"@graph": [{"@type": ["A", "B"]}, {"@type": "A", "part": {"@type": "Inner"}}]}
    blocks = (json.dumps(good), "{broken", "[" * 100 + "]" * 100, "[" * 100_000)
    found = extract(
        "schema", "\n".join(f"<script type=application/ld+json>{b}</script>" for b in blocks)
    )
    assert found["blocks"] == [{"types": ["A", "B"], "raw": good}]
    assert (found["types"], found["has_schema"]) == (["A", "B"], True)
    assert [error["line"] for error in found["errors"]] == [2, 3, 4]


def test_links():
    html = "<a href=b#x>B</a><a href=b>Again</a><a href=#top>Top</a><a href=//o.test rel=ugc>O</a>"
    assert extract("links", html) == {
        "internal": [{"url": "http://example.test/a/b", "text": "B", "rel": ""}],
        "external": [{"url": "http://o.test/", "text": "O", "rel": "ugc"}],
    }


def words(seed, count):
    return [f"w{number}" for number in random.Random(seed).choices(range(5000), k=count)]


@pytest.mark.parametrize("length", [60, 300, 3000])
def test_fingerprints_pair_slight_edits_and_not_texts_that_share_two_thirds(length):
    texts = []
    for seed in range(30):
        text, other = words(seed, length), words(-seed - 1, length)
        edited, kept = length // 50, length * 2 // 3
        texts += [text, text[:-edited] + other[:edited], text[:kept] + other[kept:]]
    pairs = [pair[:2] for pair in similar_pairs([fingerprint(text) for text in texts])]
    assert pairs == [(at + 1, at) for at in range(0, 90, 3)]


def test_the_fingerprint_recipe_never_changes():
    assert fingerprint([f"Word{number}" for number in range(200)]) == (
        "QNVwwOyx4SIOy1JV67nU+kQxSQAW6l32LHS+8ZlIyb0D5vjccGqWMzzD963tV/KiQstb1dROLIzapUshgl+tUQ=="
    )
    assert fingerprint([f"Word{number}" for number in range(5000)]) == (
        "MiwnuHxtBz6LBtM1zQE4jXKYvuOTQ06YSKqmmpxILWAidtvh7Xdhbb3+7KcZG1Ii/vWUtV5sXHNhtU1El4mtcA=="
    )


def test_a_fingerprint_ignores_case_and_where_lines_end():
    text = " ".join(words(1, 200)).encode()
    assert minhash.fingerprint(text) == minhash.fingerprint(text.upper().replace(b" ", b"\n"))


SHOP = """<base href=/shop/><h1>Tea<br>pots<script>x()</script></h1><script id=d>{"a": 1}</script>
    <ul><li><a href=1 data-sku=A>One</a><li><a href=2>Two</a></ul><a href="mailto:a@b.test">M</a>"""


@pytest.mark.parametrize(
    ("name", "selector", "value"),
    [
        ("x", "h1", "Tea pots"),
        ("x", "li", "One"),
        ("x[]", "li", ["One", "Two"]),
        ("x", "li a@href", "http://example.test/shop/1"),
        ("x[]", "a@data-sku", ["A"]),
        ("x", 'a[href$="@b.test"]', "M"),
        ("x", "a[href^=mailto]@href", "mailto:a@b.test"),
        ("x", "script#d", '{"a": 1}'),
        ("x", "table", None),
        ("x[]", "table", []),
    ],
)
def test_select(name, selector, value):
    assert Selection.parse(name, selector)(Document(URL, SHOP)) == value


@pytest.mark.parametrize("selector", ["", "a[", "a@", "@href", "a:nope"])
def test_a_bad_selector_is_refused_by_name(selector):
    with pytest.raises(UsageError, match="select price"):
        Selection.parse("price", selector)


def test_select_adds_columns(serve):
    site = serve({"/": SHOP})
    flags = ("--select", "name=h1", "--select", "link=li a@href", "--max-depth", 0, "-f", "csv")
    (row,) = csv.DictReader(io.StringIO(run(site.url, *flags).stdout))
    assert (row["name"], row["link"]) == ("Tea pots", site("/shop/1"))


def test_an_extractor_that_raises_spoils_only_its_own_field(serve):
    def broken(document):
        raise KeyError("price")

    def items(document):
        return len(document.doc.select("li"))

    site = serve({"/": SHOP})
    (page,) = crawl(site.url, max_depth=0, extractors=[broken, "content", items])
    assert page.ok
    assert page.data["broken"] == {"error": "KeyError: 'price'"}
    assert page.data["items"] == 2
    assert f"[One]({site('/shop/1')})" in page.data["content"]["markdown"]
