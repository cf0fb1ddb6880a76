"""Registered domains, by the Public Suffix List that tldextract ships."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from sitewalk.standards.addresses import is_address
from sitewalk.standards.urls import hostname_of, resolve_url

if TYPE_CHECKING:
    from tldextract import TLDExtract


@cache
def _suffixes() -> TLDExtract:
    from tldextract import TLDExtract  # slow to import, and a crawl of one host never needs it

    # Without these two arguments it would download the list and write a cache.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def registered_domain(url_or_host: str | None) -> str | None:
    """`example.co.uk` for `www.example.co.uk`, and None for a public suffix such as `co.uk`.

    An IP address or `localhost` is its own domain.
    """
    if not url_or_host:
        return None
    if is_address(url_or_host):
        return url_or_host
    url = resolve_url(None, url_or_host if "://" in url_or_host else f"http://{url_or_host}")
    return _registered(hostname_of(url)) if url else None


def site_of(hostname: str) -> str:
    """Return the registered domain, or the name itself where it has none."""
    return _registered(hostname) or hostname


@lru_cache(maxsize=16384)
def _registered(hostname: str) -> str | None:
    name = hostname.removesuffix(".")
    if name == "localhost" or is_address(name):
        return name
    labels = name.split(".")
    if "" in labels:
        return None
    suffix = _suffixes()(name).suffix
    size = suffix.count(".") + 2  # an unlisted top-level domain is a suffix of one label
    return ".".join(labels[-size:]) if len(labels) >= size else None
