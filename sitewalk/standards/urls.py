"""URLs: resolving a link, the form that is fetched, and the key that dedupes it.

Apart from `resolve_url`, `normalize_url` and `route_of`, functions here take a resolved URL.
"""

from __future__ import annotations

import fnmatch
import re
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import unquote_plus

import ada_url

from sitewalk.errors import UsageError
from sitewalk.safetext import hide_tokens, redact

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOISE = r"utm_[^=&]*|fbclid|gclid|gclsrc|dclid|zanpid|mc_cid|mc_eid|jsessionid|phpsessid"
"""Not `sid` or `sessionid`, which as often name a story or a conference's session."""
_NOISE_PARAM = re.compile(rf"(?:{_NOISE})(?:=|$)", re.I)
_NOISE_IN_PATH = re.compile(r";(?:jsessionid|phpsessid|sessionid)=[^/;]*", re.I)
_UNRESERVED = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~")
_ESCAPABLE = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]")


def resolve_url(base: str | None, href: str) -> str | None:
    """Resolve a link as a browser does, less the fragment. None unless it is valid http(s)."""
    if not href.isascii():
        href = _SURROGATE.sub("\ufffd", href)
    try:
        url = ada_url.join_url(href, "") if base is None else ada_url.join_url(base, href)
    except ValueError:
        return None
    return url.partition("#")[0] if url.startswith(("http://", "https://")) else None


def normalize_url(url: str) -> str:
    """The key that dedupes a URL: two URLs with one key are one page."""
    resolved = resolve_url(None, url)
    if resolved is None:
        raise UsageError(f"{redact(url)!r} is not an http or https URL")
    return UrlRules().key(resolved)


def host_of(url: str) -> str:
    """Return the name, with the port unless it is the scheme's own. Politeness is per host."""
    authority = url.split("/", 3)[2]
    return authority.rpartition("@")[2]


def hostname_of(url: str) -> str:
    """Return the name alone. An IPv6 address loses its brackets."""
    host = host_of(url)
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def port_of(url: str) -> int:
    port = host_of(url).rpartition("]")[2].partition(":")[2]
    if port:
        return int(port)
    return 443 if url.startswith("https") else 80


def origin_of(url: str) -> str:
    scheme = "https" if url.startswith("https") else "http"
    return f"{scheme}://{host_of(url)}"


def target_of(url: str) -> str:
    """Return the path and query, as they go on the request line."""
    start = url.find("/", 8)
    return url[start:] if start >= 0 else "/"


def route_of(href: str) -> str:
    """Return a link's route in a single-page app, `#/a` or `#!/a`, escaped as a browser would.

    It is empty for any other fragment, and for the app's home.
    """
    fragment = href.partition("#")[2].strip()
    if not fragment.startswith(("/", "!/")) or fragment in ("/", "!/"):
        return ""
    text = fragment.encode("utf-8", "replace").decode()
    return "#" + ada_url.normalize_url(f"http://h/#{text}").partition("#")[2]


def without_route(url: str) -> str:
    """Return the URL that the server is asked for."""
    return url.partition("#")[0]


def is_twin(seed: str, target: str) -> bool:
    """Say whether `target` is on the seed's own site, give or take https and `www.`."""
    if hostname_of(seed).removeprefix("www.") != hostname_of(target).removeprefix("www."):
        return False
    upgraded = seed.startswith("http:") and target.startswith("https:")
    return upgraded or port_of(seed) == port_of(target)


def uniform_escapes(text: str) -> str:
    """Spell each character one way: unreserved ones plain, unsafe ones as upper-case escapes."""
    return _ESCAPABLE.sub(_uniform, text)


def _uniform(match: re.Match[str]) -> str:
    text = match[0]
    if len(text) == 3:
        plain = chr(int(text[1:], 16))
        return plain if plain in _UNRESERVED else text.upper()
    return "".join(f"%{byte:02X}" for byte in text.encode("utf-8", "surrogateescape"))


def fingerprint(key: str) -> bytes:
    """Hash a key to 128 bits, so that no two share one by chance or by design."""
    return blake2b(key.encode(), digest_size=16).digest()


def _without(url: str, names: tuple[str, ...]) -> str:
    path, _, query = url.partition("?")
    kept = [each for each in query.split("&") if not _is_among(each.partition("=")[0], names)]
    return f"{path}?{'&'.join(kept)}" if kept else path


@lru_cache(maxsize=1024)
def _is_among(name: str, globs: tuple[str, ...]) -> bool:
    """Match a parameter's name in any case. Brackets are plain, as in `filter[size]`."""
    spellings = name.lower(), unquote_plus(name).lower()
    return any(fnmatch.filter(spellings, glob.lower().replace("[", "[[]")) for glob in globs)


@dataclass(frozen=True, slots=True)
class UrlRules:
    """Which differences between URLs matter. They are fixed for the life of a crawl."""

    fold_slash: bool = False
    keep_params: bool = False
    ignore_param: tuple[str, ...] = ()
    hides_tokens: bool = False
    """A token and its placeholder are one, since the store has only the placeholder."""

    def clean(self, url: str) -> str:
        """Return the URL to fetch: the same bytes, less credentials, tracking and session ids."""
        if "@" in url:
            url = origin_of(url) + target_of(url)
        if self.ignore_param and "?" in url:
            url = _without(url, self.ignore_param)
        if self.keep_params or not ("?" in url or ";" in url):
            return url
        if "#" in url:  # a route, under --hash-routes
            url, mark, route = url.partition("#")
            return self.clean(url) + mark + route
        origin = origin_of(url)
        path, mark, query = target_of(url).partition("?")
        path, removed = _NOISE_IN_PATH.subn("", path)
        # Taking a session id out of `/..;jsessionid=1` uncovers a dot segment.
        bare = ada_url.normalize_url(origin + path) if removed else origin + path
        kept = [param for param in query.split("&") if not _NOISE_PARAM.match(param)]
        return bare + mark + "&".join(kept) if kept else bare

    def key(self, url: str) -> str:
        """Return the form that all spellings of one page's URL share."""
        if self.hides_tokens:
            url = hide_tokens(url)
        url = self.clean(origin_of(url) + uniform_escapes(target_of(url)))
        path, _, query = url.partition("?")
        if self.fold_slash:
            path = path.rstrip("/")
        if not query:
            return path
        # Sorting by name alone keeps the order of a repeated parameter, which can matter.
        params = sorted(filter(None, query.split("&")), key=lambda param: param.partition("=")[0])
        return f"{path}?{'&'.join(params)}" if params else path

    def fingerprint(self, url: str, kind: str = "page") -> bytes:
        key = self.key(url)
        return fingerprint(key if kind == "page" else f"{kind} {key}")
