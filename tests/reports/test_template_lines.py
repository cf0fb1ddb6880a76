"""A template's text is still found, but a page's own text comes first."""

import pytest

from sitewalk import crawl, open_store, search
from sitewalk.reports.passages import PageText
from sitewalk.reports.template_lines import template_lines
from tests.support.filling import outlined
from tests.support.sites import links

DIALOG = "Do you really want to delete this issue?"
SIDEBAR = "".join(f"<div>The {name} of this page is not set.</div>" for name in "abcdefgh")
FILLER = "<p>" + "The dial sticks when the room is cold. " * 30
HOW = "To delete one, ask an owner to open the issue."


def issue(n, said="", title=None):
    return f"""<title>{title or f"Widget {n}"}</title><div class=page><h1>Widget {n} fails</h1>
        <div>{DIALOG}</div><h2>Report</h2><p>Turn it to {n}.{said}
        {SIDEBAR}<div>Open at nine.</div>"""


def crawled(serve, location, pages):
    site = serve({"/": links(*pages), **pages})
    crawl(site.url, store=location, in_process=True).run()
    return location


@pytest.fixture
def store(serve, new_store):
    pages = {f"/{n}": issue(n) for n in range(6)}
    return crawled(serve, new_store(), {**pages, "/how": issue(9, f"{FILLER}<p>{HOW}")})


def test_a_pages_own_words_come_before_a_dialog_that_every_page_has(store):
    first = search(store, "How do I delete an issue?").hits[0]
    assert first.url.endswith("/how") and first.text.endswith(HOW)
    (hit,) = search(store, "delete issue", url="/how").hits
    assert HOW in hit.text and DIALOG not in hit.text


def test_what_only_the_template_says_is_found(store):
    results = search(store, "open nine")
    assert results.total == 7
    assert all("Open at nine." in hit.text for hit in results.hits)


def test_revisions_of_one_page_show_no_template(serve, tmp_path):
    pages = {f"/{n}": issue(n, title="Widget") for n in range(6)}
    with open_store(crawled(serve, tmp_path / "a.db", pages)) as store:
        assert not template_lines(store)


def test_a_templates_line_is_embedded_with_one_passage():
    said = set()
    texts = []
    for name in ("Oak", "Ash"):
        source = f"# {name}\nFree returns\nOf {name}.\n## Us\nOpen at nine."
        page = PageText(outlined("/", source), {"Free returns"})
        texts.append(page.in_context(*next(page.passages()), said))
    assert texts == ["Oak\nFree returns\nOf Oak.", "Ash\nOf Ash."]
