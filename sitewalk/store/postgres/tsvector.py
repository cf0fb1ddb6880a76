"""Search on PostgreSQL: a weighted tsvector for each page, under a GIN index.

A tsvector keeps 256 positions of a word, and none past 16,383, so it cannot tell where the phrases
of a long page are. Such a page keeps its words as `long_text` too, and is looked through.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sitewalk.store.protocol import Matching, Row, Statement
from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import MAX_NAME, PageWords

MAX_TEXT = 400_000
"""Bytes. A tsvector holds 1 MB, and is at most about twice the size of its text."""
_MAX_NAME = 20_000
_MAX_TOKENS = 80_000
_LONG = 500
"""Words."""

# No query can hold the word `_`, which keeps a phrase from running from one field into the next.
_ADD = """INSERT INTO search (seq, vector, long_text) VALUES (?,
    setweight(to_tsvector('simple', ?), 'A') || '_:1' || setweight(to_tsvector('simple', ?), 'B')
    || '_:1' || to_tsvector('simple', ?) || ?::tsvector, ?)"""
_NOTHING = "'§'"
"""A name that no page has."""
_QUERY = "to_tsquery('simple', ?)"
# OFFSET keeps the index in charge, whatever is joined to it. `||` unpacks each vector only once.
_CANDIDATES = f"""SELECT seq, vector || '' AS vector, long_text FROM search
    WHERE vector @@ ({_QUERY} || ?::tsquery) OFFSET 0"""
_WITH_WORDS = f"SELECT seq FROM search WHERE vector @@ ({_QUERY} || ?::tsquery)"
_WITH_NAME = "SELECT seq FROM search WHERE vector @@ ?::tsquery"
_WITH_WORDS_IN_TITLE_OR_URL = f"""SELECT seq FROM search
    WHERE ts_filter(vector, '{{a,b}}') @@ {_QUERY} AND vector @@ {_QUERY}"""
MOST_RANKED = 1000
"""Ranking a page unpacks its vector, which is slow. So the indexes alone put the matches in order,
and only this many of the first are ranked by how often they have the words."""
_ITS_VECTOR = """LEFT JOIN LATERAL (SELECT vector || '' AS vector FROM search
    WHERE seq = m.seq AND m.place <= ? OFFSET 0) s ON true"""
# A lookup for each match. With a plain join, the planner reads every page of the store.
_ITS_PAGE = "CROSS JOIN LATERAL (SELECT * FROM pages WHERE seq = s.seq OFFSET 0) p"


class TsVector:
    """Gives the SQL that fills and searches the `tsvector` index."""

    clearing = "DELETE FROM search"

    def adding(self, documents: list[PageWords]) -> Statement:
        return _ADD, [_row(*document) for document in documents]

    def matching(self, terms: Terms, condition: str, parameters: list[Any]) -> Matching:
        inflected = terms.inflected()
        wanted = inflected.wanted
        names = _names(terms)
        # The index finds the pages that have the words. Only phrases need a closer look.
        named = names[0] if names and terms.dotted() else _NOTHING
        tests = list[str]()
        values = [_all(wanted, between="&"), named]
        for group in wanted:
            if any(len(term.words) > 1 for term in group):
                tests.append(f"({_has_any(group, values)} OR s.vector @@ ?::tsquery)")
                values.append(named)
        if terms.unwanted:
            tests.append(f"NOT {_has_any(inflected.unwanted, values)}")
        where = " AND ".join(filter(None, [*tests, condition])) or "true"
        source = f"FROM ({_CANDIDATES}) s {_ITS_PAGE if condition else ''} WHERE {where}"
        every = f"SELECT s.seq {source}", [*values, *parameters]
        return Matching(every, _ranked(terms, named, *every))

    def titled(self, terms: Terms) -> tuple[str, list[Any]]:
        values = [_all(terms.inflected().wanted, "A"), " | ".join(_names(terms)) or _NOTHING]
        return f"SELECT s.seq FROM ({_CANDIDATES}) s", values


def _ranked(terms: Terms, named: str, matches: str, values: list[Any]) -> tuple[str, list[Any]]:
    """Return the query that puts the matches in order, and its parameters."""
    wanted = terms.inflected().wanted
    as_typed = [_all(terms.as_typed(), between="&"), named]
    names = " | ".join(_names(terms)) or _NOTHING
    words = _all(wanted, between="&")
    placed = f"""SELECT seq, row_number() OVER (ORDER BY seq IN ({_WITH_WORDS}) DESC,
        seq IN ({_WITH_NAME}) DESC, seq IN ({_WITH_WORDS_IN_TITLE_OR_URL}) DESC, seq) AS place
        FROM ({matches}) every"""
    order = f"""s.vector IS NULL, s.vector @@ ({_QUERY} || ?::tsquery) DESC,
        s.vector @@ ?::tsquery DESC, s.vector @@ {_QUERY} DESC, s.vector @@ {_QUERY} DESC,
        ts_rank(s.vector, {_QUERY}, 1) DESC, m.place"""
    tiers = [*as_typed, names, _all(wanted, "A"), _all(wanted, "AB"), _all(wanted)]
    return (
        f"SELECT m.seq FROM ({placed}) m {_ITS_VECTOR} ORDER BY {order}",
        [*as_typed, names, words, words, *values, MOST_RANKED, *tiers],
    )


def _names(terms: Terms) -> list[str]:
    return [f"'{token}'" for token in terms.name_tokens() if len(token) <= 2 * MAX_NAME]


def _row(seq: int, title: str, url: str, text: str, names: str) -> Row:
    title = _cut(title, _MAX_NAME)
    url = _cut(url, _MAX_NAME)
    text = _cut(text, MAX_TEXT)
    found = f"{title} _ {url} _ {text}".split()
    long_text = f" {' '.join(found)} " if len(found) > _LONG else ""
    return seq, title, url, text, _cut(names, _MAX_TOKENS), long_text


def _cut(text: str, size: int) -> str:
    if len(text) * 4 <= size or len(text.encode()) <= size:
        return text
    return " ".join(text.split()).encode()[:size].decode(errors="ignore")


def _has_any(terms: tuple[Term, ...], values: list[str]) -> str:
    """Return the condition that a page has one of the terms, and add its parameters to `values`."""
    tests = [f"s.vector @@ {_QUERY}"]
    values.append(_all([terms]))
    for term in terms:
        if len(term.words) > 1:
            ending = "" if term.prefix else " "
            tests.append("strpos(s.long_text, ?) > 0")
            values.append(f" {' '.join(term.words)}{ending}")
    return f"({' OR '.join(tests)})"


def _all(groups: Iterable[Iterable[Term]], weights: str = "", between: str = "<->") -> str:
    """Return the tsquery that needs one term of each group."""
    choices = [" | ".join(_phrase(term, weights, between) for term in group) for group in groups]
    return " & ".join(f"({choice})" for choice in choices)


def _phrase(term: Term, weights: str, between: str) -> str:
    *start, last = term.words
    star = "*" if term.prefix else ""
    lexemes = [_lexeme(word, weights) for word in start]
    lexemes.append(_lexeme(last, star + weights))
    return f"({f' {between} '.join(lexemes)})"


def _lexeme(word: str, flags: str) -> str:
    return f"'{word}':{flags}" if flags else f"'{word}'"
