"""The quick ways of reading words give what the plain ones would."""

import sys

from sitewalk.extract.content import page_text
from sitewalk.extract.document import Document
from sitewalk.extract.seo import words_of

SPACES = [char for char in map(chr, range(sys.maxunicode + 1)) if char.isspace()]


def test_every_kind_of_space_ends_a_word():
    assert words_of("".join(f"Café{space}" for space in SPACES)) == ["café".encode()] * len(SPACES)


def test_every_kind_of_space_becomes_one_plain_space_in_a_line():
    html = "".join(f"<p>{space}a{space}b</p><p>a {space}b</p>" for space in SPACES)
    lines = page_text(Document("http://127.0.0.1/", html)).split("\n")
    assert lines == ["a b"] * 2 * len(SPACES)


def test_each_chinese_or_japanese_character_is_a_word():
    assert words_of("Go東京へ now") == [word.encode() for word in ("go", "東", "京", "へ", "now")]
