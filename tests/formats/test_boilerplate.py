"""Chunks and Markdown files lose what a template repeats, and keep all that a page says itself."""

import random

import pytest

from sitewalk import crawl, export
from sitewalk.extract.boilerplate import Boilerplate
from sitewalk.extract.content import main_content, slots
from sitewalk.extract.document import Document
from tests.support.commands import rows
from tests.support.sites import Reply, links

MENU = "<nav>" + "".join(f"<a href=/issues/{n}>Menu entry {n}</a>" for n in range(1, 9)) + "</nav>"
LONG = "The dial sticks when the room is cold, and it has to be tapped before it moves again. " * 6


COMMENT = "<div class=comment><div class=words><p>{}</p></div></div>"


def issue(n, comments=(), form=COMMENT):
    said = "".join(map(form.format, comments))
    return f"""<title>Issue {n}</title>{MENU}<main><h1>Widget {n} fails</h1>
        <div class=jump><a href=#end>Jump to the end</a></div>
        <div class=report><p>Turn the dial to {n}. {LONG}<h2>Equipment</h2><p>A rain gauge.</div>
        <div class=comments>{said}</div>
        <div class=side><div class=milestone>No milestone is set.</div>
        <div class=row><div class=name>Weight</div><div class=value>{n} kg</div></div>
        <div class=reference>Reference: tracker/issues#{n}</div></div></main>"""


def cleaned(pages, by="model"):
    """Return each page's Markdown, after learning from them all."""
    documents = [Document(f"http://a.test/tracker/issues/{n}", html) for n, html in pages.items()]
    for document in documents:
        document.content_by = by
    found = [slots(document) for document in documents]
    site = Boilerplate(found)
    return [
        site.cleaned(page, main_content(document).markdown, {})[0]
        for page, document in zip(found, documents, strict=True)
    ]


@pytest.mark.parametrize("by", ["model", "markup"])
def test_what_repeats_outside_the_prose_goes_and_the_rest_stays(by):
    for n, text in enumerate(cleaned({n: issue(n) for n in range(1, 7)}, by), 1):
        assert text.startswith(f"# Widget {n} fails\n\nTurn the dial to {n}.")
        assert "## Equipment\n\nA rain gauge." in text
        assert not any(words in text for words in ("Jump", "milestone", "Reference"))
        assert by == "model" or text.endswith(f"Weight\n\n{n} kg")


@pytest.mark.parametrize("form", [COMMENT, "<div class='comment comment-author-bo'>{}</div>"])
def test_a_short_comment_that_one_page_would_lose_is_kept(form):
    pages = {n: issue(n, [f"Confirmed on rig {n}.", "Same."] * (n % 2), form) for n in range(1, 7)}
    assert "Confirmed" not in main_content(Document("http://a.test/", pages[3])).markdown
    text = cleaned(pages)[2]
    assert "A rain gauge.\n\nConfirmed on rig 3.\n\nSame." in text
    assert text.count("Confirmed") == 1


@pytest.mark.parametrize(
    "repeated",
    [
        "<p>Unplug it first.</p>",
        "<div class='admonition warning'><p>Unplug it first.</p></div>",
        "<p class=caution>Unplug it first.</p>",
        "<section><h2>Safety</h2><p>Unplug it first.</p></section>",
        "<div class=highlight><pre>Unplug it first.</pre></div>",
        "<div class=box>Unplug it first.</div><p>The end.</p>",
    ],
)
def test_a_note_on_every_page_of_a_manual_stays(repeated):
    pages = {n: f"<main><h1>Part {n}</h1><p>About part {n}.</p>{repeated}</main>" for n in range(9)}
    assert all("Unplug it first." in text for text in cleaned(pages))


def test_a_badge_on_most_pages_and_the_text_that_variants_share_stay():
    page = "<main><h1>Kettle {}</h1><div class=about><p>{}</p></div>{}</main>"
    badge = "<div class=sold-out>Sold out</div>"
    texts = cleaned({n: page.format(n, LONG, badge if n < 7 else "") for n in range(10)})
    assert ["Sold out" in text for text in texts] == [n < 7 for n in range(10)]
    assert all("The dial sticks" in text for text in texts)


