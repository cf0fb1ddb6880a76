"""The search language. Any text parses, into words that hold nothing but letters and digits."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import islice, product

from sitewalk.store.words import name_token, words

MAX_QUERY = 500
"""Characters of a query that are read."""

_TOKEN = re.compile(r'(-?)(?:["“”„]([^"“”]*)["“”]?(\*?)|([^\s"“”„]+))')
_SHORT_SYLLABLE = re.compile(r"(?:[^aeiou]*|s?qu)[aeiou][^aeiouwxy]")
_TAKES_ES = ("s", "x", "z", "ch", "sh", "o")
_NOT_INFLECTED = frozenset({"news", "https", "goods", "evening"})
"""They only look like a form of another word."""
_MOST_SPELLINGS = 8


@dataclass(frozen=True)
class Term:
    """One word, or several in a row."""

    words: tuple[str, ...]
    prefix: bool = False
    """The last word may go on."""
    quoted: bool = False

    def spellings(self) -> list[Term]:
        """Itself, and then with `ß` for `ss` and the reverse."""
        parts = re.split("(ß|ss(?!s))", " ".join(self.words))
        choices = [
            (part, "ss" if part == "ß" else "ß") if at % 2 else (part,)
            for at, part in enumerate(parts)
        ]
        spelled = islice(product(*choices), _MOST_SPELLINGS)
        return [replace(self, words=tuple("".join(each).split())) for each in spelled]

    def forms(self) -> list[Term]:
        """Its spellings, and then the English inflections of a bare word."""
        if self.quoted or self.prefix or len(self.words) > 1:
            return self.spellings()
        word = self.words[0]
        return [*self.spellings(), *(Term((form,)) for form in sorted(_inflections(word) - {word}))]


@dataclass(frozen=True)
class Terms:
    """A page matches if it has a term of each `wanted` group, and no `unwanted` one."""

    wanted: tuple[tuple[Term, ...], ...]
    unwanted: tuple[Term, ...]

    def inflected(self) -> Terms:
        return Terms(tuple(map(_with_forms, self.wanted)), _with_forms(self.unwanted))

    def as_typed(self) -> tuple[tuple[Term, ...], ...]:
        """The wanted groups, with no inflections."""
        return tuple(
            tuple(each for term in group for each in term.spellings()) for group in self.wanted
        )

    def names(self) -> list[tuple[str, ...]]:
        """The whole query as the name of something: as typed, and then as a heading may have it.

        A query with `or` or a prefix names nothing.
        """
        if any(len(group) > 1 or group[0].prefix for group in self.wanted):
            return []
        whole = Term(tuple(word for (term,) in self.wanted for word in term.words))
        *start, last = whole.words
        numbers = (form for form in sorted(_inflections(last)) if not form.endswith(("ed", "ing")))
        others = [] if last.endswith(("ed", "ing")) else [(*start, form) for form in numbers]
        return list(dict.fromkeys([*(each.words for each in whole.spellings()), *others]))

    def name_tokens(self) -> list[str]:
        return [name_token(name) for name in self.names()]

    def dotted(self) -> tuple[str, ...]:
        """The words of a query like `Queue.put`, which a page may name and never spell out."""
        (term, *others), *rest = self.wanted
        is_compound = len(term.words) > 1 and not (others or rest or term.quoted or term.prefix)
        return term.words if is_compound else ()


def parse_terms(query: str) -> Terms:
    wanted: list[list[Term]] = []
    unwanted: list[Term] = []
    joining = False
    for minus, phrase, star, bare in _TOKEN.findall(query[:MAX_QUERY]):
        if bare.lower() == "or" and wanted and not minus:
            joining = True
            continue
        if found := tuple(words(phrase or bare).split()):
            term = Term(found, bool(star) or (phrase or bare).endswith("*"), not bare)
            if minus and not bare.startswith("-"):  # --verbose is a word to find
                unwanted.append(term)
            elif joining:
                wanted[-1].append(term)
            else:
                wanted.append([term])
            joining = False
    return Terms(tuple(dict.fromkeys(map(tuple, wanted))), tuple(unwanted))


def _with_forms(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(form for term in terms for form in term.forms()))


def _inflections(word: str) -> set[str]:
    """Made from the query, since an index of stems could answer neither prefixes nor exact phrases.

    Some are no words at all, and find nothing.
    """
    if not (word.isascii() and word.isalpha()) or word in _NOT_INFLECTED:
        return set()
    guesses = {word, *(word[:-cut] + end for cut in (1, 2, 3, 4) for end in ("", "e", "y"))}
    families = (_family(base) for base in guesses if len(base) > 2 and re.search("[aeiouy]", base))
    return set().union(*(family for family in families if word in family)) - _NOT_INFLECTED


def _family(base: str) -> set[str]:
    """A word with -s, -ed and -ing."""
    if base[-1] == "y" and base[-2] not in "aeiou":
        return {base, base[:-1] + "ies", base[:-1] + "ied", base + "ing"}
    if base[-1] == "e":
        stems = [base if base.endswith("ee") else base[:-1]]
    elif _SHORT_SYLLABLE.fullmatch(base):
        stems = [base + base[-1]]
    elif _SHORT_SYLLABLE.fullmatch(base[-3:]):  # visited, but committed
        stems = [base, base + base[-1]]
    else:
        stems = [base]
    plurals = ["es"] * base.endswith(_TAKES_ES) + ["s"] * (base[-1] != "s")
    endings = (stem + ending for stem in stems for ending in ("ed", "ing"))
    return {base, *(base + plural for plural in plurals), *endings}
