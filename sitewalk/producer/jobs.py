"""From a task to a job: its session, cookies, credentials, proxy, and whether it may be private."""

from __future__ import annotations

import os
from functools import lru_cache

from sitewalk.config.checks import parse_proxy
from sitewalk.consumer.messages import Job
from sitewalk.errors import UsageError
from sitewalk.fetch.protocol import Visitor
from sitewalk.headers import merged
from sitewalk.producer.state import State
from sitewalk.sessions import Session
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.tasks import KINDS, Extras, Task


class Jobs:
    """Gives each task all that a consumer needs to fetch it."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._renders = state.options.fetch.renders or state.options.fetch.renders_shells
        self._proxies = {} if state.options.identity.proxy else proxy_variables()
        self._usual_proxy = lru_cache(maxsize=1024)(self._proxy_from_variables)

    def job(self, task: Task) -> Job:
        state = self._state
        session = self._pick_session(task)
        extras = state.credentials.restore(task)
        job = Job(
            id=task.id,
            url=task.url,
            kind=task.kind,
            depth=task.depth,
            method="HEAD" if task.uses_head else task.method,
            headers=self._headers(task, extras, session),
            extras=extras,
            proxy=self._proxy(task, session),
            allow_private=self._may_be_private(task),
            is_seed=task.is_seed,
            is_hop=task.hops > 0,
            last_try=task.retries >= state.options.retry.max_retries,
            first=task.first,
        )
        if self._renders and task.is_page:
            cookies = session.cookies.saved(site_of(hostname_of(task.url)))
            storage = state.sessions.storage.get(origin_of(task.url), {})
            job.visitor = Visitor(session.id, cookies, storage)
        for feature in state.features["prepare"]:
            feature.prepare(task, job)
        return job

    def _pick_session(self, task: Task) -> Session:
        """A redirect stays on its session. A retry moves to another, where there is one."""
        stays = KINDS[task.kind].is_own or (task.hops > 0 and not task.retries)
        session = self._state.sessions.pick(task.session if stays else None, avoid=task.session)
        task.session = session.id
        task.cookie_version = session.cookies.version
        return session

    def _headers(self, task: Task, extras: Extras | None, session: Session) -> dict[str, str]:
        shared = self._state.credentials.headers_for(task.url)
        headers = merged(shared, extras.headers if extras else {})
        if cookie := session.cookies.header(task.url):
            given = [headers.pop(name) for name in list(headers) if name.lower() == "cookie"]
            headers["Cookie"] = "; ".join([*given, cookie])
        return headers

    def _may_be_private(self, task: Task) -> bool:
        options = self._state.options
        if options.fetch.allow_private:
            return True
        if options.identity.untrusted_seeds:
            return False
        return self._state.sites.may_be_private(hostname_of(task.url))

    def _proxy(self, task: Task, session: Session) -> str | None:
        if not self._proxies:
            return session.proxy
        return self._usual_proxy(task.url.partition(":")[0], task.host)

    def _proxy_from_variables(self, scheme: str, host: str) -> str | None:
        from requests.utils import should_bypass_proxies

        exceptions = self._proxies.get("no")
        if exceptions and should_bypass_proxies(f"{scheme}://{host}/", exceptions):
            return None
        return self._proxies.get(scheme) or self._proxies.get("all")


def proxy_variables() -> dict[str, str]:
    """Read `http_proxy` and its like, by scheme. `no` holds the exceptions."""
    proxies = {}
    for scheme in ("http", "https", "all", "no"):
        name = f"{scheme}_proxy"
        value = os.environ.get(name, os.environ.get(name.upper()))
        if not value:
            continue
        try:
            proxies[scheme] = value if scheme == "no" else parse_proxy(value)
        except ValueError as error:
            raise UsageError(f"the variable {name} must be {error}") from None
    return proxies if proxies.keys() - {"no"} else {}