def test_three_pages_or_copies_of_one_show_no_template():
    assert "milestone" in cleaned({n: issue(n) for n in range(3)}, "markup")[0]
    copies = dict.fromkeys(range(10, 19), issue(1))
    assert "milestone" in cleaned(copies, "markup")[0]


def test_no_word_that_only_one_page_has_is_ever_dropped_or_doubled():
    forms = [
        *("<p>{}</p>", "<div class=a>{}</div>", "<ul><li>{}<li>Same</ul>", "<h2>{}</h2>"),
        *("<ol><li><div class=b>Same</div>{}</ol>", "<blockquote class=c>{}</blockquote>"),
        *("<table><tr><td><div class=d>Same</div><td>{}</table>", "<pre>{}\n\nSame</pre>"),
        *("<div class=e><a href='/x_(y)'>Same</a></div><b>{}</b>", "<div class=f>Same</div>{}"),
    ]
    for seed in range(20):
        chosen = random.Random(seed).choices(forms, k=8)
        body = "".join(form.format(f"own{at}x{{0}}y") for at, form in enumerate(chosen))
        for n, text in enumerate(cleaned({n: f"<main>{body.format(n)}" for n in range(5)})):
            assert [text.count(f"own{at}x{n}y") for at in range(8)] == [1] * 8, seed


def chunks_of(store, tmp_path, **choices):
    export(store, tmp_path / "out", format="chunks", **choices)
    return rows((tmp_path / "out").read_text("utf-8"))


def test_exports_are_the_same_from_any_body_and_order_of_crawl(serve, new_store, tmp_path):
    pages = {f"/tracker/issues/{n}": issue(n, [f"Confirmed on rig {n}."]) for n in range(1, 7)}
    site = serve({path: html.replace("<h2>", "<h2 id=kit>") for path, html in pages.items()})
    first, second = new_store(), tmp_path / "second.db"
    seeds = list(map(site, pages))
    options = {"in_process": True, "include": "/tracker/"}
    crawled = list(crawl(seeds, store=first, bodies="markdown", **options))
    crawl(seeds[::-1], store=second, bodies="html", **options).run()
    found = chunks_of(first, tmp_path)
    assert found == chunks_of(second, tmp_path)
    assert found[1]["url"] == site("/tracker/issues/1#kit")
    assert found[1]["text"].startswith("## Equipment\n\nA rain gauge.\n\nConfirmed on rig 1.")
    assert chunks_of(first, tmp_path, url="issues/1") == found[:2]
    assert not any("slots" in name for name in crawled[0].data)
    export(first, tmp_path / "files", format="markdown")
    files = [path.read_text() for path in (tmp_path / "files").rglob("*.md")]
    assert [("Confirmed" in text, "Jump" in text) for text in files] == [(True, False)] * 6


def test_an_unchanged_page_that_since_reuses_gives_the_same_chunks(serve, tmp_path):
    def page(n):
        def answer(request):
            if request.headers.get("If-None-Match"):
                return Reply("", 304, {"ETag": '"1"'})
            return Reply(issue(n, [f"Confirmed on rig {n}."]), 200, {"ETag": '"1"'})

        return answer

    site = serve({f"/issues/{n}": page(n) for n in range(1, 9)})
    options = {"bodies": "markdown", "in_process": True}
    crawl(site("/issues/1"), store=tmp_path / "a.db", **options).run()
    crawl(site("/issues/1"), store=tmp_path / "b.db", since=tmp_path / "a.db", **options).run()
    assert any(request.headers.get("If-None-Match") for request in site.requests)
    assert chunks_of(tmp_path / "b.db", tmp_path) == chunks_of(tmp_path / "a.db", tmp_path)


