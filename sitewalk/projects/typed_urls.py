"""Refusing, as soon as it is typed, a URL that the address guard would refuse later."""

from __future__ import annotations

from sitewalk.errors import FetchError, UsageError
from sitewalk.fetch.guard import Guard
from sitewalk.standards.urls import hostname_of

_DNS_TIMEOUT = 6.0


def refuse_private(url: str) -> None:
    """Raise UsageError if an http(s) URL's host is private. One that does not resolve passes."""
    refuse_private_host(hostname_of(url))


def refuse_private_host(hostname: str) -> None:
    try:
        Guard().check_for_proxy(hostname, allow_private=False, timeout=_DNS_TIMEOUT)
    except FetchError as error:
        raise UsageError(str(error)) from None
