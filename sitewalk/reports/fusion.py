"""Joining the evidence of words and of meaning, for the order of pages and for each one's place."""

from __future__ import annotations

from bisect import bisect_right
from heapq import nlargest

from sitewalk.reports.passages import LENGTH, PageText
from sitewalk.reports.snippets import Highlighter

_RANK_OFFSET = 60
"""The usual constant of reciprocal rank fusion."""
_PASSAGES_READ = 30
_EVERY_WORD = 0.3
"""The similarity that a passage gains by having all the words of the query."""


def fused(by_words: list[int], by_meaning: list[int], last_embedded: int) -> list[int]:
    """Order pages by both rankings. One that has no vectors yet is judged by its words twice."""
    scores = {}
    for rank, seq in enumerate(by_words, _RANK_OFFSET):
        scores[seq] = (1 if seq <= last_embedded else 2) / rank
    for rank, seq in enumerate(by_meaning, _RANK_OFFSET):
        if seq <= last_embedded or seq not in scores:
            scores[seq] = scores.get(seq, 0) + 1 / rank
    return sorted(scores, key=scores.__getitem__, reverse=True)


def best_passage(
    page: PageText, similarities: dict[int, float], highlighter: Highlighter, weights: list[float]
) -> tuple[int, int, int]:
    """Return the start and the end of the passage that answers best, and the place to open at."""
    starts = list(similarities)
    ends = dict(zip(starts, [*starts[1:], len(page.text)], strict=True))
    _, by_words = page.best_match(highlighter.spans(page.text), weights)
    candidates = nlargest(_PASSAGES_READ, starts, key=similarities.__getitem__)
    candidates.append(starts[max(0, bisect_right(starts, by_words) - 1)])

    def worth(start: int) -> float:
        spans = highlighter.spans(page.text, start, ends[start])
        share = page.worth_of(spans, weights) / (sum(weights) or 1)
        return similarities[start] + _EVERY_WORD * share

    start = max(candidates, key=worth)
    end = min(ends[start], start + LENGTH)
    match, at = page.best_match(highlighter.spans(page.text, start, end), weights)
    return start, end, at if match else start
