"""Text, main content and `--select` give what a visitor sees."""

import pytest

from sitewalk.extract.content import main_markdown, main_text, marked_text, page_text
from sitewalk.extract.select import Selection
from tests.support.reading import page

SHADOW = "<template shadowrootmode=open>Costs <slot name=price>nothing</slot> euros</template>"


def selected(html, name="x"):
    return Selection.parse(name, ".x")(page(html))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<span hidden>99</span><span style="display:none">88</span>15', "15"),
        ('<i style="color:red; VISIBILITY: hidden">9</i>15', "15"),
        ('<i hidden style="display:inline">1</i>5', "15"),
        ("<style>.a, p .q{display:none}</style><i class=a>9</i>15", "15"),
        (
            "<style>.a{display:none}@media(width>1px){.a{display:inline}}</style><i class=a>1</i>5",
            "15",
        ),
        ("<style>@media print{.a{display:none}}</style><i class=a>1</i>5", "15"),
        ('<i class="d-none">9</i><i class="hidden md:inline">1</i>5', "15"),
        ("<span>$15.99</span><span aria-hidden=true>$15<i>99</i></span>", "$15.99"),
        ("<span aria-hidden=true>4</span> stars", "4 stars"),
        ('<span style="display:flex"><span>Weight</span><span>2 kg</span></span>', "Weight 2 kg"),
        (f"<span>{SHADOW}<i slot=price>40</i>unslotted</span>", "Costs 40 euros"),
        (f"<span>{SHADOW}</span>", "Costs nothing euros"),
        ('a<iframe srcdoc="<title>t</title><p>framed"></iframe>', "a framed"),
    ],
)
def test_every_text_is_what_a_visitor_reads(html, expected):
    document = page(f"<div class=x>{html}</div>")
    for read in (page_text, marked_text, main_text, Selection.parse("x", ".x")):
        assert " ".join(read(document).split()) == expected


@pytest.mark.parametrize(
    "panel",
    [
        "<div role=tabpanel hidden>Inside</div>",
        "<h3>Why?</h3><div style='display:none'>Inside</div>",
        "<div class=accordion-body hidden>Inside</div>",
    ],
)
def test_main_content_keeps_closed_tabs_and_accordions(panel):
    document = page(f"<p>Open</p>{panel}<div class=modal hidden>Sure?</div>")
    assert "Inside" not in page_text(page(f"<main><p>Open</main><footer>{panel}</footer>"))
    for read in (page_text, marked_text, main_text, main_markdown):
        assert "Inside" in read(document) and "Sure" not in read(document)


def test_a_page_that_hides_itself_until_it_has_loaded_is_read():
    assert page_text(page(f"<div style='display:none'>{'word ' * 100}</div>")).count("word") == 100


def test_a_selector_takes_a_hidden_match_only_if_it_has_no_other():
    hidden = "<div hidden><p class=x>old</p></div>"
    assert selected(f"{hidden}<p class=x>new") == "new"
    assert selected(f"{hidden}<p class=x>new", "x[]") == ["new"]
    assert selected(hidden) == "old"


def test_the_links_of_a_shadow_root_are_found():
    document = page("<div><template shadowrootmode=open><a href=/in>x</a></template></div>")
    assert [link.url for link in document.links] == ["http://example.test/in"]
