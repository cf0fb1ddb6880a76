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
_VERB_ENDINGS = ("ed", "ing")
_SHARP_S = {"ß": ("ß", "ss"), "ss": ("ss", "ß")}
_MOST_SPELLINGS = 8


@dataclass(frozen=True)
class Term:
    """One word, or several in a row."""

    words: tuple[str, ...]
    prefix: bool = False
    """The last word may go on."""
    quoted: bool = False

    @property
    def is_bare(self) -> bool:
        """It was typed with no quotation marks and no `*`."""
        return not (self.quoted or self.prefix)

    def spellings(self) -> list[Term]:
        """Return the term, and then the same with `ß` for `ss` and the reverse."""
        choices = []
        for part in re.split("(ß|ss(?!s))", " ".join(self.words)):
            choices.append(_SHARP_S.get(part, (part,)))
        spelled = islice(product(*choices), _MOST_SPELLINGS)
        return [replace(self, words=tuple("".join(each).split())) for each in spelled]

    def forms(self) -> list[Term]:
        """Return its spellings, and then the English inflections of a bare word."""
        if self.quoted or self.prefix or len(self.words) > 1:
            return self.spellings()
        word = self.words[0]
        return [*self.spellings(), *(Term((form,)) for form in sorted(_inflections(word) - {word}))]


@dataclass(frozen=True)
class Terms:
    """A page matches if it has a term of each `wanted` group, and no `unwanted` one."""

    wanted: tuple[tuple[Term, ...], ...]
    unwanted: tuple[Term, ...]

    @property
    def is_plain(self) -> bool:
        """The query is only words: it has no phrase, prefix, `or` or `-word`."""
        return not self.unwanted and all(len(each) == 1 and each[0].is_bare for each in self.wanted)

    def inflected(self) -> Terms:
        return Terms(tuple(map(_with_forms, self.wanted)), _with_forms(self.unwanted))

    def as_typed(self) -> tuple[tuple[Term, ...], ...]:
        """Return the wanted groups, with no inflections."""
        return tuple(
            tuple(each for term in group for each in term.spellings()) for group in self.wanted
        )

    def names(self) -> list[tuple[str, ...]]:
        """Return the whole query as a name: as typed, and then as a heading may have it.

        A query with `or` or a prefix names nothing.
        """
        if any(len(group) > 1 or group[0].prefix for group in self.wanted):
            return []
        whole = Term(tuple(word for (term,) in self.wanted for word in term.words))
        names = [each.words for each in whole.spellings()]
        *start, last = whole.words
        if not last.endswith(_VERB_ENDINGS):  # a heading may have its singular or its plural
            for form in sorted(_inflections(last)):
                if not form.endswith(_VERB_ENDINGS):
                    names.append((*start, form))
        return list(dict.fromkeys(names))

    def name_tokens(self) -> list[str]:
        return [name_token(name) for name in self.names()]

    def dotted(self) -> tuple[str, ...]:
        """Return the words of a query like `Queue.put`, which a page may name but not spell out."""
        if len(self.wanted) != 1 or len(self.wanted[0]) != 1:
            return ()
        term = self.wanted[0][0]
        if len(term.words) == 1 or term.quoted or term.prefix:
            return ()
        return term.words


def parse_terms(query: str) -> Terms:
    wanted: list[list[Term]] = []
    unwanted: list[Term] = []
    follows_or = False
    for minus, phrase, star, bare in _TOKEN.findall(query[:MAX_QUERY]):
        if bare.lower() == "or" and wanted and not minus:
            follows_or = True
            continue
        text = phrase or bare
        found = tuple(words(text).split())
        if not found:
            continue
        term = Term(found, prefix=bool(star) or text.endswith("*"), quoted=not bare)
        if minus and not bare.startswith("-"):  # --verbose is a word to find
            unwanted.append(term)
        elif follows_or:
            wanted[-1].append(term)
        else:
            wanted.append([term])
        follows_or = False
    return Terms(tuple(dict.fromkeys(map(tuple, wanted))), tuple(unwanted))


def _with_forms(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(form for term in terms for form in term.forms()))


def _inflections(word: str) -> set[str]:
    """Guess a word's English forms. Some are no words at all, and find nothing.

    The query is expanded, since an index of stems could answer neither prefixes nor exact phrases.
    """
    if not (word.isascii() and word.isalpha()) or word in _NOT_INFLECTED:
        return set()
    bases = {word}
    for cut in (1, 2, 3, 4):
        bases.update(word[:-cut] + ending for ending in ("", "e", "y"))
    forms = set()
    for base in bases:
        if len(base) <= 2 or not re.search("[aeiouy]", base):
            continue
        family = _family(base)
        if word in family:
            forms |= family
    return forms - _NOT_INFLECTED


def _family(base: str) -> set[str]:
    """Return a word, and its forms with -s, -ed and -ing."""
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
    family = {base}
    family.update(stem + ending for stem in stems for ending in _VERB_ENDINGS)
    if base.endswith(_TAKES_ES):
        family.add(base + "es")
    if not base.endswith("s"):
        family.add(base + "s")
    return family
