"""The horizontal and vertical lines that are drawn on a PDF's page."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, raw

_THICKEST = 3.0
"""Points. A thicker shape is a background."""
_SHORTEST = 4.0
_MOST_STEPS_ON_A_PAGE = 40_000
_MOST_STEPS = 1_000_000
"""Objects and points. They bound the time that maps and plots take from reading the text."""

_Point = tuple[float, float]


class Rule(NamedTuple):
    """A line at the height or the distance from the left `at`, from `start` to `end` along it."""

    is_vertical: bool
    at: float
    start: float
    end: float


class _TooDetailed(Exception):
    """The page is a drawing."""


class RuleReader:
    """Reads the rules of each page of one PDF."""

    def __init__(self) -> None:
        self._steps = 0
        self._limit = 0

    def read(self, page: Any) -> list[Rule]:
        self._limit = min(self._steps + _MOST_STEPS_ON_A_PAGE, _MOST_STEPS)
        objects = (raw.FPDFPage_GetObject(page, n) for n in range(raw.FPDFPage_CountObjects(page)))
        try:
            return list(self._rules(objects, PdfMatrix()))
        except _TooDetailed:
            return []

    def _rules(self, objects: Iterator[Any], outer: Any) -> Iterator[Rule]:
        for each in objects:
            self._count(1)
            kind = raw.FPDFPageObj_GetType(each)
            if kind == raw.FPDF_PAGEOBJ_PATH:
                self._count(raw.FPDFPath_CountSegments(each))
                yield from _rules_of_path(each, _matrix(each).multiply(outer))
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                count = raw.FPDFFormObj_CountObjects(each)
                inner = [raw.FPDFFormObj_GetObject(each, n) for n in range(count)]
                yield from self._rules(iter(inner), _matrix(each).multiply(outer))

    def _count(self, steps: int) -> None:
        if self._steps + steps > self._limit:
            raise _TooDetailed
        self._steps += steps


def _matrix(page_object: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(page_object, matrix)
    return PdfMatrix.from_raw(matrix)


def _rules_of_path(path: Any, matrix: Any) -> Iterator[Rule]:
    """Yield each side of a stroked shape, and each filled shape that is thin."""
    fill = ctypes.c_int()
    stroke = ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, fill, stroke)
    for shape in _shapes(path, matrix):
        for points in pairwise(shape) if stroke.value else [shape]:
            xs, ys = (sorted(each) for each in zip(*points, strict=True))
            width = xs[-1] - xs[0]
            height = ys[-1] - ys[0]
            if width <= _THICKEST and height >= _SHORTEST:
                yield Rule(True, xs[0] + width / 2, ys[0], ys[-1])
            elif height <= _THICKEST and width >= _SHORTEST:
                yield Rule(False, ys[0] + height / 2, xs[0], xs[-1])


def _shapes(path: Any, matrix: Any) -> list[list[_Point]]:
    shapes: list[list[_Point]] = []
    x = ctypes.c_float()
    y = ctypes.c_float()
    for number in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, number)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not shapes or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            shapes.append([])
        shapes[-1].append(matrix.on_point(x.value, y.value))
    return shapes
