"""The URLs that a browser would load from CSS, and no others."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitewalk.standards.css import CssUrl, css_urls, decode_css


def hrefs(css):
    return [url.href for url in css_urls(css)]


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("a{b:url(x.png)}", ["x.png"]),
        ("b: URL(  'x y.png' ), Url(\n z.png\n)", ["x y.png", "z.png"]),
        ("""b:url("it's(1).png") url('"q".png')""", ["it's(1).png", '"q".png']),
        (r"b:url(a\ b\).png) url('\63 af\e9\'.png')", ["a b).png", "café'.png"]),
        ("b:url('long\\\nname.png')", ["longname.png"]),
        (r"b:\75rl(x.png)", ["x.png"]),
        ("b:url(a/*b*/c.png)", ["a/*b*/c.png"]),
        ("b:url(a;b{c}.png)", ["a;b{c}.png"]),
        ('content:"/*";b:url(x.png);content:"*/"', ["x.png"]),
        ("/* it's */ b:url(x.png)", ["x.png"]),
        ("content:'open\n;b:url(x.png)", ["x.png"]),
        ("@media print{a{b:url(x.png)}}", ["x.png"]),
        ('@font-face{src:local("A"),url(a.woff) format("woff")}', ["a.woff"]),
        (
            'b:image-set("a.avif" type("image/avif"),url(b.png) 2x,"c.png" 3x)',
            ["a.avif", "b.png", "c.png"],
        ),
        ("@import 'a.css' supports(b:url(x.png));@IMPORT url(b.css) print;", ["a.css", "b.css"]),
        ('@charset "utf-8";@import/**/"a.css"', ["a.css"]),
        (":root{--a:url(/x.png);--b:url(relative.png)}", ["/x.png"]),
        (r"b:url(bad url\)url(no.png) url(x.png)", ["x.png"]),
    ],
)
def test_urls_are_read_as_a_browser_reads_them(css, expected):
    assert hrefs(css) == expected


@pytest.mark.parametrize(
    "css",
    [
        "/* b:url(x.png); @import 'a.css'; */",
        "/* never closed url(x.png)",
        'content:"url(x.png)"',
        'a[href="url(x.png)"]{}',
        "b:my-url(x.png) éurl(x.png) #url(x.png) url (x.png)",
        "b:url() url('') url(' ') url(#id) url('#id')",
        "b:url(var(--x)) url(a b) url(a'b)",
        "b:url(cut-off.pn",
        "@import 'cut-off.cs",
        "@namespace svg url(http://www.w3.org/2000/svg);",
        "@-moz-document url(http://a.test/){}",
        "@supports (b:url(x.png)){}",
        "a{behavior:url(PIE.htc)}",
        r"b:url(\0) url(\d800) url(\110000)",
    ],
)
def test_what_no_browser_loads_is_no_url(css):
    assert hrefs(css) == []


def test_each_url_has_its_line_whatever_ends_the_lines():
    css = "@import 'a.css';\r\n/*\n*/\ra{\f b:url(x.png),\n\nurl(y.png)}"
    assert list(css_urls(css)) == [
        *(CssUrl("a.css", 1, True), CssUrl("x.png", 4, False), CssUrl("y.png", 6, False))
    ]


@pytest.mark.parametrize(
    ("body", "declared", "expected"),
    [
        ("b:url(é)".encode(), None, ["é"]),
        ("b:url(é)".encode("utf-16"), "latin1", ["é"]),
        ('@charset "utf-8";b:url(é)'.encode("latin1"), "latin1", ["é"]),
        ('@charset "latin1";b:url(é)'.encode("latin1"), None, ["é"]),
        ('@charset "utf-16";b:url(é)'.encode(), None, ["é"]),
        ("b:url(é)".encode("latin1"), None, []),
    ],
)
def test_a_url_is_decoded_rightly_or_not_at_all(body, declared, expected):
    assert hrefs(decode_css(body, declared)) == expected


@pytest.mark.parametrize("piece", ["url(", "url( ", "/*a", "(", "\\", "\\a", "'\"", "a", "url('"])
def test_a_long_run_of_openings_ends(piece):
    assert hrefs("b:url(x);" + piece * 200_000)[:1] == ["x"]


PIECES = ("url(", "@import", "/*", "*/", *"\\'\"(){};\n\r\0 a1é#", "image-set(")


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_urls_that_can_be_stored(css):
    for url in css_urls(css):
        assert url.href.encode()
        assert 1 <= url.line <= len(css.splitlines())
