"""Whom to trust, and what to say when a certificate is not trusted."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from sitewalk.config.fetching import FetchOptions
from sitewalk.errors import FetchError, UsageError

if TYPE_CHECKING:
    import ssl


def ca_bundle(options: FetchOptions) -> str:
    """`--ca-file`, the usual variables, or else the list that requests trusts."""
    variables = map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))
    named = options.ca_file or next(
        (path for path in variables if path and os.path.isfile(path)), None
    )
    if named:
        return named
    import certifi

    return certifi.where()


def tls_context(options: FetchOptions) -> ssl.SSLContext:
    import ssl  # slow to import, and curl has its own

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if options.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    path = ca_bundle(options)
    try:
        context.load_verify_locations(path)
    except OSError as error:
        reason = (
            "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        )
        raise UsageError(f"cannot use the CA file {path}: {reason}") from None
    return context


def untrusted(reason: str) -> FetchError:
    advice = "trust it with --ca-file, or skip the check with --insecure"
    return FetchError(
        "tls", f"certificate not trusted: {reason.rstrip('.')}; {advice}", retry=False
    )
