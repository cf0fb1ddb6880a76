"""The address guard, with a dictionary for DNS. Nothing here connects to anything."""

import socket

import pytest

from sitewalk.errors import FetchError
from sitewalk.fetch import guard as guard_module
from sitewalk.fetch.guard import Guard

PUBLIC = "8.8.8.8"


class Dns(dict):
    asked = 0

    def __call__(self, hostname):
        self.asked += 1
        answer = self.get(hostname, socket.gaierror(socket.EAI_NONAME, "no such name"))
        if isinstance(answer, Exception):
            raise answer
        return answer


def refusal(guard, hostname):
    with pytest.raises(FetchError) as caught:
        guard.addresses(hostname, False, 60)
    return caught.value


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.0.0.1", "100.64.0.1", "169.254.0.1", "::1", "::ffff:127.0.0.1"]
)
def test_a_private_address_is_refused_however_it_is_reached(address):
    guard = Guard({"pinned.test": address}, Dns({"named.test": [address]}))
    for hostname in (address, "named.test", "pinned.test"):
        assert refusal(guard, hostname).kind == "private_address"
        assert guard.addresses(hostname, True, 60) == [address]
        assert guard.was_private(hostname)


@pytest.mark.parametrize("hostname", ["localhost", "localhost.", "app.localhost"])
def test_localhost_is_private_whatever_dns_says(hostname):
    assert refusal(Guard(lookup=Dns({hostname: [PUBLIC]})), hostname).kind == "private_address"


def test_a_mixed_answer_keeps_its_public_part():
    guard = Guard(lookup=Dns({"a.test": ["10.0.0.1", PUBLIC]}))
    assert guard.addresses("a.test", False, 60) == [PUBLIC]
    assert guard.was_private("a.test") is False


def test_an_answer_is_kept_for_a_while_and_then_checked_anew(monkeypatch):
    dns = Dns({"a.test": [PUBLIC]})
    guard = Guard(lookup=dns)
    assert guard.known_addresses("a.test", False) is None
    guard.addresses("a.test", False, 60)
    dns["a.test"] = ["10.0.0.1"]
    assert (guard.addresses("a.test", False, 60), dns.asked) == ([PUBLIC], 1)
    later = guard_module.time.monotonic() + guard_module.DNS_LIFETIME + 1
    monkeypatch.setattr(guard_module.time, "monotonic", lambda: later)
    assert refusal(guard, "a.test").kind == "private_address"


@pytest.mark.parametrize(
    ("answer", "retry"),
    [
        (socket.gaierror(socket.EAI_NONAME, "no such name"), False),
        (socket.gaierror(socket.EAI_AGAIN, "try again"), True),
        (UnicodeError("label too long"), False),
        ([], False),
    ],
)
def test_only_a_passing_dns_failure_is_retried(answer, retry):
    error = refusal(Guard(lookup=Dns({"a.test": answer})), "a.test")
    assert (error.kind, error.retry) == ("dns", retry)


def test_a_name_that_only_the_proxy_knows_is_looked_up_once():
    guard = Guard(lookup=(dns := Dns()))
    for _ in range(3):
        guard.check_for_proxy("a.test", False, 60)
    assert (dns.asked, guard.was_private("a.test")) == (1, None)
