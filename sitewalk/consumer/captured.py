"""The API responses that `--capture` kept, as a handler sees them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any


class CapturedResponse:
    """An answer to a request that the page's own scripts made."""

    def __init__(self, kept: Mapping[str, Any]) -> None:
        self.url: str = kept["url"]
        self.method: str = kept["method"]
        self.status: int = kept["status"]
        self._kept = kept

    def __repr__(self) -> str:
        return f"<CapturedResponse {self.status} {self.url}>"

    @property
    def text(self) -> str:
        kept = self._kept
        return json.dumps(kept["json"], ensure_ascii=False) if "json" in kept else str(kept["text"])

    def json(self) -> Any:
        """A copy, so that a handler may change it. Raises ValueError if the body is not JSON."""
        return json.loads(self.text)


def captured(data: Mapping[str, Any]) -> list[CapturedResponse]:
    """A transport of the user's own may have another use for the key."""
    return (
        [CapturedResponse(each) for each in data.get("responses", ())] if "render" in data else []
    )
