"""Microdata, RDFa and framework state."""

import json
from contextlib import closing

import pytest

from sitewalk import crawl, diff
from tests.support.extracting import extract
from tests.support.sites import Site

MICRODATA = """<div itemscope itemtype="https://schema.org/Product" itemref=brand>
    <h1 itemprop=name>Oak<br>stool<script>x()</script></h1><img itemprop=image src=1.jpg>
    <p itemprop=offers itemscope itemtype=http://schema.org/Offer>
    <span itemprop=price content=12.50>12,50</span><img itemprop=image src=/2.jpg></p></div>
    <p id=brand><b itemprop=brand>Acme</b></p>"""
RDFA = """<div vocab="https://schema.org/" typeof=Product>
    <h1 property=name>Oak stool</h1><img property=image src=1.jpg><b property=brand>Acme</b>
    <div rel="schema:offers"><p typeof="schema:Offer">
    <span property="schema:price" content=12.50>12,50</span><img property=image src=/2.jpg>"""


@pytest.mark.parametrize(("syntax", "html"), [("microdata", MICRODATA), ("rdfa", RDFA)])
def test_an_item_is_written_as_json_ld(syntax, html):
    raw = {
        "@type": "Product",
        "name": "Oak stool",
        "image": "http://example.test/a/1.jpg",
        "brand": "Acme",
        "offers": {"@type": "Offer", "price": "12.50", "image": "http://example.test/2.jpg"},
    }
    found = extract("schema", html)
    assert found["blocks"] == [{"types": ["Product"], "raw": raw, "syntax": syntax}]
    assert (found["types"], found["has_schema"]) == (["Product"], True)


def test_open_graph_and_an_editors_notes_are_no_items():
    html = "<meta property=og:title content=A><p typeof=mw:File><i property=mw:x>a</i><p itemscope>"
    assert extract("schema", html)["blocks"] == []


def test_items_that_refer_to_each_other_give_bounded_output():
    ids = " ".join(f"i{n}" for n in range(30))
    item = '<p id=i{} itemprop=a itemscope itemref="{}"></p>'
    html = f'<p itemscope itemref="{ids}"></p>' + "".join(item.format(n, ids) for n in range(30))
    assert 100 < len(json.dumps(extract("schema", html))) < 100_000


def test_microdata_is_no_change_beside_a_store_that_has_none(tmp_path):
    types = []
    with closing(Site({})) as site:
        for name, html in ("old", MICRODATA.replace("itemscope", "")), ("new", MICRODATA):
            site.pages = {"/": html}
            (page,) = crawl(site.url, store=tmp_path / name, workers=1)
            types.append(page.data["schema"]["types"])
    assert types == [[], ["Product"]]
    changed = diff(tmp_path / "old", tmp_path / "new").changed
    assert not any("schema_types" in page.fields for page in changed)


def script(code):
    return extract("state", f"<meta charset=utf-8><script>{code}</script>")


def test_json_scripts_are_named_by_their_ids():
    html = """<script id=__NEXT_DATA__ type=application/json>{"props": {"a": 1}}</script>
        <script type=application/json>[1]</script><script type=application/json>[2]</script>
        <script type=application/json>{broken</script><script type=application/ld+json>[3]</script>
        <div data-page='{"props": 4}'>"""
    assert extract("state", html) == {
        "__NEXT_DATA__": {"props": {"a": 1}},
        "json": [1],
        "json#2": [2],
        "data-page": {"props": 4},
    }


def test_a_stream_gives_the_same_rows_wherever_it_is_cut():
    stream = ':HL["a.css"]\n1:I[7,[]]\n2:T7,crè\nme3:{"text":"$2"}\n'
    for cut in range(len(stream)):
        pushes = (json.dumps([1, chunk]) for chunk in (stream[:cut], stream[cut:]))
        html = "".join(f"<script>self.__next_f.push({each})</script>" for each in pushes)
        assert extract("state", html) == {"__next_f": {"2": "crè\nme", "3": {"text": "$2"}}}


def test_nuxt_3s_table_is_written_out():
    table = [["Reactive", 1], {"a": 2, "b": 3, "self": 1, "no": -1}, 7, [2, 4], ["Date", "2020"]]
    html = f"<script type=application/json id=__NUXT_DATA__>{json.dumps(table)}</script>"
    expected = {"a": 7, "b": [7, "2020"], "self": None, "no": None}
    assert extract("state", html) == {"__NUXT_DATA__": expected}


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('window.S = {"a": [1.5, null]};', {"a": [1.5, None]}),
        ("var S = {a: 'it\\'s', b: !0, c: void 0,}\nrun()", {"a": "it's", "b": True, "c": None}),
        ("window['S'] = JSON.parse('{\\x22a\\x22: \"\\ud83d\\ude00\"}')", {"a": "😀"}),
        (
            'window.S=(function(a,b){b.id=a;return {x:[a,"a"],y:b}}(1,{}));',
            {"x": [1, "a"], "y": {"id": 1}},
        ),
        ('window.S = [NaN, "\\ud800", 1e999]', [None, "\ufffd", None]),
    ],
)
def test_assigned_literals(code, value):
    assert script(code) == {"S": value}


@pytest.mark.parametrize(
    "code",
    [
        "{a: run()}",
        "[1].map(f)",
        "{a: 1 + 1}",
        "{a: b}",
        "(function(){run()})()",
        '{"a',
        "[" * 9999,
    ],
    ids=range(7),
)
def test_code_is_left_out(code):
    assert script(f"window.S = {code}") == {}


def test_a_payload_that_doubles_at_each_level_is_dropped():
    table = json.dumps([[n + 1, n + 1] for n in range(50)])
    assert (
        extract("state", f"<script type=application/json id=__NUXT_DATA__>{table}</script>") == {}
    )
