"""The address guard. A transport connects only to addresses that it got from here."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue

from cachetools import LRUCache

from sitewalk.errors import FetchError
from sitewalk.standards.addresses import is_address, is_public

DNS_LIFETIME = 60.0
_CACHE_SIZE = 10_000

Resolved = list[tuple[str, bool]]
"""Each address, and whether it is public."""


def system_lookup(hostname: str) -> list[str]:
    found = socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class Guard:
    """Resolves names, and keeps back the addresses that a request may not reach."""

    def __init__(
        self,
        overrides: Mapping[str, str] | None = None,
        lookup: Callable[[str], list[str]] = system_lookup,
        public: Callable[[str], bool] = is_public,
    ) -> None:
        self._overrides = overrides or {}
        self._lookup = lookup
        self._public = public
        # An answer is kept past its expiry, since `was_private` is asked after a long fetch too.
        self._cache: LRUCache[str, tuple[float, Resolved]] = LRUCache(_CACHE_SIZE)
        self._lock = threading.Lock()

    def addresses(self, hostname: str, allow_private: bool, timeout: float) -> list[str]:
        """Return the addresses that may be connected to. It may wait for DNS, up to `timeout`."""
        resolved = self._known(hostname)
        if not resolved:
            resolved = self._remember(hostname, self._resolve(hostname, timeout))
        return _allowed(hostname, resolved, allow_private)

    def known_addresses(self, hostname: str, allow_private: bool) -> list[str] | None:
        """Return those addresses without waiting, or None if DNS would have to be asked."""
        resolved = self._known(hostname)
        return _allowed(hostname, resolved, allow_private) if resolved else None

    def check_for_proxy(self, hostname: str, allow_private: bool, timeout: float) -> None:
        """Refuse a name that is private from here. One that only a proxy can resolve passes."""
        resolved = self._known(hostname)
        if resolved is None:
            try:
                addresses = self._resolve(hostname, min(timeout / 2, 5.0))
            except FetchError:
                addresses = []
            resolved = self._remember(hostname, addresses)
        _allowed(hostname, resolved, allow_private)

    def was_private(self, hostname: str) -> bool | None:
        """Return whether the name last resolved to private addresses alone."""
        _, resolved = self._last_answer(hostname)
        if not resolved:
            return None
        return not any(public for _, public in resolved)

    def _last_answer(self, hostname: str) -> tuple[float, Resolved]:
        """Return when the name's last answer expires, and that answer."""
        with self._lock:
            return self._cache.get(hostname, (0.0, []))

    def _known(self, hostname: str) -> Resolved | None:
        """Return a fresh answer, if there is one. It is empty if the name did not resolve."""
        expires, resolved = self._last_answer(hostname)
        if expires > time.monotonic():
            return resolved
        fixed = self._without_dns(hostname)
        return None if fixed is None else self._remember(hostname, fixed)

    def _without_dns(self, hostname: str) -> list[str] | None:
        if hostname in self._overrides:
            return [self._overrides[hostname]]
        if is_address(hostname):
            return [hostname]
        is_local = f".{hostname}".removesuffix(".").endswith(".localhost")
        return ["127.0.0.1", "::1"] if is_local else None

    def _remember(self, hostname: str, addresses: list[str]) -> Resolved:
        resolved = [(address, self._public(address)) for address in addresses]
        with self._lock:
            self._cache[hostname] = time.monotonic() + DNS_LIFETIME, resolved
        return resolved

    def _resolve(self, hostname: str, timeout: float) -> list[str]:
        """Ask DNS, on a thread that can be abandoned: getaddrinfo has no time limit."""
        answers: SimpleQueue[list[str] | Exception] = SimpleQueue()

        def ask() -> None:
            try:
                answers.put(self._lookup(hostname))
            except (OSError, UnicodeError) as error:
                answers.put(error)

        threading.Thread(target=ask, name="dns", daemon=True).start()
        try:
            answer = answers.get(timeout=max(timeout, 0))
        except Empty:
            raise FetchError("dns", f"no answer from DNS for {hostname} in time") from None
        if isinstance(answer, list) and answer:
            return answer
        reason = getattr(answer, "strerror", None) or answer or "it has no address"
        is_transient = getattr(answer, "errno", None) == socket.EAI_AGAIN
        raise FetchError("dns", f"cannot resolve {hostname}: {reason}", retry=is_transient)


def _allowed(hostname: str, resolved: Resolved, allow_private: bool) -> list[str]:
    addresses = [address for address, public in resolved if public or allow_private]
    if resolved and not addresses:
        where = hostname if is_address(hostname) else f"{hostname} ({resolved[0][0]})"
        problem = f"{where} is not a public address; --allow-private permits it"
        raise FetchError("private_address", problem, retry=False)
    return addresses


def connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    """Connect to the first address that answers. A silent one gets only its share of the time."""
    failure: OSError = TimeoutError()
    for index, address in enumerate(addresses):
        share = (deadline - time.monotonic()) / (len(addresses) - index)
        if share <= 0:
            break
        try:
            sock = socket.create_connection((address, port), share)
        except OSError as error:
            if index == 0:
                failure = error
            continue
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return sock
    raise failure
