"""A fingerprint that similar texts share most of: a one-permutation MinHash of their phrases.

Each phrase's hash picks one of 64 bins, and a bin keeps one byte of its least hash, or 0 if it has
none. The share of bins in which two texts agree estimates the Jaccard index of their phrases.
Fingerprints are stored, so a change to the recipe needs a migration that computes them again.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress

MIN_WORDS = 50
"""A shorter text is too short to judge."""
SIMILAR = 0.9
"""The share of their phrases that near-duplicates have in common."""

_BINS = 64
_BAND = 4
_MAX_RIVALS = 4
_MIXER = 0x9E3779B97F4A7C15F39CC061
_LEAST_BYTES = [bytes([value]) for value in range(64)]
_FOLDED = bytes(range(256)).lower().replace(b"\n", b" ")


def fingerprint(text: bytes) -> str:
    """Return a text's fingerprint. A phrase is any 15 bytes of it, which is two or three words.

    One long multiplication hashes all phrases, since each byte of a product depends on the bytes of
    the text just before it. A hash is four such bytes: two for its order, its bin and its value.
    """
    product = int.from_bytes(text.translate(_FOLDED), "little") * _MIXER
    hashes = product.to_bytes(len(text) + 16, "little")[16 : len(text)]
    least: dict[int, int] = {}
    for first in _LEAST_BYTES:
        for rest in sorted(hashes.split(first)[1:]):
            if len(rest) > 2:
                least.setdefault(rest[1] % _BINS, rest[2])
        if len(least) == _BINS:
            break
    bins = [least[at] % 255 + 1 if at in least else 0 for at in range(_BINS)]
    return b64encode(bytes(bins)).decode()


def similar_pairs(fingerprints: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """Yield, for each text that is like an earlier one, both indexes and what they share.

    Only texts that agree on a whole band of bins are compared, each with a few at most, so the
    time is linear.
    """
    prints = {at: bins for at, text in enumerate(fingerprints) if (bins := bins_of(text))}
    pairs: dict[int, tuple[int, int, float]] = {}
    bands = memoryview(b"".join(prints.values())).cast("I")  # _BAND bytes each
    for band in range(_BINS // _BAND):
        keys = bands[band :: _BINS // _BAND].tolist()
        buckets: dict[int, list[int]] = {key: [] for key, n in Counter(keys).items() if n > 1}
        sharing = compress(zip(keys, prints.items(), strict=True), map(buckets.__contains__, keys))
        for key, (at, bins) in sharing:
            rivals = buckets[key]
            for rival in rivals:
                if at in pairs:
                    break
                if (share := shared_phrases(bins, prints[rival])) >= SIMILAR:
                    pairs[at] = at, rival, share
            if len(rivals) < _MAX_RIVALS:
                rivals.append(at)
    return (pairs[at] for at in sorted(pairs))


def bins_of(fingerprint: str) -> bytes | None:
    """Decode a stored fingerprint. A user's own extractor may have put anything there."""
    with suppress(ValueError):
        if len(bins := b64decode(fingerprint)) == _BINS:
            return bins
    return None


def bands_of(bins: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the keys to look a text up by. Texts that are much alike share at least one."""
    return ((at, bins[at : at + _BAND]) for at in range(0, _BINS, _BAND))


def shared_phrases(one: bytes, other: bytes) -> float:
    """Estimate the share of each text's phrases that the other has too."""
    a = int.from_bytes(one)
    b = int.from_bytes(other)
    empty_in_both = (a | b).to_bytes(_BINS).count(0)
    equal = (a ^ b).to_bytes(_BINS).count(0)
    jaccard = (equal - empty_in_both) / max(_BINS - empty_in_both, 1)
    return 2 * jaccard / (1 + jaccard)
