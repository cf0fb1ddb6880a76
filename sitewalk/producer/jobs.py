"""From a task to a job: its session, cookies, credentials, proxy, and whether it may be private."""

from __future__ import annotations

import os
from functools import lru_cache

from sitewalk.config.checks import parse_proxy
from sitewalk.config.options import Options
from sitewalk.consumer.messages import Job
from sitewalk.errors import UsageError
from sitewalk.frontier.sites import Sites
from sitewalk.headers import merged
from sitewalk.producer.since import Since
from sitewalk.sessions import Sessions
from sitewalk.sessions.credentials import Credentials
from sitewalk.standards.urls import hostname_of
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
    ) -> None:
        self._options = options
        self._sites = sites
        self._sessions = sessions
        self._credentials = credentials
        self._since = since
        self._proxies = {} if options.identity.proxy else proxy_variables()
        self._usual_proxy = lru_cache(maxsize=1024)(self._proxy_for)

    def job(self, task: Task) -> Job:
        """A redirect stays on its session. A retry moves to another, where there is one."""
        keep = task.session if task.hops and not task.retries else None
        session = self._sessions.pick(keep, avoid=task.session)
        task.session, task.cookie_version = session.id, session.cookies.version
        extras = self._credentials.restore(task)
        headers = merged(self._credentials.headers_for(task.url), extras.headers if extras else {})
        if cookie := session.cookies.header(task.url):
            own = [headers.pop(name) for name in list(headers) if name.lower() == "cookie"]
            headers["Cookie"] = "; ".join([*own, cookie])
        if self._since:
            headers.update(self._since.conditions(task))
        head = KINDS[task.kind].head_first and not task.head_failed
        return Job(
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
            self._may_be_private(task.url),
            task.via in SEEDS,
            task.retries >= self._options.retry.max_retries,
        )

    def _may_be_private(self, url: str) -> bool:
        if self._options.fetch.allow_private:
            return True
        trusted = not self._options.identity.untrusted_seeds
        return trusted and self._sites.may_be_private(hostname_of(url))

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
