"""Reading a reply of the Scrapfly API. Its status and headers are the API's, not the target's."""

from __future__ import annotations

import base64
import json
import re
import time
from typing import Any

from msgspec import Struct

from sitewalk.answers import Answer, answer_to
from sitewalk.errors import FetchError
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.headers import Headers
from sitewalk.inputs.scrapfly import KEY_VARIABLE
from sitewalk.standards.charsets import media_type
from sitewalk.standards.retry_after import retry_after

MAX_REPLY = 64 * 1024**2
"""The API moves a body of about 5 MB or more out of its reply, so this is ample."""
THROTTLE_WAIT = 5.0
"""The pause after a throttle that names none."""

_TARGET_ANSWERED = (None, "ERR::SCRAPE::BAD_UPSTREAM_RESPONSE")
_CANNOT_PAY = (
    "ERR::SCRAPE::QUOTA_LIMIT_REACHED",
    "ERR::SCRAPE::PROJECT_QUOTA_LIMIT_REACHED",
    "ERR::SCRAPE::BALANCE_REQUIRED_FOR_EXTRA",
    "ERR::THROTTLE::MAX_API_CREDIT_BUDGET_EXCEEDED",
    "ERR::ACCOUNT::SUSPENDED",
)
"""These come as a 429, but no wait mends them."""
_KINDS = {"DNS_NAME_NOT_RESOLVED": "dns", "SSL_ERROR": "tls", "TIMEOUT": "timeout"}
_UNDONE = ("content-encoding", "transfer-encoding")


class Result(Struct):
    """What the target answered."""

    url: str
    """After any redirects."""
    status: int
    headers: Headers
    body: bytes
    large_object: str | None
    """Where the body is, when it is not here."""
    facts: dict[str, Any]


def read_reply(reply: FetchResponse) -> Result:
    """Return what the target answered, or raise FetchError if it did not."""
    if reply.truncated:
        raise FetchError("scrapfly", "Scrapfly's reply is larger than 64 MiB", retry=False)
    envelope = _envelope(reply)
    result = _table(envelope, "result")
    status = result.get("status_code")
    code = _table(result, "error").get("code")
    answered = isinstance(status, int) and 200 <= status < 1000 and code in _TARGET_ANSWERED
    if reply.status != 200 or not answered:
        raise refusal(reply)
    form = result.get("format")
    content = str(result.get("content") or "")
    is_large = form in ("clob", "blob")
    context = _table(envelope, "context")
    return Result(
        str(result.get("url") or ""),
        result["status_code"],
        _headers(result, is_text=form not in ("binary", "blob")),
        b"" if is_large else _body(content, form),
        content if is_large else None,
        {
            "cost": _table(context, "cost").get("total"),
            "country": _table(context, "proxy").get("country"),
        },
    )


def refusal(reply: FetchResponse) -> FetchError:
    """Return the error of a reply: its `result.error`, the whole reply, or a gateway's page."""
    envelope = _envelope(reply)
    status = reply.status
    answer = answer_to(status)
    error = _table(_table(envelope, "result"), "error") or envelope
    code = str(error.get("code") or reply.headers.get("x-scrapfly-reject-code") or "")
    said = ": ".join(str(part) for part in (code or f"HTTP {status}", error.get("message")) if part)
    if status == 401:
        return FetchError("scrapfly", f"Scrapfly refused {KEY_VARIABLE} ({said})", fatal=True)
    if status == 402 or code in _CANNOT_PAY:
        return FetchError("scrapfly", f"the Scrapfly account has no credit ({said})", fatal=True)
    if answer is Answer.THROTTLED:
        wait = retry_after(reply.headers.get("retry-after"), time.time(), reply.headers.get("date"))
        if wait is None:
            wait = THROTTLE_WAIT
        return FetchError("scrapfly", f"Scrapfly asked us to slow down ({said})", wait=wait)
    if not envelope and answer in (Answer.MOVED, Answer.GONE):
        return FetchError(
            "scrapfly", f"--scrapfly-url is not the Scrapfly API ({said})", fatal=True
        )
    if status == 200 and not code:
        return FetchError("scrapfly", "Scrapfly's reply is cut off or holds no result")
    kind = next((kind for ending, kind in _KINDS.items() if code.endswith(ending)), "scrapfly")
    retry = error.get("retryable", answer is Answer.TRANSIENT)
    return FetchError(kind, f"Scrapfly answered {said}", retry=bool(retry))


def _envelope(reply: FetchResponse) -> dict[str, Any]:
    try:  # not msgspec, which refuses the lone surrogates that a page's text may hold
        envelope = json.loads(reply.body or b"")
    except (ValueError, RecursionError):
        return {}
    return envelope if isinstance(envelope, dict) else {}


def _table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def _body(content: str, form: object) -> bytes:
    if form != "binary":
        return content.encode("utf-8", "replace")
    try:
        return base64.b64decode(content)
    except ValueError:
        raise FetchError("scrapfly", "Scrapfly's reply holds broken base64") from None


def _headers(result: dict[str, Any], *, is_text: bool) -> Headers:
    """Return the target's headers, true of the body as we have it: inflated, and UTF-8."""
    pairs = [
        (name, line.encode("utf-8", "replace").decode())
        for name, values in _table(result, "response_headers").items()
        if name.lower() not in _UNDONE
        for value in (values if isinstance(values, list) else [values])
        for line in re.split("[\r\n]+", str(value))
    ]
    content_type = Headers(pairs).get("content-type") or str(result.get("content_type") or "")
    if media := media_type(content_type):
        pairs = [pair for pair in pairs if pair[0].lower() != "content-type"]
        pairs.append(("content-type", f"{media}; charset=utf-8" if is_text else content_type))
    return Headers(pairs)
