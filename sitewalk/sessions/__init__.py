"""Sessions take turns. Each is one visitor: its own cookies, and always the same proxy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sitewalk.sessions.cookies import Cookies, is_for_host
from sitewalk.standards.domains import site_of
from sitewalk.standards.set_cookie import SavedCookie


class Session:
    """One visitor: its cookies and its proxy."""

    def __init__(self, id: int, proxy: str | None) -> None:
        self.id = id
        self.proxy = proxy
        self.cookies = Cookies()


class Sessions:
    """Session `n` uses proxy `n` modulo their number, so saving its id saves its proxy."""

    def __init__(
        self,
        size: int | None,
        proxies: Sequence[str],
        *,
        saved_ids: Sequence[int] = (),
        saved_cookies: Mapping[str, list[Any]] | None = None,
        starting: Sequence[SavedCookie] = (),
        storage: Mapping[str, dict[str, str]] | None = None,
    ) -> None:
        self.size = size or max(1, len(proxies))
        self.storage = storage or {}
        """What localStorage holds as each page opens, by origin."""
        self.are_in_doubt = False
        """They were logged in, and nothing shows yet that this worked."""
        self._proxies = proxies
        self._starting = starting
        self._unneeded: dict[str, set[SavedCookie]] = {}
        """By registered domain, the user's cookies for hosts that the crawl has not met."""
        for cookie in starting:
            host = cookie.domain.strip("[]")
            self._unneeded.setdefault(site_of(host), set()).add(cookie._replace(domain=host))
        self._live = {id: self._make(id) for id in saved_ids[: self.size]}
        for name, cookies in (saved_cookies or {}).items():
            if session := self._live.get(int(name.partition(" ")[0])):
                jar = [SavedCookie(*cookie) for cookie in cookies]
                session.cookies.add(jar)
                session.cookies.changed.clear()
                self._unneeded.get(name.partition(" ")[2], set()).difference_update(jar)
        for session in self._live.values():
            session.cookies.add(starting)
        self._next_id = max(saved_ids, default=-1) + 1
        self.ids: list[int] = list(self._live)
        while len(self.ids) < self.size:
            self.ids.append(self._open())
        self._turn = -1
        self._retired: list[Session] = []

    @property
    def newest(self) -> int:
        return self._next_id - 1

    def reset(self, id: int) -> int:
        """Leave a session only the cookies that it started with, and give their version."""
        cookies = self._live[id].cookies
        cookies.clear()
        cookies.add(self._starting)
        return cookies.version

    def get(self, id: int | None) -> Session | None:
        return None if id is None else self._live.get(id)

    def pick(self, keep: int | None = None, avoid: int | None = None) -> Session:
        """Return the session `keep` while it lives, or else the next in turn."""
        if session := self.get(keep):
            return session
        self._turn = (self._turn + 1) % self.size
        if self.ids[self._turn] == avoid:
            self._turn = (self._turn + 1) % self.size
        return self._live[self.ids[self._turn]]

    def retire(self, id: int | None) -> None:
        """Replace a session with a fresh one, on the next proxy."""
        session = self.get(id)
        if session is None:
            return
        del self._live[session.id]
        session.cookies.clear()
        self._retired.append(session)
        count = len(self._proxies)
        if count > 1 and self._next_id % count == session.id % count:
            self._next_id += 1
        self.ids[self.ids.index(session.id)] = self._open()

    def keep_cookies_of(self, host: str) -> None:
        """Let the user's cookies for a host be saved, since a resume will need them."""
        domain = site_of(host)
        unneeded = self._unneeded.get(domain, set())
        needed = {cookie for cookie in unneeded if is_for_host(cookie, host)}
        if not needed:
            return
        unneeded -= needed
        for session in self._live.values():
            session.cookies.changed.add(domain)

    def unsaved_cookies(self) -> Iterator[tuple[str, list[SavedCookie] | None]]:
        """Yield each jar that changed since the last call, by name. None is one that is gone."""
        for session in (*self._live.values(), *self._retired):
            while session.cookies.changed:
                domain = session.cookies.changed.pop()
                unneeded = self._unneeded.get(domain, ())
                jar = [each for each in session.cookies.saved(domain) if each not in unneeded]
                yield f"{session.id} {domain}", jar or None
        self._retired.clear()

    def _make(self, id: int) -> Session:
        if not self._proxies:
            return Session(id, None)
        return Session(id, self._proxies[id % len(self._proxies)])

    def _open(self) -> int:
        session = self._make(self._next_id)
        self._live[session.id] = session
        session.cookies.add(self._starting)
        self._next_id += 1
        return session.id
