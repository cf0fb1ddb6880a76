"""Tokens in URLs are hidden on the way into the store, and so from every output and report.

The engine works with real URLs. A placeholder has its token's fingerprint (`UrlRules.key`), so a
stored link still finds its page.
"""

from __future__ import annotations

import logging
import re
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sitewalk.captures import Capture
from sitewalk.consumer.messages import Outcome
from sitewalk.features.actions.feature import ACTION
from sitewalk.features.actions.rules import seed_placeholders
from sitewalk.frontier.frontier import Turn
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.safetext import PLACEHOLDER, hide_tokens, placeholder_of, tokens_in
from sitewalk.standards.charsets import media_type
from sitewalk.store.notes import STATE, Topic
from sitewalk.store.rows import URL_COLUMNS
from sitewalk.store.writer import Batch
from sitewalk.tasks import Record, Skip, Task

T = TypeVar("T")

QUEUED_TOKENS = Topic("queued_tokens", dict[str, str])
"""By fingerprint, the tokens that a page put in a URL, for as long as that URL is queued."""
_TEXT_TYPE = re.compile(r"^text/|json|xml|javascript")
_FROM_THE_END = URL_COLUMNS.index("request") - len(URL_COLUMNS)
"""Where a row of `urls` has a handler's own request, which must come back as it was given."""


class Tokens(Feature):
    """Hides the seeds' tokens, and in a crawl with credentials all that it meets."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._hides_all = core.options.has_credentials
        self._seed_placeholders = seed_placeholders(
            [*core.setup.seed_urls, *core.store.settings.seeds]
        )
        self._seed_tokens: dict[str, str] = {}
        for url in core.setup.seed_urls:
            self._seed_tokens.update(tokens_in(url))
        core.commits.writer.before_write = self._hide_in_batch
        log.addFilter(self._hide_in_log)

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.options.login.hides_tokens

    def queued(self, task: Task) -> None:
        tokens = tokens_in(task.url)
        if task.is_seed and task.parent_id is None:
            self._seed_tokens.update(tokens)
            self._seed_placeholders.update(tokens)
        met = {name: token for name, token in tokens.items() if name not in self._seed_placeholders}
        if met and self._hides_all:
            self.core.commits.set(QUEUED_TOKENS[task.fingerprint.hex()], met)

    def before_fetch(self, task: Task) -> Skip | Turn | None:
        """Give a task that was read from the store its tokens back."""
        if not PLACEHOLDER.search(task.url):
            return None
        known = self.core.store.get(QUEUED_TOKENS[task.fingerprint.hex()]) or {}
        task.url = PLACEHOLDER.sub(
            lambda match: known.get(match[0]) or self._seed_tokens.get(match[0], match[0]), task.url
        )
        lost = set(PLACEHOLDER.findall(task.url))
        if not lost or any(has_answer(task) for has_answer in self.core.frontier.caches):
            return None
        if task.is_page and (task.is_seed or lost & self._seed_placeholders):
            problem = f"give the seeds again with their tokens, which are never stored: {task.url}"
            self.core.control.stop("aborted", problem)
            return Turn.WAIT
        return Skip(ACTION, "its token was not kept")

    def amend(self, task: Task, outcome: Outcome) -> None:
        """Hide them in a response before the cache or the archive takes it."""
        if capture := outcome.record.response:
            outcome.record.response = self._hidden_capture(capture)

    def finished(self, task: Task, result: Record | Skip) -> None:
        if self._hides_all and tokens_in(task.url):
            self.core.commits.set(QUEUED_TOKENS[task.fingerprint.hex()], None)

    def close(self) -> None:
        log.removeFilter(self._hide_in_log)

    def _stand_in(self, token: str) -> str:
        placeholder = placeholder_of(token)
        if placeholder in self._seed_placeholders:
            self._seed_tokens.setdefault(placeholder, token)
            return placeholder
        return placeholder if self._hides_all else token

    def _hidden(self, value: T) -> T:
        """Return a copy of any text, or of what holds text, with its tokens hidden."""
        copy: Any = value
        if isinstance(value, str):
            copy = hide_tokens(value, self._stand_in)
        elif isinstance(value, Struct):
            fields = value.__struct_fields__
            copy = replace(value, **{name: self._hidden(getattr(value, name)) for name in fields})
        elif type(value) in (list, tuple):
            copy = type(copy)(map(self._hidden, copy))
        return copy  # type: ignore[no-any-return]

    def _hidden_body(self, body: bytes) -> bytes:
        return self._hidden(body.decode("latin-1")).encode("latin-1")

    def _hidden_capture(self, capture: Capture) -> Capture:
        capture = self._hidden(capture)
        content_type = media_type(capture.response_headers().get("content-type")) or "text/html"
        body = capture.body() if _TEXT_TYPE.search(content_type) else None
        if body and (hidden := self._hidden_body(body)) != body:
            capture.pack(hidden)
        return capture

    def _hide_in_batch(self, batch: Batch) -> None:
        for rows in (batch.new_urls, batch.changed_urls):
            at = _FROM_THE_END if rows is batch.new_urls else _FROM_THE_END - 1
            rows[:] = [
                (*self._hidden(row[:at]), row[at], *self._hidden(row[at + 1 :])) for row in rows
            ]
        batch.records = self._hidden(batch.records)
        for record in batch.records:
            if record.html:
                record.html = self._hidden_body(record.html)
        batch.listed = self._hidden(batch.listed)
        batch.notes = {
            self._hidden(key): value if key == (STATE.topic, STATE.name) else self._hidden(value)
            for key, value in batch.notes.items()
        }

    def _hide_in_log(self, record: logging.LogRecord) -> bool:
        record.msg = self._hidden(record.getMessage())
        record.args = ()
        fields = getattr(record, "fields", {})
        fields.update({name: self._hidden(value) for name, value in fields.items()})
        return True
