"""What a response tells search engines: robots directives, `Link` headers, viewports, hreflang."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

SEARCH_AGENT = "googlebot"
"""A `noindex` that is addressed to this crawler alone also keeps a page out of search."""

_VALUED = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_AGENT = re.compile(r"\s*+([a-z][\w-]*+)\s*+:", re.I)
_LINK = re.compile(r"<([^<>]*+)>([^<]*+)")
_PARAMETER = re.compile(r';\s*+(rel|hreflang)\s*+=\s*+(?:"([^"]*+)"|([^\s;,]*+))', re.I)


def robots_headers(values: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the directives in `X-Robots-Tag` headers: for all, and for SEARCH_AGENT."""
    said: dict[str, list[str]] = {"": [], SEARCH_AGENT: []}
    for value in values:
        agent = ""
        for part in value.split(","):
            if (named := _AGENT.match(part)) and named[1].lower() not in _VALUED:
                agent = named[1].lower()
                part = part[named.end() :]
            if agent in said and part.strip():
                said[agent].append(part.strip())
    return said[""], said[SEARCH_AGENT]


def directive_words(said: Iterable[str]) -> set[str]:
    """Return the directives in lower case. `none` stands for `noindex` and `nofollow`."""
    words = set(re.split(r"[\s,]+", re.sub(r":\s+", ":", ",".join(said).lower()))) - {""}
    if "none" in words:
        words.remove("none")
        words.update(("noindex", "nofollow"))
    return words


def header_links(values: Iterable[str], rel: str) -> Iterator[tuple[str, str | None]]:
    """Yield the href and hreflang of each link with this `rel` in `Link` headers."""
    for value in values:
        for href, rest in _LINK.findall(value):
            said = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(rest)}
            if rel in said.get("rel", "").lower().split():
                yield href.strip(), said.get("hreflang")


@lru_cache(maxsize=256)
def zoom_blocker(viewport: str) -> str | None:
    """Return the setting of a viewport that keeps text from being enlarged to twice its size."""
    settings = dict(re.findall(r"([a-z-]++)\s*+=\s*+([^\s,;]++)", viewport[:500].lower()))
    if settings.get("user-scalable") in ("no", "0", "0.0", "false"):
        return f"user-scalable={settings['user-scalable']}"
    if re.fullmatch(r"[01](?:\.[0-9]*)?|\.[0-9]+", settings.get("maximum-scale", "")):
        return f"maximum-scale={settings['maximum-scale']}"
    return None


# ISO 639-1, with the older `iw` for Hebrew, which Google's own sites use.
_LANGUAGES = """aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs
cu cv cy da de dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht
hu hy hz ia id ie ig ii ik io is it iu iw ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb
lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os
pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th
ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu"""
# ISO 3166-1 alpha-2.
_REGIONS = """ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bl bm bn bo
bq br bs bt bv bw by bz ca cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz
ec ee eg eh er es et fi fj fk fm fo fr ga gb gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk
hm hn hr ht hu id ie il im in io iq ir is it je jm jo jp ke kg kh ki km kn kp kr kw ky kz la lb lc
li lk lr ls lt lu lv ly ma mc md me mf mg mh mk ml mm mn mo mp mq mr ms mt mu mv mw mx my mz na nc
ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs ru rw sa sb
sc sd se sg sh si sj sk sl sm sn so sr ss st sv sx sy sz tc td tf tg th tj tk tl tm tn to tr tt tv
tw tz ua ug um us uy uz va vc ve vg vi vn vu wf ws ye yt za zm zw"""
LANGUAGES = frozenset(_LANGUAGES.split())
REGIONS = frozenset(_REGIONS.split())
_CODE = re.compile(r"([a-z]+)(?:-[a-z]{4})?(?:-([a-z0-9]+))?")


def hreflang_fault(code: str) -> str | None:
    """Return why Google ignores a code. It takes a language, then maybe a script and a region."""
    if code.lower() == "x-default":
        return None
    match = _CODE.fullmatch(code.lower())
    if match is None:
        return "is not a language code"
    if match[1] not in LANGUAGES:
        return "does not start with a two-letter ISO 639-1 language"
    if match[2] and match[2] not in REGIONS:
        return "does not end with a two-letter ISO 3166-1 region"
    return None
