"""Pages group by their structure, whatever they say."""

from sitewalk.extract.document import Document
from sitewalk.extract.meta import meta
from sitewalk.extract.template import MAX_TEMPLATES, Templates, signature

FRAME = "<header><div class=logo></div></header><main>{}</main><footer></footer>"
CARD = "<article class='card-{0}'><div class=price>{0}</div><form class=buy></form></article>"


def listing(count, pager=""):
    cards = "".join(CARD.format(number) for number in range(count))
    return FRAME.format(f"<div class=filters></div><div class=grid>{cards}</div>{pager}")


def article(*slugs):
    sections = "".join(f"<section id={slug}><p>{slug}</p></section>" for slug in slugs)
    return FRAME.format(f"<div class=byline></div><div class=story>{sections}</div>")


def groups(*pages):
    templates = Templates()
    return [templates.of(signature(Document("http://a.test/", page))) for page in pages]


def test_content_and_the_length_of_a_list_do_not_split_a_template():
    pages = [listing(1), article("a"), listing(900, "<nav class=pager></nav>"), article(*"bcdefg")]
    assert groups(*pages) == [0, 1, 0, 1]


def test_pages_with_no_structure_are_one_template():
    assert groups("", "<p>words", "<frameset></frameset>", listing(2)) == [0, 0, 0, 1]


def test_there_is_a_limit_to_how_many_templates_are_told_apart():
    letters = str.maketrans("0123456789", "abcdefghij")
    names = [str(number).translate(letters) for number in range(2 * MAX_TEMPLATES)]
    pages = [f"<div class={name}><div class=x></div></div>" for name in names]
    assert max(groups(*pages)) == MAX_TEMPLATES - 1


def test_a_kept_page_has_its_signature():
    page = Document("http://a.test/", listing(3))
    assert meta(page).html.template == signature(page)
