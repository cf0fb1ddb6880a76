"""Search in plain words: which words of a query matter, and which pages say the most of them."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from sitewalk.reports import template_lines
from sitewalk.reports.passages import PageText, TemplateRuns
from sitewalk.reports.ranking import MAX_TEXT
from sitewalk.reports.snippets import Highlighter, Span
from sitewalk.store.terms import Term, Terms
from sitewalk.store.words import composed
from sitewalk.tasks import Record

_ASKING = """what which who whom whose when where why how is are was were do does did can could
    should would will has have"""
_OTHERS = """a about after all also am an and any anyone as at be been before being between both
    but by d doesn doing don each else for from had having he her here him his i if in into isn it
    its just ll m many may me might much must my no nor not of on or other our please re s shall she
    so some such t than that the their them then there these they this those through to too upon us
    ve very we whether while with within you your"""
_QUESTION_WORDS = frozenset(_ASKING.split())
_FUNCTION_WORDS = _QUESTION_WORDS | frozenset(_OTHERS.split())
_SENTENCE = 5
"""The fewest words of a sentence that is no question."""

# BM25's two constants, and what other evidence adds. benchmarks/questions.py judges them.
_K1 = 1.5
_B = 0.75
_LEAST = 0.5
"""What one use of a word is worth however long the page is. At the usual length it is 1."""
_TITLE = 2
"""A word in the title counts as this many in the text."""
_IN_A_ROW = 0.2
_PASSAGE = 0.3
_PASSAGES_READ = 20


def is_question(query: str, terms: Terms) -> bool:
    """Return whether a query ends as a question does, or starts as an English one."""
    if query.rstrip().endswith(("?", "？")):
        return len(terms.wanted) > 1
    return len(terms.wanted) > 2 and terms.wanted[0][0].words[0] in _QUESTION_WORDS


def is_prose(query: str, terms: Terms) -> bool:
    """Return whether a query reads as a sentence, in which `or` may be only a word."""
    if is_question(query, terms):
        return True
    return len(terms.wanted) >= _SENTENCE and any(map(_says_nothing, terms.wanted))


def keywords(terms: Terms) -> Terms:
    """Return the terms without words like `who` and `the`, and without any `'s`."""
    groups: list[tuple[Term, ...]] = []
    for group in terms.wanted:
        if all(term.is_bare for term in group):  # in a sentence, `or` joins more than two words
            groups += [(_without_s(term),) for term in group if not _says_nothing((term,))]
        else:
            groups.append(group)
    return Terms(tuple(dict.fromkeys(groups)), terms.unwanted)


def _says_nothing(group: tuple[Term, ...]) -> bool:
    return all(term.is_bare and _FUNCTION_WORDS.issuperset(term.words) for term in group)


def _without_s(term: Term) -> Term:
    if len(term.words) > 1 and term.words[-1] == "s":
        return replace(term, words=term.words[:-1])
    return term


def ranked(
    records: list[Record], terms: Terms, weights: list[float], template: Container[str]
) -> list[Record]:
    """Order pages by BM25, and the best of them also by their best passage.

    `weights` has the rarity of each group of terms. The `template` lines count for less. Equal
    pages keep their order.
    """
    if not records:
        return []
    highlighter = Highlighter(terms)
    texts = [composed((record.text or "")[:MAX_TEXT]) for record in records]
    usual_length = fmean(map(len, texts)) or 1
    spans = [highlighter.spans(text) for text in texts]
    scores = []
    for record, text, in_text in zip(records, texts, spans, strict=True):
        in_title = highlighter.spans(composed(record.title or ""))
        damping = _K1 * (1 - _B + _B * len(text) / usual_length)
        runs = TemplateRuns(text, template)
        in_own_text = [span for span in in_text if span.start not in runs]
        score = _bm25(in_own_text + in_title * _TITLE, weights, damping)
        whole = _bm25(in_text + in_title * _TITLE, weights, damping)
        scores.append(score + template_lines.WEIGHT * (whole - score))
    order = sorted(range(len(records)), key=lambda number: -scores[number])
    for number in order[:_PASSAGES_READ]:
        worth, _ = PageText(records[number], template).best_match(spans[number], weights)
        scores[number] += _PASSAGE * worth
    return [records[number] for number in sorted(order, key=lambda number: -scores[number])]


def _bm25(spans: list[Span], weights: list[float], damping: float) -> float:
    """Score each group of terms, and each two that follow each other as they do in the query."""
    counts = [0] * len(weights)
    in_a_row = [0] * len(weights)
    for span in spans:
        counts[span.group] += 1
    for one, other in pairwise(spans):
        if other.group == one.group + 1 and 0 <= other.start - one.end <= 2:
            in_a_row[one.group] += 1

    def saturated(count: int) -> float:
        return max(_LEAST, count * (_K1 + 1) / (count + damping)) if count else 0

    pair_weights = [_IN_A_ROW * fmean(pair) for pair in pairwise(weights)]
    evidence = [*zip(weights, counts, strict=True), *zip(pair_weights, in_a_row, strict=False)]
    return sum(weight * saturated(count) for weight, count in evidence)
