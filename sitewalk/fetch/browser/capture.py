"""The API responses of one page that `--capture` asks for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from sitewalk.fetch.protocol import FetchResponse
from sitewalk.safetext import redact_api_keys
from sitewalk.standards.charsets import declared_charset, decode
from sitewalk.standards.patterns import Patterns


class Capture:
    """Keeps the responses that match, up to a size in all."""

    def __init__(self, patterns: Sequence[str], room: int) -> None:
        self.kept: list[dict[str, Any]] = []
        self.dropped = 0
        self._patterns = Patterns(patterns)
        self._room = room

    @property
    def has_matched(self) -> bool:
        return bool(self.kept or self.dropped)

    def offer(self, url: str, method: str, response: FetchResponse) -> None:
        is_hop = 300 <= response.status < 400
        if method == "OPTIONS" or is_hop or not self._patterns.match(url):
            return
        body = response.body or b""
        if len(body) > self._room:
            self.dropped += 1
            return
        self._room -= len(body)
        text = decode(body, declared_charset(response.headers.get("content-type")) or "utf-8")
        entry = {"url": redact_api_keys(url), "method": method, "status": response.status}
        try:
            self.kept.append(entry | {"json": msgspec.json.decode(text)})
        except (msgspec.DecodeError, RecursionError):
            self.kept.append(entry | {"text": text})
