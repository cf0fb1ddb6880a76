"""The targets of scripts/fuzz.py: on what the fuzzer once found, and on quick seeded mutations."""

from random import Random

import pytest

from scripts import fuzz

FOUND = [
    (fuzz.amounts, b"\x1d5"),
    (fuzz.cookies, b".a.test\tTRUE\t/\tFALSE\t0\tid\t\0x"),
]
PIECES = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#$%&*+,-./:;<=>?@[\\]\x7f\xa0\xff'),
    *(text.encode() for text in ("é", "İ", "٣", "雨", "\u2028", "\ufeff", "9" * 400, "<![CDATA[")),
]


def mutated(data, random):
    for _ in range(random.randint(1, 4)):
        start, other = random.randint(0, len(data)), random.randint(0, len(data))
        piece = random.choice([random.choice(PIECES), data[other : other + 12], b""])
        data = data[:start] + piece + data[start + random.choice([0, 1, 5]) :]
    return data


@pytest.mark.parametrize(("target", "data"), FOUND)
def test_what_once_broke_a_parser_no_longer_does(target, data):
    target(data)


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_a_parser_keeps_its_promises_on_damaged_input(target):
    random = Random(1)
    for _ in range(300):
        target(mutated(random.choice(fuzz.TARGETS[target]), random))
