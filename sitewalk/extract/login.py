"""What a page shows of logging in: its form, its complaint, and its links that log out."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec import Struct

from sitewalk.extract.content import page_text
from sitewalk.extract.forms import encoding_of, entries_of, fields_by_form, type_of
from sitewalk.standards.urls import resolve_url

if TYPE_CHECKING:
    from turbohtml import Element

    from sitewalk.extract.document import Document

_PASSWORD = re.compile(rb"password", re.I)
_MAX_LOGIN_TEXT = 1000
_MAX_LOGIN_LINKS = 10
_NOT_TYPED_IN = ("hidden", "checkbox", "radio", "submit", "image", "button", "reset", "file")
_COMPLAINTS = (
    "#login_error, .errornote, .errorlist, .alert-danger, .alert-error, .flash-error, "
    ".invalid-feedback, .error, #error, [role=alert]"
)
_LOGS_OUT = re.compile(
    r"\W*(?:(?:log|sign)[ -]?(?:me )?(?:out|off)|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)"
    r"|cerrar sesión|uitloggen|выйти|ログアウト|退出登录)(?:\s*\(.*\))?\W*",
    re.I,
)
_ENDS_IN_LOGIN = re.compile(
    r"(?:[/=:]|%3A)(?:wp-|user)?(?:log|sign)[_-]?in(?:\.\w+|/)?(?:$|[?&])", re.I
)
_ENDS_IN_LOGOUT = re.compile(r"(?:^|[/=])(?:log|sign)[_-]?out(?:\.\w+|/)?(?:$|[?&])", re.I)


class Form(Struct):
    """A form, as a browser would send it if nothing were typed."""

    action: str | None
    """None if it is no web URL."""
    method: str
    multipart: bool
    encoding: str
    values: list[tuple[str, str]]
    names: list[str]
    """Of all its fields, even those that send nothing as they stand."""
    typed: list[str]
    """The names of the fields that a visitor types in."""
    passwords: list[str]

    def asks_for(self, names: Collection[str]) -> bool:
        """Say whether it wants one password, and nothing else that these names do not give."""
        return len(self.passwords) == 1 and set(self.typed) <= set(names)


class LoginPage(Struct):
    """An answer on the way through a login."""

    form: Form | None = None
    complaint: str = ""
    asks_for_login: bool = False
    offers_logout: bool = False
    has_proof: bool = False
    """It has the text of --login-proof."""
    links: list[str] = []


def has_password_field(page: Document) -> bool:
    if not (page.is_html and _PASSWORD.search(page.body)):  # spares a parse
        return False
    return page.doc.select_one("input[type=password i]") is not None


def read_login_page(page: Document, names: Collection[str], proof: str | None = None) -> LoginPage:
    """Read a page, and pick the form that has most of these names and then asks least."""
    if not page.is_html:
        return LoginPage(has_proof=has_text(page, proof))
    forms = [form for form in _forms(page) if form.passwords or set(names) & set(form.names)]
    best = max(
        forms,
        key=lambda form: (len(set(names) & set(form.names)), form.asks_for(names)),
        default=None,
    )
    said = (" ".join(each.text.split()) for each in page.doc.select(_COMPLAINTS))
    complaint = next(filter(None, said), "")[:1000]
    return LoginPage(
        form=best,
        complaint=complaint,
        asks_for_login=shows_login_form(page, names),
        offers_logout=offers_logout(page),
        has_proof=has_text(page, proof),
        links=[link.url for link in page.links],
    )


def has_text(page: Document, text: str | None) -> bool:
    """Say whether the text is in the page's source, or in the page as it reads."""
    if not text:
        return False
    if text in page.text:
        return True
    return page.is_html and " ".join(text.split()) in " ".join(page.doc.text.split())


def shows_login_form(page: Document, names: Collection[str]) -> bool:
    """Say whether the page has a form that asks for just what the login's did."""
    return has_password_field(page) and any(
        form.asks_for(names) and set(names) <= set(form.names) for form in _forms(page)
    )


def is_login_page(page: Document, *, is_named_so: bool) -> bool:
    """Say whether a page with a password field is there for it, and is no page with a login box."""
    if offers_logout(page):
        return False
    if is_named_so:
        return True
    has_few_links = len({link.url for link in page.links}) < _MAX_LOGIN_LINKS
    return has_few_links and len(page_text(page)) < _MAX_LOGIN_TEXT


def names_a_login(url: str) -> bool:
    """`/login?next=/a` and `?title=Special:UserLogin` do. `/blog/login-tips` does not."""
    return _ENDS_IN_LOGIN.search(url) is not None


def logout_links(page: Document) -> list[str]:
    """Return the links whose text says to log out, less those that lead to the same page."""
    if not page.is_html:
        return []
    return [
        link.url for link in page.links if _LOGS_OUT.fullmatch(link.text) and link.url != page.url
    ]


def offers_logout(page: Document) -> bool:
    """Say whether a link, a button or a form logs out."""
    controls = "a, button, input[type=submit i], [role=menuitem], form[action]"
    return page.is_html and any(
        _LOGS_OUT.fullmatch(" ".join((each.attr("value") or each.text).split()))
        or _ENDS_IN_LOGOUT.search(each.attr("href") or each.attr("action") or "")
        for each in page.doc.select(controls)
    )


def _forms(page: Document) -> list[Form]:
    return [_form(page, element, fields) for element, fields in fields_by_form(page).items()]


def _form(page: Document, element: Element, fields: list[Element]) -> Form:
    # Enter presses the first button, which may have a name and an action of its own.
    button = next((each for each in fields if type_of(each) in ("submit", "image")), None)

    def setting(name: str) -> str:
        own = None if button is None else button.attr(f"form{name}")
        return (own or element.attr(name) or "").strip()

    action = setting("action")
    form = Form(
        action=resolve_url(page.base_url, action) if action else page.url,
        method=setting("method").upper() or "GET",
        multipart=setting("enctype").lower() == "multipart/form-data",
        encoding=encoding_of(element, page),
        values=[],
        names=[],
        typed=[],
        passwords=[],
    )
    for field in fields:
        name = field.attr("name")
        kind = type_of(field)
        if not name:
            continue
        form.names.append(name)
        if kind not in _NOT_TYPED_IN and field.tag != "select":
            form.typed.append(name)
        if kind == "password" and field.attr("autocomplete") != "new-password":
            form.passwords.append(name)
        if kind not in ("submit", "image") or field is button:
            form.values += entries_of(field, form.encoding)
    return form
