"""Search gives the same answers on both back ends."""

import json
import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitewalk.cli.main import main
from sitewalk.errors import UsageError
from sitewalk.reports.search import search
from sitewalk.store import open_store
from sitewalk.store.terms import parse_terms
from sitewalk.store.words import composed, folded, words
from tests.support.commands import run
from tests.support.filling import fill, page, paths, writing
from tests.support.sites import links

pytestmark = pytest.mark.xdist_group("stores")

FILLER = " ".join(f"filler{number % 50}" for number in range(20_000))
TEXTS = {
    "/text": "Otter, " * 40,
    "/river-otter": "Nothing to see.",
    "/fox": "The quick brown fox jumps over the lazy dog.",
    "/dog": "A brown dog is quick. It was running after two foxes.",
    "/code": "Send e-mail about v1.2 of C++, or call os.path.join with --verbose. It's generated.",
    "/tokyo": "東京都の天気は晴れ。Python入門",
    "/air": "天の空気",
    "/accents": "Un CAFÉ nai\u0308ve, Donau\xaddampfer, Привет, ＷＩＤＥ, ΟΔΟΣ, काम, 서울에서",
    "/markup": '<script>alert("x")</script> &amp; <img/src=x onerror=y> \x1b[31m \ue000',
    "/long": f"opening {FILLER} 遠い未来 with the distant needle at last",
    "/str": "The str type hopes not.",
}


@pytest.fixture(scope="module")
def location(new_store):
    return fill(
        new_store(),
        *(page(path, text=text) for path, text in TEXTS.items()),
        page("/title", title="All about the otter", text=FILLER[:9000]),
        page("/gone/caf%C3%A9-cr%C3%A8me", status=404, title="=1+1 \x1b[2J", text="no such dog"),
        page("/no-text", title="otter"),
        *(page(f"/many/{number}", text="plenty") for number in range(25)),
    )


@pytest.fixture(scope="module")
def store(location):
    with open_store(location) as opened:
        yield opened


def marked(pieces):
    return "".join(f"[{text}]" if is_match else text for text, is_match in pieces)


def test_the_title_outranks_the_url_which_outranks_any_amount_of_text(store):
    results = search(store, "otter")
    assert paths(results.hits) == ["/title", "/river-otter", "/text"]
    assert marked(results.hits[0].title_pieces) == "All about the [otter]"


def test_the_word_as_it_was_typed_outranks_its_other_forms(store):
    assert paths(search(store, "foxes lazy or two").hits) == ["/dog", "/fox"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("QUICK brown", "/fox /dog"),
        ('"quick brown"', "/fox"),
        ("“brown quick”", ""),
        ('"quick brown', "/fox"),
        ("quick -lazy", "/dog"),
        ('quick -"brown dog"', "/fox"),
        ("quick -run", "/fox"),
        ("lazy or running", "/fox /dog"),
        ("dog lazy OR such", "/fox /gone/caf%C3%A9-cr%C3%A8me"),
        ('"brown fox" or "two foxes" or needle', "/fox /dog /long"),
        ("or", "/code"),
        ("lazy or", "/fox"),
        ("generat*", "/code"),
        ('"quick bro"*', "/fox"),
        ("jum", ""),
        ("jumping", "/fox"),
        ("run", "/dog"),
        ('"run"', ""),
        ("string or notes or hopping", ""),
        ("over the", "/fox"),
        ("crème", "/gone/caf%C3%A9-cr%C3%A8me"),
        *(
            (query, "/code")
            for query in ("e-mail", "v1.2", "c++", "path.join", "it's", "--verbose")
        ),
        *((query, "/tokyo") for query in ("天気", "京都", "晴", "python", "Python入門")),
        ("天 -天気", "/air"),
        *(
            (query, "/accents")
            for query in ('"un cafe"', "naïve", "donaudampfer", "ПРИВЕТ", "wide")
        ),
        *((query, "/accents") for query in ("οδός", "काम", "서울")),
        ("किम", ""),
        *((query, "/long") for query in ('"distant needle"', "未来", '"the distant nee"*')),
        *((query, "") for query in ('"needle distant"', "来未", 'opening -"distant needle"')),
        ('"otter site"', ""),
        *((query, "") for query in ("", " ", '"', "*", "-fox", "NEAR(", "a:b", "\0", "\ud800")),
        ("-" * 40 + "lazy & !", "/fox"),
    ],
)
def test_a_query_finds_exactly_these_pages(store, query, expected):
    results = search(store, query)
    assert sorted(paths(results.hits)) == sorted(expected.split())
    assert results.total == len(results.hits)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("lazy jumping qui*", "The [quick] brown fox [jumps] over the [lazy] dog."),
        ('"brown fox" brown', "The quick [brown][ fox] jumps over the lazy dog."),
        ("天気 python", "東京都の[天気]は晴れ。[Python]入門"),
        ("alert", TEXTS["/markup"].replace("alert", "[alert]")),
        ("river", "Nothing to see."),
    ],
)
def test_a_snippet_is_the_pages_own_text_with_its_matches_marked(store, query, expected):
    assert marked(search(store, query).hits[0].snippet) == expected


