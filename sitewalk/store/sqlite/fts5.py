"""Search on SQLite: an FTS5 index that keeps no second copy of the text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sitewalk.store.protocol import Matching, Statement
from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import PageWords

_ROWS = "SELECT rowid FROM search WHERE search MATCH ?"


class Fts5:
    def adding(self, documents: list[PageWords]) -> Statement:
        return "INSERT INTO search (rowid, title, url, text) VALUES (?, ?, ?, ?)", documents

    def matching(self, terms: Terms, condition: str, parameters: list[Any]) -> Matching:
        inflected = terms.inflected()
        wanted, typed = _all(inflected.wanted), _all(terms.wanted)
        unwanted = f" NOT {_any(inflected.unwanted)}" if terms.unwanted else ""
        source = "FROM search WHERE search MATCH ?"
        if condition:  # CROSS JOIN keeps the index in the outer loop
            source = f"""FROM search CROSS JOIN pages p ON p.seq = search.rowid
                WHERE search MATCH ? AND {condition}"""
        # Scored apart, or bm25 would favour the rarest form of a word over the one that was typed.
        scored = f"search.rowid AS seq, bm25(search, 10, 4, 1) AS score {source}"
        ranked = f"""SELECT seq FROM (SELECT 0 AS other, {scored} UNION ALL SELECT 1, {scored})
            ORDER BY seq IN ({_ROWS}) DESC, seq IN ({_ROWS}) DESC, other, score, seq"""
        return Matching(
            (f"SELECT count(*) {source}", [wanted + unwanted, *parameters]),
            (
                ranked,
                [
                    *(typed + unwanted, *parameters),
                    *(f"{wanted} NOT {typed}{unwanted}", *parameters),
                    *(f"title: {wanted}", f"{{title url}}: {wanted}"),
                ],
            ),
        )


def _all(groups: Iterable[Iterable[Term]]) -> str:
    return f"({' AND '.join(map(_any, groups))})"


def _any(terms: Iterable[Term]) -> str:
    phrases = (f'"{" ".join(term.words)}"' + "*" * term.prefix for term in terms)
    return f"({' OR '.join(phrases)})"
