"""Search on SQLite: an FTS5 index that keeps no second copy of the text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sitewalk.store.protocol import Matching, Statement
from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import PageWords

_ROWS = "SELECT rowid FROM search WHERE search MATCH ?"


class Fts5:
    """Gives the SQL that fills and searches the FTS5 index."""

    clearing = "INSERT INTO search (search) VALUES ('delete-all')"

    def adding(self, documents: list[PageWords]) -> Statement:
        rows = [(seq, title, url, f"{text} {names}") for seq, title, url, text, names in documents]
        return "INSERT INTO search (rowid, title, url, text) VALUES (?, ?, ?, ?)", rows

    def matching(self, terms: Terms, condition: str, parameters: list[Any]) -> Matching:
        inflected = terms.inflected()
        wanted = _all(inflected.wanted)
        typed = _all(terms.as_typed())
        names = [Term((token,)) for token in terms.name_tokens()]
        if terms.dotted():
            wanted = f"({wanted} OR {_any(names[:1])})"
            typed = wanted
        unwanted = f" NOT {_any(inflected.unwanted)}" if terms.unwanted else ""
        source = "FROM search WHERE search MATCH ?"
        if condition:  # CROSS JOIN keeps the index in the outer loop
            source = f"""FROM search CROSS JOIN pages p ON p.seq = search.rowid
                WHERE search MATCH ? AND {condition}"""
        # Scored apart, or bm25 would favour the rarest form of a word over the one that was typed.
        scored = f"search.rowid AS seq, bm25(search, 10, 4, 1) AS score {source}"
        tiers = [f"title: {wanted}", f"{{title url}}: {wanted}"]
        if names:
            tiers.insert(0, _any(names))
        order = ", ".join([f"seq IN ({_ROWS}) DESC"] * len(tiers))
        ranked = f"""SELECT seq FROM (SELECT 0 AS other, {scored}
            UNION ALL SELECT 1, {scored}) ORDER BY other, {order}, score, seq"""
        all_matches = [wanted + unwanted, *parameters]
        as_typed = [typed + unwanted, *parameters]
        other_forms = [f"{wanted} NOT {typed}{unwanted}", *parameters]
        return Matching(
            every=(f"SELECT search.rowid {source}", all_matches),
            ranked=(ranked, [*as_typed, *other_forms, *tiers]),
        )

    def titled(self, terms: Terms) -> tuple[str, list[Any]]:
        names = [_phrase(Term((token,))) for token in terms.name_tokens()]
        return _ROWS, [" OR ".join([f"(title: {_all(terms.inflected().wanted)})", *names])]


def _all(groups: Iterable[Iterable[Term]]) -> str:
    return f"({' AND '.join(map(_any, groups))})"


def _any(terms: Iterable[Term]) -> str:
    return f"({' OR '.join(map(_phrase, terms))})"


def _phrase(term: Term) -> str:
    star = "*" if term.prefix else ""
    return f'"{" ".join(term.words)}"{star}'
