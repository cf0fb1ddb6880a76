"""Search takes questions, and a hit is one passage, on both back ends."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitewalk import Link, crawl, open_store, search
from sitewalk.cli.main import main
from sitewalk.reports.passages import LENGTH, PageText
from sitewalk.reports.ranking import PARTS
from sitewalk.reports.search import FEW, marked_text
from sitewalk.tasks import to_json
from tests.support.filling import SITE, fill, outlined, page, paths

pytestmark = pytest.mark.xdist_group("stores")

PROSE = "Other things are described at some length here.\n" * 60
CROWD = 120


@pytest.fixture(scope="module")
def location(new_store):
    return fill(
        new_store(),
        *(page(f"/crowd/{n}", text="Who said the town was a quiet town?") for n in range(CROWD)),
        outlined(
            "/observatory",
            f"# Observatory\nHistory\nVisits\n## History\n{PROSE}### Early years\n"
            f"The observatory was founded in 1923.\n## Visits\n{PROSE}Bring a warm coat.",
            ["history", "early-years", "V"],
            links=to_json([Link(SITE + "/observatory", "Visits", fragment="V")]),
        ),
        outlined(
            "/comets",
            f"# Comet tail facts\n{PROSE}## Terms\nComet tail\nDust cloud: its outside.\n"
            "## Big dust cloud\nMore.",
            ["terms", "big-dust-cloud"],
            title="Comet tail facts",
        ),
        outlined("/wiki", "# Cells\nA cell.\n## Storage[edit]\nKeep it cool.", ["Storage"]),
        page("/bakery", text="The bakery was founded in a town."),
        page("/gossip", text=f"Who knows how it is? An owl.\n{PROSE}It does hunt."),
        page("/owl", text="An owl hunts at night. Owls hunt mice."),
        outlined("/faq", f"# FAQ\n{PROSE}## Why is the town quiet?\nNo cars.", ["why"]),
        *(page(path, text="A heron.", digest=b"same") for path in ("/heron", "/copy")),
        outlined(
            "/terms",
            f"I like a string in this mode.\n{PROSE}Pass a file-like object or an f-string.\n"
            f"{PROSE}Then set journal_mode there.",
        ),
        outlined(
            "/re",
            f"# re\nA regular expression.\n{PROSE}## Usage\nOne.\n"
            "## Regular Expressions\nThey match.\n## Usage\nZebras.",
            ["module-re", "usage", "regular-expressions", "usage-1"],
        ),
        page(
            "/howto",
            text="See regular expression.",
            links=to_json([Link(SITE + "/re", "regular expression", fragment="module-re")]),
        ),
    )


@pytest.fixture(scope="module")
def store(location):
    with open_store(location) as opened:
        yield opened


def matches(hit):
    return [text for text, is_match in hit.snippet if is_match]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Who founded the observatory?", "/observatory /bakery"),
        ("the observatory's founding date", "/observatory /bakery"),
        ("How does an owl hunt", "/owl /gossip"),
        ("bakery founded", "/bakery /observatory"),
        ("Who founded the observatory or the zoo?", "/observatory /bakery"),
        ("Who founded the observatory? -bakery", "/observatory"),
        ('When was the bakery "founded in 1923"?', "/observatory"),
        ("observatory founded by royal charter -bakery", "/observatory"),
        ("Where is a heron?", "/heron"),
    ],
)
def test_pages_with_some_of_the_words_are_found_and_it_says_so(store, query, expected):
    results = search(store, query)
    assert paths(results.hits) == expected.split()
    assert results.total == len(results.hits) > results.with_every_word
    assert "every word" in results.notice


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ('"bakery" founded', 1),
        ("bakery founded -owl", 1),
        ("bakery owl or heron", 0),
        ("quiet town", CROWD + 1),
        ("whose is it?", 0),
        ("Where is the zoo?", 0),
    ],
)
def test_operators_and_enough_whole_matches_keep_a_query_strict(store, query, total):
    results = search(store, query)
    assert (results.total, results.with_every_word, results.notice) == (total, None, None)


def test_a_heading_that_is_the_question_or_its_subject_comes_first(store):
    hit = search(store, "Why is the town quiet?").hits[0]
    assert (hit.url, hit.text) == (SITE + "/faq", "Why is the town quiet?\nNo cars.")
    assert search(store, "What is a regular expression?").hits[0].text.endswith("They match.")


def test_a_rare_word_outweighs_a_common_one_and_paging_gives_each_page_once(store):
    query = "Has the quiet town a coat?"
    whole = search(store, query, limit=500)
    assert paths(whole.hits)[0] == "/observatory"
    assert whole.total == len(set(paths(whole.hits))) == CROWD + 3 > FEW
    turns = [search(store, query, limit=45, offset=at) for at in (0, 45, 90, 10**30)]
    assert [hit for turn in turns for hit in turn.hits] == whole.hits
    assert search(store, query, limit=0).total == whole.total
    assert paths(search(store, query, url="bakery").hits) == ["/bakery"]


@pytest.mark.parametrize(
    ("query", "link", "headings", "words"),
    [
        (
            "Who founded the observatory?",
            "/observatory#early-years",
            ["Observatory", "History", "Early years"],
            "was founded in 1923",
        ),
        ("warm coat", "/observatory#V", ["Observatory", "Visits"], "Bring a warm coat"),
        ("history", "/observatory#history", ["Observatory", "History"], "History Other"),
        ("regular expression", "/re#regular-expressions", ["re", "Regular Expressions"], "match"),
        ("comet tail", "/comets", ["Comet tail facts"], "tail facts"),
        ("dust cloud", "/comets#terms", ["Comet tail facts", "Terms"], "its outside"),
        ("cool", "/wiki#Storage", ["Cells", "Storage[edit]"], "Keep it cool"),
        ("zebra", "/re#usage-1", ["re", "Usage"], "Zebras"),
    ],
)
def test_text_snippet_link_and_opening_place_are_one_passage(store, query, link, headings, words):
    hit = search(store, query).hits[0]
    assert (hit.link, hit.headings) == (SITE + link, headings)
    snippet = hit.to_dict()["snippet"].strip("…")
    assert words in snippet
    assert snippet in " ".join(hit.text.split())
    record = store.record(hit.url, PARTS)
    before, after = marked_text(record, query, hit.position)
    assert after[0].is_match and after[0].text in matches(hit)
    start = record.text.index(hit.text, max(0, hit.position - LENGTH))
    assert start <= sum(len(piece.text) for piece in before) < start + len(hit.text)


@pytest.mark.parametrize("term", ["file-like", "f-string", "journal_mode"])
def test_a_term_of_several_words_is_shown_and_opened_whole(store, term):
    (hit,) = search(store, term).hits
    assert matches(hit) == [term]
    _, after = marked_text(store.record(hit.url, PARTS), term)
    assert after[0] == (term, True)


@given(
    st.lists(st.sampled_from(["## A", "## B", "### A", "A", "B", "text"]), min_size=1, max_size=6)
)
def test_every_heading_is_found_whatever_other_lines_repeat_it(lines):
    record = outlined("/", "\n".join(lines))
    path = []
    for line in lines:
        if line.startswith("#"):
            path = [*path[:1], line] if line[2] == "#" and path[:1] != [line] else [line]
    assert PageText(record).headings(len(record.text)) == [line[-1] for line in path]


def test_the_command_says_so_in_every_format(location, capsys):
    for format in ("text", "urls", "csv", "json"):
        assert main(["search", location, "Who founded the observatory?", "-f", format]) == 0
        out, err = capsys.readouterr()
        assert format == "json" or err.startswith("No page has every word, so")
    results = json.loads(out)
    assert results["with_every_word"] == 0
    assert results["hits"][0]["text"] == "Early years\nThe observatory was founded in 1923."


def test_a_name_opens_at_its_section_and_not_in_a_list_of_names(serve, tmp_path):
    names = ("Listen", "Timeout")
    contents = "".join(f"<li><a href=#{name}>{name}</a>" for name in names)
    section = "<h2 id={0}>{0} Directive <a class=permalink href=#{0}>¶</a></h2><p>It sets the {0}."
    site = serve({"/": f"<h1>Core</h1><ul>{contents}</ul>" + "".join(map(section.format, names))})
    crawl(site.url, store=tmp_path / "a.db", in_process=True).run()
    (hit,) = search(tmp_path / "a.db", "Timeout").hits
    assert hit.text == "Timeout Directive\nIt sets the Timeout."
    assert (hit.fragment, hit.headings) == ("Timeout", ["Core", "Timeout Directive"])
