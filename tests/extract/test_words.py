"""The quick ways of reading words give what the plain ones would."""

import sys

import pytest

from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.extract.seo import spaced
from sitewalk.store.words import composed, folded, words

SPACES = [char for char in map(chr, range(sys.maxunicode + 1)) if char.isspace()]


def test_every_kind_of_space_ends_a_word():
    text = spaced("".join(f"Café{space}" for space in SPACES))
    assert text.split() == ["Café".encode()] * len(SPACES)


@pytest.mark.parametrize("times", [1, 50], ids=["short page", "long page"])
def test_every_kind_of_space_becomes_one_plain_space_in_a_line(times):
    html = "".join(f"<p>{space}a{space}b</p><p>a {space}b</p>" for space in SPACES) * times
    lines = page_text(Document("http://127.0.0.1/", html)).split("\n")
    assert lines == ["a b"] * 2 * len(SPACES) * times


def test_a_nul_in_a_page_ends_no_line():
    html = "<p>a\0b &#0;</p><svg><text>c\0d</text></svg><textarea>e\0f</textarea>"
    assert page_text(Document("http://127.0.0.1/", html)) == "ab \ufffd\nc\ufffdd\ne\ufffdf"


def test_the_search_index_gets_the_same_words_by_its_short_cut():
    chars = map(chr, [*range(0x80, 0x400), *range(0x1FF0, 0x2070)])
    assert all(words(text := f"e{char}a") == folded(composed(text)) for char in chars)


def test_each_chinese_or_japanese_character_is_a_word():
    assert spaced("Go東京へ now") == "Go 東 京 へ now".encode()
