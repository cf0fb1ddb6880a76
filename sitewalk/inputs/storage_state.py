"""The file in which Playwright saves a browser's cookies and localStorage."""

from __future__ import annotations

import re
from typing import NamedTuple

import msgspec
from msgspec import Struct

from sitewalk.errors import UsageError
from sitewalk.inputs.text import read_text
from sitewalk.standards.set_cookie import SavedCookie
from sitewalk.standards.urls import origin_of, resolve_url

_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f;]")


class StorageState(NamedTuple):
    """What a browser held for someone who had logged in."""

    cookies: list[SavedCookie]
    storage: dict[str, dict[str, str]]
    """The items of localStorage, by origin."""


class _Item(Struct):
    name: str
    value: str


class _Cookie(_Item, rename="camel"):
    domain: str
    path: str = "/"
    expires: float = -1
    http_only: bool = False
    secure: bool = False


class _Origin(Struct, rename="camel"):
    origin: str
    local_storage: list[_Item] = []


class _File(Struct):
    cookies: list[_Cookie] = []
    origins: list[_Origin] = []


def read_storage_state(path: str | None) -> StorageState:
    """Read the file, if there is one. No error shows a value from it."""
    if path is None:
        return StorageState([], {})
    try:
        saved = msgspec.json.decode(read_text(path, "storage state"), type=_File | list[_Cookie])
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a storage state as Playwright saves it ({error}); "
            "--cookies takes a file in the Netscape format"
        ) from None
    if isinstance(saved, list):  # what `context.cookies()` gives
        saved = _File(saved)
    storage = {}
    for origin in saved.origins:
        url = resolve_url(None, origin.origin)
        if url and origin.local_storage:
            storage[origin_of(url)] = {item.name: item.value for item in origin.local_storage}
    if not saved.cookies and not storage:
        raise UsageError(f"the storage state {path} has no cookies and no localStorage")
    return StorageState([_convert_cookie(each, path) for each in saved.cookies], storage)


def _convert_cookie(cookie: _Cookie, path: str) -> SavedCookie:
    if _UNSENDABLE.search(cookie.name + cookie.value):
        raise UsageError(f"{path}: the cookie {cookie.name!r} has a character that cannot be sent")
    return SavedCookie(
        cookie.domain.lower().lstrip("."),
        cookie.domain.startswith("."),
        cookie.path,
        cookie.secure,
        int(cookie.expires) if cookie.expires > 0 else None,
        cookie.name,
        cookie.value.encode().decode("latin-1"),  # as headers are read
        cookie.http_only,
    )