def test_a_long_page_shows_the_passage_with_the_most_terms(store):
    snippet = marked(search(store, "opening distant needle").hits[0].snippet)
    assert snippet.startswith("…filler") and snippet.endswith("the [distant] [needle] at last")
    assert 150 < len(snippet) < 220


def test_paging_gives_each_page_once_and_always_the_total(store):
    turns = [search(store, "plenty", offset=offset) for offset in (0, 10, 20, 10**30)]
    assert [(turn.total, len(turn.hits)) for turn in turns] == [(25, n) for n in (10, 10, 5, 0)]
    assert len({hit.url for turn in turns for hit in turn.hits}) == 25


def test_filters_narrow_the_results_and_the_total(store):
    assert [search(store, "dog", status=each).total for each in (None, 200, "4xx")] == [3, 2, 1]
    assert paths(search(store, "dog", url="/FOX", status="2xx").hits) == ["/fox"]
    for wrong in ({"limit": 501}, {"limit": -1}, {"offset": -1}, {"status": "good"}):
        with pytest.raises(UsageError):
            search(store, "dog", **wrong)


SYNTAX = st.sampled_from([*"\"'-*:&|!()<>\\%_^+{}, \0\ud800天", " or ", "AND", "NOT", "fox", "a"])
QUERIES = st.lists(SYNTAX | st.text(max_size=4), max_size=20).map("".join)


@settings(max_examples=150)
@given(QUERIES)
@example("a " * 9999)
@example("𠀀" * 9999)
@example("𐐨" * 9999)
@example(" or ".join(f"{a}{b}ing" for a in "bcdfghjklm" for b in "aeiou"))
@example("fox " + " ".join(f"-{number}" for number in range(999)))
def test_any_text_is_a_valid_query(store, query):
    results = search(store, query, limit=2)
    assert len(results.hits) == min(results.total, 2)
    json.dumps(results.to_dict(), ensure_ascii=False).encode()


@given(QUERIES)
def test_a_query_parses_into_words_that_hold_no_syntax(query):
    terms = parse_terms(query).inflected()
    for term in (*terms.unwanted, *(term for group in terms.wanted for term in group)):
        assert term.words
        assert all(char.isalnum() or not char.isascii() for word in term.words for char in word)


def test_folding_moves_no_character():
    everything = composed("".join(map(chr, range(0x20000))))
    assert len(folded(everything)) == len(everything)
    assert folded(folded(everything)) == folded(everything)  # or the order of replacing would tell


def test_random_queries_agree_with_a_plain_reading_of_the_pages(new_store):
    chance = random.Random(1)
    vocabulary = ["ab", "abc", "b", "1e5", "7", "é", "天", "気", "ж", "x²", "ǆ", "काम"]

    def some(most):
        return " ".join(chance.choices(vocabulary, k=chance.randint(1, most)))

    texts = {f"/p{number}": some(8) for number in range(40)}

    def having(phrase):
        wanted = f" {' '.join(words(phrase).split())} "
        return {p for p, text in texts.items() if wanted in f" {' '.join(words(text).split())} "}

    location = fill(new_store(), *(page(path, text=text) for path, text in texts.items()))
    with open_store(location) as store:
        for _ in range(100):
            a, b, c, d = some(1), some(2), some(2), some(2)
            hits = search(store, f'{a} "{b}" or "{c}" -"{d}"', limit=40).hits
            assert set(paths(hits)) == having(a) & (having(b) | having(c)) - having(d)
            assert all(any(piece.is_match for piece in hit.snippet) for hit in hits)


def test_a_crawl_that_kept_no_text_says_so(new_store):
    with writing(new_store()) as writer:
        writer.db.write([("INSERT INTO notes VALUES (?, ?, ?)", [("crawl", "contents", "[]")])])
        with pytest.raises(UsageError, match="has no text to search"):
            search(writer.store, "word")


@pytest.fixture
def command(location, capsys):
    def searched(*args, code=0):
        assert main(["search", location, *args]) == code
        return capsys.readouterr()

    return searched


def test_the_command_shows_results_and_how_to_get_more(command):
    out, err = command("quick", "-running")
    assert out.split("\n")[:3] == [
        "1. (no title)",
        "   http://site.test/fox",
        "   The **quick** brown fox jumps over the lazy dog.",
    ]
    assert err == "1 page matches.\n"
    out, err = command("plenty", "--offset", "10", "--limit", "2", "-f", "urls")
    assert len(out.split()) == 2
    assert err == "25 pages match; these are 11 to 12. For more, give --offset 12.\n"
    assert command("absent") == ("", "No page matches.\n")
    assert "limit must be" in command("a", "--limit", "-1", code=2).err


def test_crawled_text_stays_text_in_every_format(command):
    assert "\x1b" not in command("alert or such").out
    assert ",404,'=1+1" in command("such", "-f", "csv").out
    (hit,) = json.loads(command("天気", "--status", "200", "-f", "json").out)["hits"]
    assert [hit["snippet"][start:end] for start, end in hit["matches"]] == ["天気"]


@pytest.mark.slow
def test_a_real_crawl_can_be_searched(new_store, serve):
    site = serve({"/": links("/a", title="Home"), "/a": "<p>東京都の<b>天気</b></p><p>rain\0</p>"})
    location = new_store()
    run(site.url, "--store", location)
    assert run("search", location, "の天気 rain", "-f", "urls").stdout == site("/a") + "\n"
