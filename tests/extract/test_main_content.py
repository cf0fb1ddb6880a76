"""The model drops clutter, and Markdown says what the page shows."""

import subprocess
import sys
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk import crawl
from sitewalk.extract.content import content, main_content, main_markdown, main_text, page_text
from sitewalk.extract.document import Document
from sitewalk.extract.model import Forest, shipped
from sitewalk.extract.registry import BUILT_IN, built_in
from sitewalk.extract.seo import seo
from tests.support.reading import URL, page, rendered_words, words

STORY = [
    f"On day {n} the river rose again, and the people of the valley, who had seen it before, "
    "carried what they could to the ridge. Nobody was hurt, though several barns were lost."
    for n in range(6)
]
MENU = "".join(f"<li><a href=/{n}>Section {n}</a>" for n in range(9))
NEWS = f"""<title>The flood | Daily</title><div><ul>{MENU}</ul></div><main><h1>The flood</h1>
    <div class=entry-content><p>{"<p>".join(STORY[:3])}<figure><img src=/r.png alt=River></figure>
    <h2 id=after>Afterwards</h2><p>{"<p>".join(STORY[3:])}</div>
    <div class=share><a href=/f>Share on Facebook</a> <a href=/t>Tweet</a></div>
    <div class=related-posts><h3>More stories</h3><ul>{MENU}</ul></div>
    <div class=newsletter><p>Subscribe to the letter<form><input><button>Go</button></form></div>
    </main><div><a href=/p>Privacy</a> | © Daily</div>"""


def test_the_model_keeps_the_story_and_text_and_markdown_agree():
    document = page(NEWS)
    assert main_text(document).split("\n") == ["The flood", *STORY[:3], "Afterwards", *STORY[3:]]
    assert rendered_words(document) == words(main_text(document))
    assert "![River](http://example.test/r.png)" in main_markdown(document)
    [(line, anchor)] = main_content(document).outline
    assert (main_markdown(document).split("\n")[line], anchor) == ("## Afterwards", "after")


@pytest.mark.parametrize("at", [0, 3, 6])
@pytest.mark.parametrize(
    "unit",
    [
        "<figure><img src=/a.png><figcaption class=caption>Photo: Ann Lee</figcaption></figure>",
        "<blockquote class=testimonial><p>We will rebuild.<footer>The mayor</footer></blockquote>",
        "<details><summary>Who pays?</summary><div>The county.</div></details>",
        "<div class=faq><button>Is it safe?</button><div class=faq-a>Since Monday.</div></div>",
        "<dl><dt>Depth<dd>3 m<dt>Width<dd>40 m</dl>",
    ],
    ids=lambda unit: unit[1:4],
)
def test_a_figure_quotation_or_answer_beside_the_story_is_kept_whole(unit, at):
    story = [f"<p>{each}</p>" for each in STORY]
    main = f"<main><h1>The flood</h1>{''.join([*story[:at], unit, *story[at:]])}</main>"
    assert main_markdown(page(f"<nav><ul>{MENU}</ul></nav>{main}")) == main_markdown(page(main))


def test_content_markup_keeps_all_of_main(serve):
    site = serve({"/": NEWS})
    for by, has_clutter in (("model", False), ("markup", True)):
        (found,) = crawl(site.url, max_depth=0, content=by, bodies="markdown", extractors="content")
        assert ("Subscribe" in found.markdown) == has_clutter
        assert ("Subscribe" in found.data["content"]["text"]) == has_clutter


