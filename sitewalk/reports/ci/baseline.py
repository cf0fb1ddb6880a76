"""Reading an earlier JSON report, and the keys by which it knows pages."""

from __future__ import annotations

import os
from hashlib import blake2b
from typing import TypeVar

import msgspec

from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text

T = TypeVar("T")


def within(site: str, url: str) -> str:
    """Return a URL of the site as a path, which is the same on a preview as in production."""
    if site and url.startswith(site):
        return "/" + url.removeprefix(site)
    return url


def page_key(site: str, page: str) -> str:
    """Return what stands for a page in a report that does not list it."""
    return blake2b(within(site, page).encode("utf-8", "replace"), digest_size=6).hexdigest()


def read_report(path: str | os.PathLike[str], type: type[T], command: str) -> T:
    try:
        return msgspec.json.decode(read_text(os.fspath(path), "baseline"), type=type)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"the baseline {path} is not a report of `{command} -f json`: {error}"
        ) from None
