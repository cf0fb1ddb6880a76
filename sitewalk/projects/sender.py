"""Sending one alert through Apprise, and what a notify URL that was typed into the app may do."""

from __future__ import annotations

import logging
import os
import sys
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from sitewalk.errors import SitewalkError, UsageError, require
from sitewalk.projects.history import Alert
from sitewalk.projects.typed_urls import refuse_private_host
from sitewalk.standards.addresses import is_address, is_public

_HOSTED_SERVICES = ("slack", "discord", "tgram", "pover", "gchat", "workflow", "workflows")
"""Their URLs have a token where others have a host."""
_OWN_SERVERS = (
    *("mailto", "mailtos", "json", "jsons", "form", "forms", "xml", "xmls", "ntfy", "ntfys"),
    *("gotify", "gotifys", "mmost", "mmosts", "matrix", "matrixs", "rocket", "rockets"),
)
_TYPED_PARAMETERS = {
    *("to", "cc", "bcc", "from", "name", "reply", "user", "pass", "smtp", "mode", "format"),
    *("token", "key", "auth", "priority", "channel", "topic", "thread", "sig", "sp", "sv"),
    *("api-version", "overflow", "image"),
}
"""Others, such as `template` and `pgpprv`, name files."""
_MAX_URL_LENGTH = 2000


class Delivery(Struct, frozen=True):
    url: str
    alert: Alert
    is_guarded: bool


def shown_url(url: str) -> str:
    """Name a target with no secret. A webhook's path is one, and Apprise does not hide it."""
    service = _service(url)
    scheme = service.url().partition(":")[0]
    if scheme in _OWN_SERVERS and service.host:
        return f"{scheme}://{service.host}{f':{service.port}' if service.port else ''}"
    return str(service.service_name)


def check_typed_url(url: str, allow_private: bool) -> None:
    """Refuse a URL that could reach a local program, a file, or a private address."""
    for pair in url.partition("?")[2].replace(";", "&").split("&"):
        name = unquote(pair.partition("=")[0]).strip().lower()
        if name and name not in _TYPED_PARAMETERS:
            raise UsageError(f"{name[:40]!r} can be set only with sitewalk watch --notify")
    service = _service(url)
    scheme = service.url().partition(":")[0]
    if scheme not in (*_HOSTED_SERVICES, *_OWN_SERVERS):
        raise UsageError(f"{service.service_name} can be set only with sitewalk watch --notify")
    host = getattr(service, "smtp_host", None) or service.host
    if scheme in _OWN_SERVERS and host and not allow_private:
        refuse_private_host(host.strip("[]"))


def _service(url: str) -> Any:
    apprise = require("apprise", "notify")
    logging.getLogger("apprise").propagate = False  # it would log a bad URL, password and all
    service = None
    if len(url) <= _MAX_URL_LENGTH and url.isprintable():
        service = apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(app_id="sitewalk"))
    if service is None:
        raise UsageError(
            "that is not a notify URL that Apprise knows: "
            "one for mail starts with mailtos://, and one for a webhook with jsons://"
        )
    return service


def main() -> None:
    """Send the delivery that is on stdin. A failure's reason goes to stdout, with exit code 1."""
    delivery = msgspec.json.decode(sys.stdin.buffer.read(), type=Delivery)
    refused: list[str] = []
    if delivery.is_guarded:
        _guard_connections(refused)
    try:
        is_sent = _notify(delivery)
    except SitewalkError as error:
        refused.append(str(error))
        is_sent = False
    if not is_sent:
        print(refused[0] if refused else "it could not be reached, or did not accept the message")
        sys.exit(1)


def _notify(delivery: Delivery) -> bool:
    apprise = require("apprise", "notify")
    service = _service(delivery.url)
    if "overflow=" not in delivery.url:  # a long alert must not lose its end
        service.overflow_mode = apprise.OverflowMode.SPLIT
    sender = apprise.Apprise(service)
    alert = delivery.alert
    return bool(sender.notify(alert.body, alert.title, body_format=apprise.NotifyFormat.TEXT))


def _guard_connections(refused: list[str]) -> None:
    """Judge each address as it is connected to, which covers redirects and DNS that changes."""
    os.environ["no_proxy"] = "*"  # a proxy would connect for us, to anything

    def judge(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "socket.connect":
            return
        address = arguments[1]
        host = address[0] if isinstance(address, tuple) else ""
        if not (is_address(host) and is_public(host)):
            refused.append(f"{host} is not a public address; --allow-private permits it")
            raise PermissionError(refused[-1])

    sys.addaudithook(judge)