def test_the_stored_text_and_the_default_extractors_never_load_the_model():
    program = f"""import sys, sitewalk.consumer.scraper
from sitewalk.extract import content, document, registry
page = document.Document("http://a.test/", {NEWS!a})
content.page_text(page), [registry.built_in(name)(page) for name in registry.DETAILS]
assert not {{"sitewalk.extract.model", "pypdfium2", "markdown_it"}} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_model_is_small_and_carries_its_credit():
    assert len(files("sitewalk.extract").joinpath("content_model.json").read_bytes()) < 500_000
    assert "CC-BY-4.0" in shipped().credit


def test_a_forest_gives_each_block_the_sum_of_its_own_leaves():
    trees = [([0, 1], bytes([0, 10, 200, 255]))] * 300
    forest = Forest([("size", 5), ("other", 0)], trees, scale=1 / 30_000, offset=-1)
    chances = forest.chances({"size": bytes([5, 5, 6, 255]), "other": bytes([0, 1, 0, 9])})
    assert list(chances) == [68, 73, 187, 211]  # the logistic of -1, -0.9, 1 and 1.55


def cases(*rows):
    return pytest.mark.parametrize(("html", "expected"), rows, ids=lambda value: value[:30])


FRACTION = "<mfrac><mi>a</mi><mrow><mi>b</mi><mo>+</mo><mn>1</mn></mrow></mfrac>"
TEX = "<annotation encoding=application/x-tex>x_1^2</annotation>"


@cases(
    ('<div class="nav" role="navigation">x</div><p>Hello', "Hello"),
    ("10<sup>6</sup> of H<sub>2</sub>O, 2<sup>n+1</sup>", "10^6 of H₂O, 2^(n+1)"),
    ("3<sup>1</sup>&frasl;<sub>2</sub> or <sup>1</sup>⁄<sub>4</sub>", "3 1⁄2 or 1⁄4"),
    ("the 1<sup>st</sup> Acme<sup>®</sup>", "the 1st Acme®"),
    (f"<math>{FRACTION}</math>", "a/(b+1)"),
    ("<math><mn>1</mn><mfrac><mn>2</mn><mn>3</mn></mfrac></math>", "1(2/3)"),
    ("<math><msqrt><msup><mi>x</mi><mn>2</mn></msup></msqrt></math>", "√(x^2)"),
    (r"So <script type=math/tex>\frac{a}{b}</script>.", r"So $\frac{a}{b}$."),
    (
        f"<span class=katex><span><math><semantics><mi>x</mi>{TEX}</semantics></math></span>"
        "<span class=katex-html>x12</span></span>",
        "$x_1^2$",
    ),
)
def test_text_and_markdown_change_no_number(html, expected):
    document = page(html)
    assert main_text(document) == main_markdown(document) == page_text(document) == expected


@pytest.mark.parametrize("script", ["", '<script>$RC("B:0","S:0")</script>'])
def test_a_streamed_article_takes_the_place_of_its_placeholder(script):
    document = page(
        '<main><h1>Top</h1><!--$?--><template id="B:0"></template><p>Loading...</p><!--/$-->End'
        f'</main><div hidden id="S:0"><p>The article</p></div>{script}'
    )
    assert main_text(document) == "Top\nThe article\nEnd"
    assert seo(document).excerpt == "Top The article End"


@cases(
    (
        "<table><tr><th>a<th>b<tr><td>1<td rowspan=2>x<tr><td>2",
        "| a | b |\n| --- | --- |\n| 1 | x |\n| 2 |  |",
    ),
    ("<table><tr><th>a<tr><td><p>b<p>c</table>", "| a |\n| --- |\n| b c |"),
    (
        "<div class=language-c><table><tr><td class=linenos><pre>1\n2</pre><td><div><pre>a\nb",
        "```c\na\nb\n```",
    ),
    ("<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>7</pre>", "```\na\n7\n```"),
    ("<pre><span class=line>a</span><span class=line> b</span></pre>", "```\na\n b\n```"),
    ("<pre><span class=line>a</span>\n<span class=line>b</span></pre>", "```\na\nb\n```"),
    ("<pre><div class=token-line>a<br></div><div>b</div></pre>", "```\na\nb\n```"),
    ("<pre><code><span>a</span><span>b</span></code><button>Copy</button></pre>", "```\nab\n```"),
    ("<div><div><span>js</span><button>Copy</button></div><pre>a</pre></div>", "```js\na\n```"),
    ("<pre data-language=rust>a\n\n\n\nb</pre>", "```rust\na\n\n\n\nb\n```"),
    ("<div><p>Go</p><pre>a</pre></div>", "Go\n\n```\na\n```"),
    (
        "<div class=tabbed-set><input><input><div class=tabbed-labels><label>pip</label><label>"
        "conda</label></div><div><div class=tabbed-block>a</div><div class=tabbed-block>b",
        "**pip**\n\na\n\n**conda**\n\nb",
    ),
    (
        "<div><ul role=tablist><li role=tab>npm<li role=tab>yarn</ul>"
        "<div><div role=tabpanel>a</div><div role=tabpanel hidden>b",
        "**npm**\n\na\n\n**yarn**\n\nb",
    ),
    ("<div class=admonition><p class=admonition-title>Note<p>a</div>b", "> **Note**\n>\n> a\n\nb"),
    ("<dl><dt>a<dd>b<dt>c<dd>d</dl>", "**a**\n\nb\n\n**c**\n\nd"),
    ("<ul><li><input type=checkbox checked> a<li><input type=checkbox> b", "- [x] a\n- [ ] b"),
    ("<ul><li>a <input type=checkbox checked></ul>", "- a"),
    ("<object type=image/svg+xml data=/a.svg></object>", "![](http://example.test/a.svg)"),
    ("<img src=blank.gif data-lazy-src=/a.jpg>", "![](http://example.test/a.jpg)"),
    ("<img src=x.gif data-original=/a.jpg>", "![](http://example.test/a.jpg)"),
    ("<img data-srcset='/a.jpg 1x, /b.jpg 2x'>", "![](http://example.test/a.jpg)"),
    ("<img src=/a.jpg srcset='/b.jpg 2x' data-lazy=true>", "![](http://example.test/a.jpg)"),
    ("<h2>1.&nbsp;A <a href=#x>§</a><a href=#x></a></h2>", "## 1. A"),
    ("<strong>Note:</strong>a <code>b</code><code>c</code>", "Note:a `bc`"),
    ("a<svg><text>x axis</text></svg>b", "a b"),
    ("<span class=math>\\(a_1 <b>\\)</span>".replace("<b>", "&lt;b>"), "$a_1 < b>$"),
)
def test_markdown_says_what_the_page_shows(html, expected):
    assert main_markdown(page(html)) == expected


@cases(
    ("<h2 id=a>x</h2>", "a"),
    ("<section id=a><span id=old></span><h2>x</h2>", "a"),
    ("<p>y</p><a name=a></a><h2>x</h2>", "a"),
    ("<div id=a><div><div><h2>x</h2>", "a"),
    ("<h2><a id=a href=#a></a>x</h2>", "a"),
    ("<div id=all><p>y</p><h2>x</h2>", ""),
)
def test_a_heading_has_the_anchor_that_leads_to_it(html, expected):
    assert "".join(anchor for _, anchor in main_content(page(html)).outline) == expected


@pytest.mark.parametrize(
    ("html", "field", "expected"),
    [
        (
            "<title>Big flood | Daily</title><h1>Daily</h1><h1>Big flood</h1>",
            "headline",
            "Big flood",
        ),
        ("<title>The big flood - Daily</title>", "headline", "The big flood"),
        ("<p class=byline>By Ann Lee on May 6, 2024", "byline", "Ann Lee"),
        ("<p class=byline>By Ann Lee on May 6, 2024", "published_time", "2024-05-06"),
        ("<span class=date>6. Mai 2024</span>", "published_time", "2024-05-06"),
        ("<div id=comments><b class=author>Troll</b></div>", "byline", None),
        (
            """<script type=application/ld+json>{"@graph": [{"author": {"@id": "#a"}},
            {"@id": "#a", "name": "Ann"}]}</script>""",
            "byline",
            "Ann",
        ),
    ],
)
def test_credits(html, field, expected):
    assert content(page(html))[field] == expected


TAGS = [
    *("<div class=nav role=navigation>", "<ul role=tablist>", "<li role=tab>", "<p role=tabpanel>"),
    *("<div class=tabbed-labels><label>", "<div hidden id=S:0>", "<template id=B:0></template>"),
    *("<pre>", "<span class=linenos>1", "<table><tr><td>1<td>", "<math><mfrac>", "<sup>", "<svg>"),
    *("<h2 id=a>", "<a href=#a>", "<a class=headerlink>¶</a>", "<code>", "<b>", "<dt class=sig>"),
    *("<div class=admonition>", "<figure><img src=a>", "<main>", "</div>", "</pre>", "</a>", "<p>"),
    *("<span class=math>$", "<button>", "<!--/$-->", "\ufdd00\ufdd1", "x ", STORY[0], MENU),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TAGS), min_size=5, max_size=30).map("".join))
def test_no_page_makes_an_extractor_raise(html):
    document = Document(URL, html)
    results = {name: built_in(name)(document) for name in BUILT_IN}
    assert isinstance(results["content"]["markdown"], str)
