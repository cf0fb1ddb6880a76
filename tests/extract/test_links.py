"""Both link finders, on the markup that trips crawlers up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk import Document, Headers, extract_links, resolve_url
from sitewalk.extract.resolver import Resolver
from sitewalk.extract.soup import find_links_with_soup

PAGE = "http://a.test/a/b/"


@pytest.fixture(params=["turbohtml", "soup"])
def find(request):
    if request.param == "soup":
        return lambda html: find_links_with_soup(Document(PAGE, html))
    return lambda html: extract_links(html, PAGE)


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ('<base href="/d/"><base href="/e/"><a href="x">', ["/d/x"]),
        ('<a href="x"><base target=_top><base href="../c/">', ["/a/c/x"]),
        ('<base href="javascript:0"><a href="x">', ["/a/b/x"]),
        ('<a href=" /x "><a href="/\ny\t">', ["/x", "/y"]),
        ('<a href="?a=1&copy=2&amp;b=3">', ["/a/b/?a=1&copy=2&b=3"]),
        ('<A HREF=/up href="/second">', ["/up"]),
        ('<a href="">x</a><a href="#f">y</a><a>z</a>', ["/a/b/", "/a/b/"]),
        ('<a href="\\x\\y">', ["/x/y"]),
        ('<a href="http://[bad"><a href="tel:1"><a href="data:,x"><a href="/ok">', ["/ok"]),
        ('<map><area href="/m"></map><iframe src="/i"></iframe><img src="/no">', ["/m", "/i"]),
        ('<frameset><frame src="/f"></frameset>', ["/f"]),
        ("""<meta http-equiv="Refresh" content="0; URL='/r'">""", ["/r"]),
        ('<meta http-equiv=refresh content="5"><meta http-equiv=refresh content="1,/s">', ["/s"]),
        ('<meta http-equiv=refresh content="3x;url=a">', []),
        ('<!-- <a href="/c"> --><script>"<a href=/s>"</script><a href="/ok">', ["/ok"]),
        ('<table><a href="/one"><tr><td><b><a href="/two">', ["/one", "/two"]),
    ],
)
def test_links_are_found_as_a_browser_finds_them(find, html, paths):
    assert list(dict.fromkeys(link.url for link in find(html))) == [
        "http://a.test" + path for path in dict.fromkeys(paths)
    ]


def test_a_link_has_its_text_rel_fragment_and_line(find):
    first, second = find(
        '<a rel="NoFollow  ugc" href="/x#top"> A\n<b>b</b></a><a href=y><img alt=Logo>'
    )
    assert (first.text, first.rel, first.kind, first.fragment) == (
        "A b",
        "nofollow ugc",
        "a",
        "top",
    )
    assert (second.text, second.line) == ("Logo", 2)


def test_a_query_is_encoded_as_its_page_is(find):
    (link,) = find('<meta charset="windows-1252"><a href="/é?q=é">'.encode("cp1252"))
    assert link.url == "http://a.test/%C3%A9?q=%E9"


@pytest.mark.parametrize(
    ("charset", "body"),
    [
        ("iso-8859-1", b"\xef\xbb\xbf" + "<title>é雨</title>".encode()),
        ("utf-8", "<title>é雨</title>".encode("utf-16")),
        ('"GBK"', "<meta charset=utf-8><title>é雨</title>".encode("gbk")),
        ("no-such-charset", "<meta charset=gbk><title>é雨</title>".encode("gbk")),
        (None, "<title>é雨</title>".encode()),
    ],
)
def test_the_charset_is_the_boms_then_the_headers_then_the_metas_then_a_guess(charset, body):
    content_type = f"text/html; charset={charset}" if charset else "text/html"
    document = Document(PAGE, body, headers=Headers({"Content-Type": content_type}))
    assert document.title == "é雨"
    assert "<title>é雨</title>" in document.text


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"//.?#% \\:-_aZ1é", "..", "%2e", "http:"]), max_size=8).map("".join)
)
def test_the_resolvers_caches_and_short_cuts_change_no_result(href):
    for base in (PAGE, PAGE + "c?d", "https://b.test:8/"):
        for each in (href, "/" + href):
            assert Resolver(base)(each) == resolve_url(base, each)


def test_deeply_nested_markup_keeps_its_links():
    assert len(extract_links("<div>" * 200_000 + '<a href="/x">', PAGE)) == 1
