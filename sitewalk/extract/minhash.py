"""A fingerprint that similar texts share most of: a one-permutation MinHash of three-word phrases.

Each phrase's hash picks one of 64 bins, and a bin keeps one byte of its least hash, or 0 if it has
none. The share of bins in which two texts agree estimates the Jaccard index of their phrases.
Fingerprints are stored, so the recipe must never change.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from zlib import crc32

MIN_WORDS = 50
SIMILAR = 0.9
"""The share of their phrases that near-duplicates have in common."""

_BINS, _BAND = 64, 4
_MAX_RIVALS = 4
_SAMPLE = 600
"""This many of the least hashes nearly always fill every bin, which saves sorting the rest."""


def fingerprint(words: Sequence[bytes]) -> str | None:
    """Of words as `seo.words_of` gives them. None for a text too short to judge."""
    if len(words) < MIN_WORDS:
        return None
    phrases = map(b" ".join, zip(words, words[1:], words[2:], strict=False))
    hashes = list(map(crc32, phrases))
    limit = (_SAMPLE << 32) // len(hashes)
    least = _least_by_bin([value for value in hashes if value < limit])
    if len(least) < _BINS and len(hashes) > _SAMPLE:
        least = _least_by_bin(hashes)
    bins = (least[at] // _BINS % 255 + 1 if at in least else 0 for at in range(_BINS))
    return b64encode(bytes(bins)).decode()


def _least_by_bin(hashes: list[int]) -> dict[int, int]:
    return {value % _BINS: value for value in sorted(hashes, reverse=True)}


def similar_pairs(fingerprints: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """For each text that is like an earlier one: its index, the other's, and what they share.

    Only texts that agree on a whole band of bins are compared, each with a few at most, so the
    time is linear.
    """
    prints = {}
    for at, text in enumerate(fingerprints):
        with suppress(ValueError):
            if len(bins := b64decode(text)) == _BINS:
                prints[at] = bins
    pairs: dict[int, tuple[int, int, float]] = {}
    bands = memoryview(b"".join(prints.values())).cast("I")  # _BAND bytes each
    for band in range(_BINS // _BAND):
        keys = bands[band :: _BINS // _BAND].tolist()
        buckets: dict[int, list[int]] = {key: [] for key, n in Counter(keys).items() if n > 1}
        sharing = compress(zip(keys, prints.items(), strict=True), map(buckets.__contains__, keys))
        for key, (at, bins) in sharing:
            rivals = buckets[key]
            for rival in () if at in pairs else rivals:
                if (share := _shared(bins, prints[rival])) >= SIMILAR:
                    pairs[at] = at, rival, share
                    break
            if len(rivals) < _MAX_RIVALS:
                rivals.append(at)
    return (pairs[at] for at in sorted(pairs))


def _shared(one: bytes, other: bytes) -> float:
    a, b = int.from_bytes(one), int.from_bytes(other)
    unused = (a | b).to_bytes(_BINS).count(0)
    jaccard = ((a ^ b).to_bytes(_BINS).count(0) - unused) / max(_BINS - unused, 1)
    return 2 * jaccard / (1 + jaccard)