def test_views_of_a_page_and_a_listings_quotes_do_not_repeat_it(serve, tmp_path):
    marked = "<meta name=robots content='noindex,nofollow'>"
    posts = {f"/wiki?id={n}": f"<main><h1>Post {n}</h1><p>The gauge read {n} mm." for n in range(4)}
    teaser = "<div class=teaser><a href=/wiki?id={0}>Post {0}</a><p>The gauge read {0} mm.</div>"
    others = {
        "/wiki?id=1&do=edit": marked + "<textarea>== The gauge read 1 mm. ==</textarea>",
        "/wiki?id=1&replyto=3": "<meta name=robots content=noindex>"
        "<link rel=canonical href=/wiki?id=1><p>Reply to: The gauge read 1 mm.",
        "/wiki?do=admin": "<link rel=canonical href=/wiki?id=0><p>Log in first.",
        "/wiki?id=new": marked + "<p>Not indexed yet.",
        "/orders?page=2": marked + "<p>More orders.",
    }
    home = f"<main>{''.join(map(teaser.format, range(4)))}</main><nav>{links(*others)}</nav>"
    site = serve({"/": home, **posts, **others})
    crawl(site.url, store=tmp_path / "a.db", bodies="markdown", in_process=True).run()
    found = chunks_of(tmp_path / "a.db", tmp_path)
    assert [row["url"] for row in found if "read 1 mm" in row["text"]] == [site("/wiki?id=1")]
    assert {site("/wiki?id=new"), site("/orders?page=2")} < {row["url"] for row in found}
    (view,) = chunks_of(tmp_path / "a.db", tmp_path, url="do=edit")
    assert "read 1 mm" in view["text"]


def test_hidden_neighbours_give_the_same_text_at_each_reading():
    html = "<main>" + "<h2>Open</h2><span hidden>Icon</span><div hidden>Closed</div>" * 40
    assert "Closed" not in main_content(Document("http://a.test/", html)).text


def test_a_small_table_is_no_label_and_is_kept():
    table = "<div class=data><table><tr><th>Day<th>Rain<tr><td>Mon<td>{} mm</table></div>"
    pages = {n: issue(n).replace("<h2>", table.format(n) + "<h2>") for n in range(1, 7)}
    assert all(f"| Mon | {n} mm |" in text for n, text in enumerate(cleaned(pages), 1))


def test_a_product_keeps_what_every_other_product_says_too():
    facts = ["£9.99", "In stock", "Ships in two days.", "Made of oak"]
    boxes = "".join(f"<div class=box{'abcd'[at]}>{fact}</div>" for at, fact in enumerate(facts))
    page = "<main><h1>Stool {0}</h1><div class=about><p>It is {0} dm high.</p></div>{1}</main>"
    for text in cleaned({n: page.format(n, boxes) for n in range(8)}):
        assert text.split("\n\n")[2:] == facts


@pytest.mark.parametrize(
    "fact",
    [
        "<div class=place>Location: Berlin</div>",
        "<div class=row><div class=name>Location</div><div class=value>Berlin</div></div>",
        "<div class=facts><dl><dt>Location<dd>Berlin</dl></div>",
        "<div class=facts><table><tr><th>Location<td>Berlin<tr><th>Hours<td>40</table></div>",
    ],
)
def test_a_labelled_value_that_every_page_has_stays(fact):
    page = "<main><h1>Job {0}</h1><div class=a><p>Lead {0}.</div>{1}<div class=b>Apply now.</div>"
    for text in cleaned({n: page.format(n, fact) for n in range(8)}):
        assert "Location" in text and "Berlin" in text
        assert "Apply" not in text


def test_a_value_that_one_page_has_another_in_place_of_stays():
    page = "<main><h1>Job {0}</h1><div class=a><p>Lead {0}.</div><div class=hours>{1}</div>"
    hours = ["Part-time"] + ["Full-time"] * 19
    texts = cleaned({n: page.format(n, each) for n, each in enumerate(hours)})
    assert [text.split("\n")[-1] for text in texts] == hours


def test_a_repeated_heading_over_only_subheadings_stays():
    page = "<main><h1>Part {0}</h1><div class=a><p>Of {0}.</div><div class=b><h2>Next</h2><h3>{0}a"
    assert all("## Next" in text for text in cleaned({n: page.format(n) for n in range(5)}))


def test_the_labels_of_a_form_are_no_values():
    names = ("Name", "Email", "Website")
    form = "".join(f"<div class={name}><label>{name}</label><input></div>" for name in names)
    page = "<main><h1>Post {0}</h1><div class=a><p>Of {0}.</div><div class=reply>{1}</div>"
    pages = {n: page.format(n, form) for n in range(5)}
    assert "Email" in main_content(Document("http://a.test/", pages[0])).markdown
    assert not any("Email" in text for text in cleaned(pages))
