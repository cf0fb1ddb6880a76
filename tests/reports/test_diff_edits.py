"""`diff` shows an edit word by word, and a change of price as an edit."""

import pytest
import turbohtml
from hypothesis import given
from hypothesis import strategies as st

from sitewalk import crawl, diff
from sitewalk.cli.main import main
from sitewalk.reports.diff.lines import Edit, edits_between
from tests.support.sites import links


def shown(old, new):
    return [str(edit) for edit in edits_between("\n".join(old), "\n".join(new))]


def test_one_word_in_a_long_paragraph_is_marked_with_a_little_around_it():
    words = [f"w{n}" for n in range(200)]
    edited = [*words[:100], "other", *words[101:]]
    assert shown([" ".join(words)], [" ".join(edited)]) == [
        "~ … w94 w95 w96 w97 w98 w99 [-w100-] {+other+} w101 w102 w103 w104 w105 w106 …"
    ]


def test_text_without_spaces_is_marked_by_character():
    assert shown(["今日は晴れです"], ["今日は雨です"]) == ["~ 今日は [-晴れ-] {+雨+} です"]


@pytest.mark.parametrize("form", ["{}", "${}.00", "{} € a month", "From {} euros", "CHF {}"])
@pytest.mark.parametrize("beside", [[], ["per month", "Buy"]])
def test_prices_that_each_rise_a_step_are_three_edits(form, beside):
    old, new = (
        [line for price in prices for line in (form.format(price), *beside)]
        for prices in ((19, 24, 29), (24, 29, 34))
    )
    assert edits_between("\n".join(old), "\n".join(new)) == [
        Edit(form.format(price), form.format(price + 5)) for price in (19, 24, 29)
    ]


def test_a_list_that_shifts_is_one_line_lost_and_one_gained():
    posts = [f"Post {n}" for n in range(6)]
    assert shown(posts[:5], posts[1:]) == ["- Post 0", "+ Post 5"]


def test_each_of_several_edited_lines_is_paired_with_its_own():
    old = ["the red door is shut", "gone for good", "a cat sat there"]
    new = ["brand new", "the blue door is shut", "a dog sat there"]
    assert shown(old, new) == [
        "+ brand new",
        "~ the [-red-] {+blue+} door is shut",
        "- gone for good",
        "~ a [-cat-] {+dog+} sat there",
    ]


WORDS = st.lists(st.sampled_from(["a", "b", "{c}", "$1"]), min_size=1, max_size=12)


@given(WORDS, WORDS)
def test_the_marked_words_spell_both_lines(old, new):
    stretches = Edit(" ".join(old), " ".join(new)).words()
    if not any("…" in text for _, text in stretches):
        assert " ".join(text for sign, text in stretches if sign != "+").split() == old
        assert " ".join(text for sign, text in stretches if sign != "-").split() == new


def test_prices_on_three_pages_are_not_taken_for_a_list_that_grew(serve, tmp_path):
    site = serve()
    for name, prices in (("old", (19, 24, 29)), ("new", (24, 29, 34))):
        site.pages = {f"/{n}": f"<h1>Plan {n}</h1><p>{x}<p>Buy" for n, x in enumerate(prices)}
        site.pages["/"] = links(*site.pages)
        crawl(site.url, store=tmp_path / name, workers=1).run()
    groups = diff(tmp_path / "old", tmp_path / "new").groups
    assert [(group.urls, group.edits) for group in groups] == [
        ([site(f"/{n}")], [Edit(str(x), str(x + 5))]) for n, x in enumerate((19, 24, 29))
    ]
    main(["diff", str(tmp_path / "old"), str(tmp_path / "new"), "-o", str(tmp_path / "r.html")])
    doc = turbohtml.parse((tmp_path / "r.html").read_bytes())
    assert [each.text for each in doc.select("del, ins")] == ["19", "24", "24", "29", "29", "34"]
