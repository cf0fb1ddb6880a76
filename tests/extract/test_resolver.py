"""The resolver's caches never change an answer."""

from hypothesis import given
from hypothesis import strategies as st

from sitewalk.extract.resolver import Resolver
from sitewalk.standards.urls import resolve_url

BASES = ["http://a.test/", "http://a.test/d/p?q=/1", "http://a.test/d/", "https://b.test:8/d/p"]
PIECES = ["/", "//", "x", "..", "?", "#", " ", "\n", "\\", ":", "é", "http:", "https://", "c.test"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), max_size=20))
def test_a_link_means_the_same_whatever_pages_came_before(hrefs):
    for base in BASES * 2:
        expected = [resolve_url(base, href) for href in hrefs]
        assert list(map(Resolver(base), hrefs)) == expected
        assert Resolver(base).each(hrefs) == expected


def test_a_query_is_written_in_the_encoding_of_each_page():
    for encoding, query in [("utf-8", "%C3%A9"), ("windows-1252", "%E9")]:
        assert Resolver(BASES[0], encoding).each(["/?é"]) == [f"http://a.test/?{query}"]
