"""Sending a login's forms, and telling from the answers whether the site refused them."""

from __future__ import annotations

from collections.abc import Mapping

from sitewalk.answers import answer_to
from sitewalk.consumer.messages import Outcome
from sitewalk.extract.login import LoginPage
from sitewalk.features.login.rules import LoginFailed, LoginPages, bare, filled
from sitewalk.features.login.signs import signs_of
from sitewalk.standards.urls import origin_of
from sitewalk.tasks import Extras, Task


class LoginAttempt:
    """One try at logging one session in."""

    def __init__(
        self, *, number: int, pages: LoginPages, fields: Mapping[str, str], cookie_version: int
    ) -> None:
        self.number = number
        self.sent: set[str] = set()
        """The names of the fields that have been sent."""
        self.complaint = ""
        """What the latest page said was wrong, with no field's value in it."""
        self._pages = pages
        self._fields = fields
        self._on_the_way: list[str] = []
        self._version_at_start = cookie_version
        self._version_at_form = 0

    def next_step(
        self, task: Task, outcome: Outcome, cookie_version: int
    ) -> tuple[str, Extras | None] | None:
        """Return the request that follows this answer, or None at the end, or raise LoginFailed."""
        record = outcome.record
        page = signs_of(outcome).page or LoginPage()
        status = record.status or 0
        if record.error:
            why = f"{bare(task.url)}: {record.error.message}"
            raise LoginFailed(why, is_transient=outcome.retry)
        if answer_to(status).is_temporary:
            raise LoginFailed(_answered(task, status), is_transient=True)
        if outcome.location:
            self._on_the_way.append(task.url)
            return outcome.location, _carried_on(task, status, outcome.location)
        if page.form and (fields := self._fields_for(page)):
            if not self.sent:
                self._pages.learn(self._on_the_way, task.url)
            self.sent |= fields.keys()
            self._version_at_form = cookie_version
            return filled(page.form, task.url, fields)
        self.complaint = self._quoted(page.complaint)
        if refusal := self._refusal(task, status, page, cookie_version):
            raise LoginFailed(refusal)
        return None

    def _refusal(self, task: Task, status: int, page: LoginPage, cookie_version: int) -> str | None:
        if not self.sent:
            return _answered(task, status) if status >= 400 else _no_form(task.url)
        if page.form and page.form.passwords and set(page.form.passwords) <= self.sent:
            return self.complaint or "the site showed its login form again"
        if answer_to(status).is_refusal or (status >= 400 and task.extras):
            return self.complaint or _answered(task, status)
        if unsent := self._fields.keys() - self.sent:
            return self.complaint or f"no form asked for {min(unsent)}"
        if self.complaint and cookie_version == self._version_at_form:
            return self.complaint
        if cookie_version == self._version_at_start:
            return "the site set no cookie"
        return None

    def _fields_for(self, page: LoginPage) -> dict[str, str]:
        """The fields to send in this form. One with no password may be the first of two steps."""
        left = {name: each for name, each in self._fields.items() if name not in self.sent}
        if page.form is None or page.form.passwords:
            return left
        return {name: each for name, each in left.items() if name in page.form.names}

    def _quoted(self, said: str) -> str:
        for value in sorted(filter(None, self._fields.values()), key=len, reverse=True):
            said = said.replace(value, "***")
        return said and f'the site says "{said[:200]}"'


def _answered(task: Task, status: int) -> str:
    return f"{bare(task.url)} answered HTTP {status}"


def _carried_on(task: Task, status: int, location: str) -> Extras | None:
    """A 307 or 308 has the form sent again, which is safe only on the same host."""
    if task.extras is None or status not in (307, 308):
        return None
    here = origin_of(task.url)
    if origin_of(location) not in (here, here.replace("http:", "https:", 1)):
        raise LoginFailed(f"{bare(task.url)} would send the password on to {origin_of(location)}")
    return task.extras


def _no_form(url: str) -> str:
    return (
        f"{bare(url)} has no login form in its HTML; if scripts make it, "
        "log in with a browser and give --storage-state"
    )
