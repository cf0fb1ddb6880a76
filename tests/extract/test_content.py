"""Text and Markdown: no word is lost, none is glued to another, and the furniture is left out."""

import gc
import re
import weakref

import pytest
import turbohtml
from hypothesis import given
from hypothesis import strategies as st

from sitewalk.extract.content import body_text, content, main_markdown, main_text, page_text
from sitewalk.extract.registry import BUILT_IN, built_in
from tests.support.reading import COMMONMARK, URL, page, rendered_words, visible_text, words

PROSE = "<p>" + "Words that make up the story. " * 20 + "</p>"
LINK_TARGET = re.compile(r"\]\((?:https?|mailto):(?:[^\s()]|\([^\s()]*\))*\)")
MARKS = re.compile(r"[][\\*`]|</?(?:code|em|strong)>")


def sphinx_page(file):
    html = file.read_text("utf-8")
    main = html.partition('<div class="body" role="main">')[2].rpartition('class="sphinxsidebar"')
    assert main[0], file
    return page(html), visible_text(main[0] + ">")


def test_markdown_of_the_python_tutorial_has_exactly_the_words_of_the_main_content(python_docs):
    files = sorted(python_docs.glob("tutorial/*.html"))
    assert len(files) > 10
    for file in files:
        document, expected = sphinx_page(file)
        assert rendered_words(document) == words(expected), file


@pytest.mark.slow
def test_markdown_of_all_the_python_docs_keeps_every_word_of_the_main_content(python_docs):
    """Rendering them all takes too long, so Markdown's marks are taken out of both sides."""
    files = sorted(python_docs.rglob("*.html"))
    assert len(files) > 500
    for file in files:
        document, expected = sphinx_page(file)
        assert words(main_text(document)) == words(expected), file
        markdown = LINK_TARGET.sub("]", main_markdown(document))
        found, wanted = (words(MARKS.sub("", text)) for text in (markdown, expected))
        rest = iter(found)
        assert next((word for word in wanted if word not in rest), None) is None, file


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("The <acronym>SQL</acronym> Language", "The SQL Language"),
        ("un<b>believ</b>able", "unbelievable"),
        ("<table><tr><td>a<td>b<tr><th>c<td>d</table>", "a b c d"),
        ("<table><caption>a</caption><tr><td><p>b<p>c<td><ul><li>d<li>e</ul></table>", "a b c d e"),
        ("<table><tr><td>a<tr><td>b<td>c<td>d</table>", "a b c d"),
        ("<table><tr><td>a" * 100, "a " * 100),
        ("<pre>a<br>b\nc</pre>d", "a b c d"),
        ("<dl><dt>a<dt>b<dd>c</dl>", "a b c"),
        ("<fieldset><legend>a</legend>b</fieldset><center>c</center>d", "a b c d"),
        ("<select><option>a<option>b</select><button>c</button><button>d</button>", "a b c d"),
        ("<a href=/x><h2>a</h2><p>b</p></a>", "a b"),
        ("<details><summary>a</summary>b</details><p>c<p hidden>d", "a b c"),
        ("a<script>x</script> b<style>x</style><!-- x --><template>x</template>", "a b"),
        ("<svg><title>x</title><text>a</text><text>b</text></svg>", "a b"),
        ("__init__ *a* &lt;b&gt; [c](d) &amp;copy;", "__init__ a b c d copy"),
        ("<frameset><frame src=a></frameset>", ""),
        ("", ""),
    ],
    ids=lambda value: value[:30],
)
def test_no_word_is_dropped_or_glued(html, expected):
    document = page(html)
    for text in (page_text, main_text, body_text):
        assert words(text(document)) == expected.split()
    assert rendered_words(document) == expected.split()


WRAPPERS = [
    *("<div>{}</div>", "<section>{}</section>", "<blockquote>{}</blockquote>", "<span>{}</span>"),
    *("<ul><li>{}</li></ul>", "<ol><li>{}</li></ol>", "<dl><dd>{}</dd></dl>", "<b>{}</b>"),
    *("<table><tr><td colspan=2>{}</td></tr></table>", "<center>{}</center>", "{}<br>"),
    *("<pre>{}</pre>", "<figure>{}</figure>"),
]
NESTED = st.recursive(
    st.sampled_from(["a", "b ", " c", "d_e"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(WRAPPERS), st.lists(inner, max_size=3).map("".join)
    ),
)


@given(st.lists(NESTED, max_size=4).map("".join))
def test_any_nesting_of_blocks_keeps_its_words(html):
    document, expected = page(html), words(visible_text(html))
    assert words(page_text(document)) == expected
    assert rendered_words(document) == expected


def test_text_has_a_line_for_each_block_and_code_keeps_its_indent():
    html = """<h1>Title<a class="headerlink" href="#t">¶</a></h1><p>one
        <em>two</em></p><table><tr><td>a</td><td>b</td></tr></table><pre>if x:\n    y</pre>"""
    assert page_text(page(html)) == "Title\none two\na b\nif x:\n    y"


SITE = """<header>Banner</header><nav>Menu</nav>
    <main><h1>Story</h1><nav>Crumbs</nav><p>Body</p><aside>Footnote</aside></main>
    <aside>Related</aside><footer>Phone</footer>"""


def test_the_stored_text_leaves_out_only_the_navigation():
    assert page_text(page(SITE)) == "Banner\nStory\nBody\nFootnote\nRelated\nPhone"


def test_the_word_count_leaves_out_the_landmarks_around_the_main_content():
    assert body_text(page(SITE)).split() == ["Story", "Body", "Footnote"]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (SITE, "Story Body Footnote"),
        ("<div>Out</div><div role=main>In</div>", "In"),
        ("<main hidden>Old</main><main>New</main>", "New"),
        ("<main></main><p>Beside", "Beside"),
        ("<main>&nbsp;</main><p>Beside", "Beside"),
        ("<main>One</main><main>Two</main>", "One Two"),
        ("<article>One</article><article>Two</article><footer>Out</footer>", "One Two"),
        ("<p>A long introduction</p><article>Card</article>", "A long introduction Card"),
        ("<div id=menu>Out</div><p>In<div class='x footer'>Out</div>", "In"),
        ("<p>The <span class=menu>File</span> menu", "The File menu"),
        ("<header><h1>Title</h1><nav>Out</nav></header><p>In", "Title In"),
        ("<section><header>Head</header>In</section><header>Out</header>", "Head In"),
        ("<div class=sidebar>All there is</div>", "All there is"),
        ("<noscript><p>All there is</p></noscript>", "All there is"),
        ("<main>a<nav>Out</nav>b</main>", "a b"),
    ],
    ids=lambda value: value[:30],
)
def test_the_main_content_is_found(html, expected):
    assert main_text(page(html)).split() == expected.split()
    assert rendered_words(page(html)) == expected.split()


