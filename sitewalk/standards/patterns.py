"""URL patterns as users write them: a substring, `glob:…` or `re:…`."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable

from sitewalk.errors import UsageError
from sitewalk.standards.urls import target_of


class Patterns:
    """Says which of several patterns a URL matches."""

    def __init__(self, patterns: str | Iterable[str]) -> None:
        texts = [patterns] if isinstance(patterns, str) else patterns
        self._tests = [(text, _compile(text)) for text in texts]

    def __bool__(self) -> bool:
        return bool(self._tests)

    def match(self, url: str) -> str | None:
        """Return the first pattern that matches."""
        for text, test in self._tests:
            if test(url):
                return text
        return None


def _compile(text: str) -> Callable[[str], object]:
    if text.startswith("re:"):
        try:
            return re.compile(text[3:]).search
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"{text!r} is not a valid regular expression: {error}") from None
    if text.startswith("glob:"):
        match = re.compile(fnmatch.translate(text[5:])).match
        if text.startswith("glob:/"):
            return lambda url: match(target_of(url))
        return match
    if not text:
        raise UsageError("an empty pattern would match every URL")
    return lambda url: text in url
