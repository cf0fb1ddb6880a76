"""Who asked for a response, and how: the words that must agree for it to answer again.

A secret is known by its HMAC, whose key stays in the state folder. So a cache or a store that is
passed on holds nothing to test a guessed password against.
"""

from __future__ import annotations

import hmac
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sitewalk.config.options import DECLARED, Options
from sitewalk.headers import Headers
from sitewalk.producer.state import State
from sitewalk.standards.urls import fingerprint
from sitewalk.store.notes import VARIANT
from sitewalk.store.temporary import secret_key, state_folder
from sitewalk.tasks import to_json

_ACCOUNT = "account:"
UNKNOWN_ACCOUNT = _ACCOUNT + "unknown"
"""Such as a plug-in's. It is never taken for the same as another."""
_OF_FETCHING = ("user_agent", "asp", "country")
_NEVER_COMPARED = {"*", "referer"}
"""In `Vary`: what is not among the words."""


def words_of_crawl(state: State) -> list[str]:
    """Return words for what shapes every response of a crawl."""
    setup = state.setup
    options = state.options
    identity = options.identity
    words = words_of_options(options)
    headers = {name.lower(): value for name, value in identity.header.items()}
    by_origin = (state.credentials.headers_for(origin + "/") for origin in state.sites.origins)
    seed_logins = sorted({each.get("Authorization", "") for each in by_origin} - {""})
    secrets = (
        identity.auth,
        sorted(pair for pair in headers.items() if not pair[0].startswith("accept")),
        sorted(options.login.login_field.items()),
        setup.cookies,
        setup.local_storage,
        seed_logins,
    )
    if any(secrets):
        words.append(account_mark(secrets))
    elif setup.resumed:  # its cookies come from the store
        words += accounts_in(state.store.get(VARIANT) or ())
    if options.fetch.plugin_credentials:
        words.append(UNKNOWN_ACCOUNT)
    return sorted(set(words))


def words_of_options(options: Options) -> list[str]:
    """Return the words that do not depend on a secret."""
    identity = options.identity
    words = changed_options(options, _OF_FETCHING)
    has_login = identity.auth or identity.cookies or options.login.has_account
    if has_login or options.fetch.plugin_credentials:
        words.append("credentials")
    if identity.header:
        names = {name.lower(): value for name, value in identity.header.items()}
        shown = [(k, v if k.startswith("accept") else "") for k, v in sorted(names.items())]
        words.append(mark("headers", shown))
    return words


def changed_options(options: Options, names: tuple[str, ...]) -> list[str]:
    """Return a word for each that is not at its default. A function is known only by its name."""
    values = ((name, getattr(options.fetch, name)) for name in names)
    return [
        mark(name, getattr(value, "__qualname__", "") if callable(value) else value)
        for name, value in values
        if value != DECLARED[name].default
    ]


def mark(name: str, value: object) -> str:
    return f"{name}:{fingerprint(to_json(value))[:8].hex()}"


def account_mark(secrets: object) -> str:
    return _ACCOUNT + secret_mark(secrets)


def secret_mark(secrets: object) -> str:
    return hmac.digest(_key(state_folder()), to_json(secrets).encode(), "sha256")[:12].hex()


def accounts_in(words: Iterable[str]) -> set[str]:
    return {word for word in words if word.startswith(_ACCOUNT)}


def varies_by(response: Headers) -> set[str]:
    return {name.strip().lower() for line in response.get_all("vary") for name in line.split(",")}


def may_differ(response: Headers, *, is_same_request: bool) -> bool:
    """Return whether `Vary` says that this request may get another response (RFC 9111, 4.1).

    Bodies are kept decoded, so `Accept-Encoding` makes no difference.
    """
    names = varies_by(response)
    if is_same_request:
        return bool(names & _NEVER_COMPARED)
    return bool(names - {"", "accept-encoding"})


@cache
def _key(folder: Path) -> bytes:
    try:
        return secret_key(folder)
    except OSError:
        return os.urandom(32)  # no later run will recognise this one's accounts