def test_a_lone_article_that_holds_most_of_the_text_is_the_main_content():
    assert "Subscribe" not in main_text(page(f"<div>Subscribe</div><article>{PROSE}</article>"))


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>T</h2><ol start=3><li>a<li>b</ol>", "## T\n\n3. a\n4. b"),
        ("<pre><code class='language-js'>a &lt; b</code></pre>", "```js\na < b\n```"),
        ("<div class=highlight-c><div><pre>x;</pre></div></div>", "```c\nx;\n```"),
        ("<pre>```\n  x</pre>", "````\n```\n  x\n````"),
        ("<a href='../a b#f'>x</a>", "[x](http://example.test/a%20b#f)"),
        ("<base href=/b/><a href=c>x</a>", "[x](http://example.test/b/c)"),
        ("<a href='#f'>x</a>", f"[x]({URL}#f)"),
        ("<a href='mailto:a@b.test'>x</a>", "[x](mailto:a@b.test)"),
        ("<a href='javascript:go()'>x</a>", "x"),
        ("<img src=i.png alt=x>", "![x](http://example.test/docs/i.png)"),
        ("<img src='data:,' data-src=/i.png alt=x>", "![x](http://example.test/i.png)"),
        ("<img src='data:image/png;base64,AAAA' alt=x>", "x"),
        (
            "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>a|b</table>",
            "| A |  | B |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n|  | 4 | a\\|b |",
        ),
        ("<table><tr><td><h1>T</h1><td><pre>x</pre></table>", "# T\n\n```\nx\n```"),
    ],
    ids=lambda value: value[:30],
)
def test_markdown(html, markdown):
    assert main_markdown(page(html)) == markdown


def test_text_that_looks_like_markup_stays_text_in_markdown():
    markdown = main_markdown(page("<p onclick=x>&lt;script&gt;alert(1)&lt;/script&gt;"))
    assert COMMONMARK.render(markdown) == "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>\n"


@pytest.mark.parametrize(
    "html",
    [
        """<meta name=author content=Ann><meta property=og:site_name content=Daily>
        <meta property=article:published_time content=2024-05-06>""",
        """<script type=application/ld+json>{"@graph": [{"author": [{"name": "Ann"}],
        "datePublished": "2024-05-06", "publisher": {"name": "Daily"}}]}</script>""",
        """<meta name=application-name content=Daily>
        <article><a rel=author href=/a>Ann</a><time datetime=2024-05-06>May</time></article>""",
    ],
    ids=["meta", "json-ld", "markup"],
)
def test_content_has_the_credits(html):
    found = content(page(html))
    assert (found["byline"], found["published_time"], found["site_name"]) == (
        *("Ann", "2024-05-06", "Daily"),
    )


def test_content_makes_up_no_credits():
    assert content(page("<p>Hi")) == {
        "text": "Hi",
        "markdown": "Hi",
        "headline": None,
        "byline": None,
        "published_time": None,
        "site_name": None,
    }


def test_the_page_is_parsed_once_and_its_tree_is_left_as_it_was(monkeypatch):
    html = SITE + "<main><a href=x title=t>x</a><table><tr><td colspan=2><pre>y</table>"
    document = page(html)
    before = document.doc.html
    monkeypatch.delattr(turbohtml, "parse")
    for name in BUILT_IN:
        built_in(name)(document)
    assert document.doc.html == before
    assert main_markdown(document) is main_markdown(document)


def test_a_document_is_not_kept_alive_by_its_results():
    document = page(SITE)
    content(document)
    reference = weakref.ref(document)
    del document
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    "opening",
    [
        *("<div>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<h1><div>", "<main><article>"),
        *("<pre><div class=language-c>", "<td colspan=1000 rowspan=1000>", "<div class=menu>"),
    ],
)
def test_endless_nesting_loses_no_word_and_gives_bounded_output(opening):
    html = "<table>" * opening.startswith("<td") + f"{opening} word " * 2000
    document = page(html)
    for name in BUILT_IN:
        built_in(name)(document)
    assert page_text(document).count("word") == main_markdown(document).count("word") == 2000
    assert len(main_markdown(document)) < 10 * len(html)
