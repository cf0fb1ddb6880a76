"""From a task to a job: its session, cookies, credentials, proxy, and whether it may be private."""

from __future__ import annotations

import os
from functools import lru_cache

from sitewalk.config.checks import parse_proxy
from sitewalk.config.options import Options
from sitewalk.consumer.messages import Job
from sitewalk.errors import UsageError
from sitewalk.fetch.protocol import Visitor
from sitewalk.frontier.sites import Sites
from sitewalk.headers import merged
from sitewalk.producer.replay import Replay
from sitewalk.producer.since import Since
from sitewalk.sessions import Session, Sessions
from sitewalk.sessions.credentials import Credentials
from sitewalk.sessions.login import AS_VISITOR, LoginPages
from sitewalk.standards.domains import site_of
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.tasks import KINDS, SEEDS, Task


class Jobs:
    """Gives each task all that a consumer needs to fetch it."""

    def __init__(
        self,
        *,
        options: Options,
        sites: Sites,
        sessions: Sessions,
        credentials: Credentials,
        since: Since | None,
        replay: Replay | None,
        login: LoginPages | None = None,
    ) -> None:
        self._options = options
        self._sites = sites
        self._sessions = sessions
        self._credentials = credentials
        self._since = since
        self._login = login
        self._renders = options.fetch.renders
        self._replay = replay
        self._proxies = {} if options.identity.proxy else proxy_variables()
        self._usual_proxy = lru_cache(maxsize=1024)(self._proxy_for)

    def job(self, task: Task) -> Job:
        """A redirect stays on its session. A retry moves to another, where there is one."""
        kind = KINDS[task.kind]
        keep = task.session if kind.is_login or (task.hops and not task.retries) else None
        session = self._sessions.pick(keep, avoid=task.session)
        task.session, task.cookie_version = session.id, session.cookies.version
        extras = self._credentials.restore(task)
        headers = merged(self._credentials.headers_for(task.url), extras.headers if extras else {})
        if extras is not AS_VISITOR and (cookie := session.cookies.header(task.url)):
            own = [headers.pop(name) for name in list(headers) if name.lower() == "cookie"]
            headers["Cookie"] = "; ".join([*own, cookie])
        if self._since and not kind.is_login:
            headers.update(self._since.conditions(task))
        head = kind.head_first and not task.head_failed
        job = Job(
            task.id,
            task.url,
            task.kind,
            task.depth,
            "HEAD" if head else extras.method if extras else "GET",
            headers,
            extras,
            self._usual_proxy(task.url.partition(":")[0], task.host)
            if self._proxies
            else session.proxy,
            self._may_be_private(task),
            task.via in SEEDS,
            task.retries >= self._options.retry.max_retries,
            watched=task.watched,
            is_hop=task.hops > 0,
            logged_in=self._login is not None and self._is_logged_in(task.url),
            visitor=self._visitor(task.url, session) if self._renders and kind.is_page else None,
            first=task.first,
        )
        if self._replay:
            self._replay.prepare(task, job)
        return job

    def _is_logged_in(self, url: str) -> bool:
        if self._login is None or self._login.is_no_content(url):
            return False
        return origin_of(url) in self._sites.origins or origin_of(url) == self._login.origin

    def _visitor(self, url: str, session: Session) -> Visitor:
        cookies = session.cookies.saved(site_of(hostname_of(url)))
        storage = self._sessions.storage.get(origin_of(url), {})
        return Visitor(
            session.id, cookies, storage, self._login.forbidden_apis if self._login else []
        )

    def _may_be_private(self, task: Task) -> bool:
        if self._options.fetch.allow_private:
            return True
        trusted = not self._options.identity.untrusted_seeds
        if self._login and KINDS[task.kind].is_login and origin_of(task.url) == self._login.origin:
            return trusted  # the user named it, as they did the seeds
        return trusted and self._sites.may_be_private(hostname_of(task.url))

    def _proxy_for(self, scheme: str, host: str) -> str | None:
        from requests.utils import should_bypass_proxies

        if "no" in self._proxies and should_bypass_proxies(
            f"{scheme}://{host}/", self._proxies["no"]
        ):
            return None
        return self._proxies.get(scheme) or self._proxies.get("all")


def proxy_variables() -> dict[str, str]:
    proxies = {}
    for scheme in ("http", "https", "all", "no"):
        name = f"{scheme}_proxy"
        if value := os.environ.get(name, os.environ.get(name.upper())):
            try:
                proxies[scheme] = value if scheme == "no" else parse_proxy(value)
            except ValueError as error:
                raise UsageError(f"the variable {name} must be {error}") from None
    return proxies if proxies.keys() - {"no"} else {}
