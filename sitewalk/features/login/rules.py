"""The rules of a login: how its form is filled, and which URLs log in or out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, unquote, urlencode

from sitewalk.extract.login import Form
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import host_of, hostname_of, origin_of, target_of
from sitewalk.tasks import Extras

LOOKS_LIKE_LOGIN = re.compile(r"(?:log|sign)[_-]?[io]n|\b(?:sso|o?auth)\b", re.I)
_LOGS_OUT = re.compile(
    r"(?:[/?&=:.#]|(?:user|account|session|customer|wp|do)s?[_-]?)"
    r"(?:(?:user)?(?:log|sign)[_-]?(?:out|off)|abmelden|deconnexion|end[_-]?session)"
    r"(?:[_-]?(?:all|user))?(?:$|[/?&=;.#])",
    re.I,
)
_WAY_BACK = re.compile(r"next|redirect|return|continue|destination|back|from|ref|goto|url", re.I)
_WORDS = re.compile(r"(?:[^\W\d]|[:/.-]){1,40}")
_ONE_TIME = re.compile(r"token|state|code|key|nonce|sig|secret|pass|sess|sid", re.I)
AS_VISITOR = Extras(label="visitor")
"""Marks a request of a login that is made with no cookies, to see what it is worth."""
AS_MEMBER = Extras(label="member")
"""Marks the same request with the session's cookies."""


class LoginFailed(Exception):
    """A login cannot go on. `is_transient` says that another try may do better."""

    def __init__(self, why: str, *, is_transient: bool = False) -> None:
        super().__init__(why)
        self.is_transient = is_transient


def logs_out(url: str) -> bool:
    """`/logout/` and `?action=logout` do. `/blog/logout-explained` does not."""
    return _LOGS_OUT.search(unquote(target_of(url))) is not None


class LoginPages:
    """The URLs of a login page, whichever page they name as the way back."""

    def __init__(self, url: str) -> None:
        # In `doku.php?do=login`, the query is all that tells the login from any other page.
        pairs = _query(url)
        telling = [pair for pair in pairs if not _WAY_BACK.search(pair[0])]
        named = [pair for pair in telling if LOOKS_LIKE_LOGIN.search("=".join(pair))]
        self.origin = origin_of(url)
        self.forbidden_apis: list[str] = []
        """Their 401 says nothing of the session: they gave it just after a login too."""
        self._given = _place(url)
        self._query = set(named if named or LOOKS_LIKE_LOGIN.search(self._given) else telling)
        self._places: dict[str, set[tuple[str, str]]] = {}

    def learn(self, on_the_way: Iterable[str], form_at: str) -> None:
        """A URL that only redirects to the form may be a page like any other once logged in."""
        doors = [url for url in on_the_way if LOOKS_LIKE_LOGIN.search(_path(url))]
        for url in (*doors, form_at):
            named = {pair for pair in _query(url) if pair[1].lower().endswith("login")}
            self._places[_place(url)] = self._query if _place(url) == self._given else named

    def __contains__(self, url: str) -> bool:
        needed = self._places.get(_place(url))
        return needed is not None and needed <= set(_query(url))

    def is_no_content(self, url: str) -> bool:
        """A home page that has the login form has other content for those who have logged in."""
        if url not in self:
            return False
        words = [_path(url), *(value for _, value in self._places[_place(url)])]
        return any(map(LOOKS_LIKE_LOGIN.search, words))


def _path(url: str) -> str:
    return target_of(url).partition("?")[0].partition("#")[0].partition(";")[0].rstrip("/")


def _place(url: str) -> str:
    return host_of(url) + _path(url)


def _query(url: str) -> list[tuple[str, str]]:
    return parse_qsl(url.partition("?")[2], keep_blank_values=True)


def filled(form: Form, page: str, fields: Mapping[str, str]) -> tuple[str, Extras]:
    """Where the form on `page` is sent, and how. A password never goes in a URL or off the site."""
    if form.method != "POST" or form.action is None:
        raise LoginFailed(
            f"the form at {bare(page)} is not sent by POST, so a script must send it: "
            "log in with a browser and give --storage-state"
        )
    is_downgrade = page.startswith("https:") and form.action.startswith("http:")
    if is_downgrade or site_of(hostname_of(form.action)) != site_of(hostname_of(page)):
        raise LoginFailed(
            f"the form at {bare(page)} would send the password to {origin_of(form.action)}"
        )
    if unknown := [name for name in fields if name not in form.names]:
        has = ", ".join(dict.fromkeys(form.typed or form.names))
        raise LoginFailed(f"the form at {bare(page)} has no field {unknown[0]}; it has {has}")
    if form.passwords and not set(form.passwords) & set(fields):
        raise LoginFailed(f"give --login-field {form.passwords[0]}=… too")
    pairs = _in_place(form.values, fields)
    encoding = "utf-8" if form.encoding.lower().startswith("utf-") else form.encoding
    media, body = (_multipart if form.multipart else _urlencoded)(pairs, encoding)
    headers = {"Content-Type": media, "Origin": origin_of(page), "Referer": page}
    return form.action, Extras("POST", headers, body)


def bare(url: str) -> str:
    """A URL to show. On the way through a login, a query may hold a token."""
    return origin_of(url) + target_of(url).partition("?")[0].partition(";")[0]


def login_address(url: str) -> str:
    """Return a URL for --login: with the words of its query that pick the page, and no token."""
    if LOOKS_LIKE_LOGIN.search(_path(url)):
        return bare(url)
    pairs = [
        (name, value)
        for name, value in _query(url)
        if _WORDS.fullmatch(value) and not (_WAY_BACK.search(name) or _ONE_TIME.search(name))
    ]
    return f"{bare(url)}?{urlencode(pairs, safe=':/')}" if pairs else bare(url)


def _in_place(values: list[tuple[str, str]], fields: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return a form's values with the typed ones among them, in page order as a browser sends."""
    left = dict(fields)
    pairs = []
    for name, value in values:
        if name not in fields:
            pairs.append((name, value))
        elif name in left:
            pairs.append((name, left.pop(name)))
    return [*pairs, *left.items()]


def _encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding, "xmlcharrefreplace")
    except LookupError:
        return text.encode("utf-8", "replace")


def _urlencoded(pairs: list[tuple[str, str]], encoding: str) -> tuple[str, bytes]:
    raw = [(_encoded(name, encoding), _encoded(value, encoding)) for name, value in pairs]
    return "application/x-www-form-urlencoded", urlencode(raw).encode()


def _multipart(pairs: list[tuple[str, str]], encoding: str) -> tuple[str, bytes]:
    from urllib3 import encode_multipart_formdata

    raw = [(name, _encoded(value, encoding)) for name, value in pairs]
    body, media = encode_multipart_formdata(raw)
    return media, body
