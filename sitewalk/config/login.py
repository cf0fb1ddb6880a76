"""The options that get a crawl behind a login."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sitewalk.config.seeds import parse_seed
from sitewalk.config.values import CALLBACK, PATH, SWITCH, Type, option, text
from sitewalk.errors import UsageError


def _page(value: Any) -> str:
    try:
        return parse_seed(text("URL").parse(value))
    except UsageError:
        raise ValueError("the URL of a login page, such as https://example.com/login") from None


def _fields(value: Any) -> dict[str, str]:
    """Parse form fields. A value is kept exactly, since a password may end in a space."""
    if not isinstance(value, Mapping):
        lines = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(line, str) and "=" in line for line in lines):
            raise ValueError("NAME=VALUE")
        value = dict(line.split("=", 1) for line in lines)
    if not all(isinstance(k, str) and k.strip() and isinstance(v, str) for k, v in value.items()):
        raise ValueError("names and values that are text")
    return {name.strip(): each for name, each in value.items()}


@dataclass(frozen=True)
class LoginOptions:
    """Logging in"""

    login: str | None = option(
        None,
        Type(_page, "URL", "str"),
        "send this page's login form first, and again whenever the session ends",
        may_hold_password=True,
        commands="check",
        recheck="secret",
    )
    login_field: dict[str, str] = option(
        {},
        Type(_fields, "NAME=VALUE", "Mapping[str, str] | str | list[str]", repeats=True),
        "what to put in a field of the login form",
        secret=True,
        commands="check",
        recheck="secret",
    )
    login_proof: str | None = option(
        None,
        text("TEXT"),
        "text that only a member sees, for a site with no other sign that the login worked",
        commands="check",
        recheck="secret",
    )
    logged_out: Any = option(
        None,
        Type(CALLBACK.parse, "", "Callable[[Context], object]"),
        "says whether a page shows that the session has ended",
        flag=False,
    )
    storage_state: str | None = option(
        None,
        PATH,
        "start with the cookies and localStorage that Playwright saved in this file",
        commands="check",
        recheck="saved",
    )
    follow_actions: bool = option(
        False,
        SWITCH,
        "with credentials, also request links that may delete or change something",
        commands="check sitemap",
        recheck="given",
    )
    hides_tokens: bool = option(
        False,
        SWITCH,
        "the store has placeholders for tokens; a new crawl with any secret sets it",
        flag=False,
        internal=True,
        recheck="saved",
    )

    @property
    def has_account(self) -> bool:
        """The crawl acts as someone who has logged in."""
        return bool(self.login or self.storage_state)

    def check(self) -> None:
        if self.login and not self.login_field:
            raise UsageError("--login needs a --login-field NAME=VALUE for each field to fill")
        if self.login_field and not self.login:
            raise UsageError("--login-field needs --login URL, the page that has the form")
        if self.login_proof and not self.login:
            raise UsageError("--login-proof needs --login URL, the page that has the form")
