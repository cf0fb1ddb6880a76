"""XHTML rewritten so that an HTML parser reads it as an XML parser would, line for line.

An XML parser would give up at the first fault, at a cut-off body, and at the entities of a DTD.
"""

from __future__ import annotations

import re

_VOID = b"area base br col embed hr img input link meta param source track wbr".split()
_TOKEN = re.compile(
    rb"""<!--.*?(?:-->|\Z)
    | <!\[CDATA\[(?P<data>.*?)(?:]]>|\Z)
    | <\?.*?(?:\?>|\Z)
    | <(?P<end>/?)(?P<name>[A-Za-z_][\w.:-]*+)(?P<rest>(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+)>""",
    re.S | re.X,
)
_PREFIX = re.compile(rb"""xmlns:([\w.-]{1,40})\s*=\s*["']http://www\.w3\.org/1999/xhtml["']""")
_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")


def rewritten(body: bytes, charset: str | None) -> tuple[bytes, str]:
    """Return the markup and its encoding: the header's, the XML declaration's or UTF-8."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
        charset = "utf-8"
    declared = _ENCODING.match(body)
    prefix = found[1] + b":" if (found := _PREFIX.search(body)) else b""
    is_raw = False

    def rewrite(token: re.Match[bytes]) -> bytes:
        nonlocal is_raw
        if (data := token["data"]) is not None:
            if is_raw:
                return data.replace(b"</", b"<\\/")
            return data.replace(b"&", b"&amp;").replace(b"<", b"&lt;")
        if token["name"] is None:
            return token[0] if token[0].startswith(b"<!") else b"\n" * token[0].count(b"\n")
        name = token["name"].removeprefix(prefix)
        rest = token["rest"]
        is_empty = rest.endswith(b"/")
        is_raw = name in (b"script", b"style") and not (is_empty or token["end"])
        if name in _VOID:
            return b"" if token["end"] else b"<%b%b>" % (name, rest)
        if is_empty:
            return b"<%b%b></%b>" % (name, rest[:-1], name)
        return b"<%b%b%b>" % (token["end"], name, rest)

    return _TOKEN.sub(rewrite, body), charset or (declared[1].decode() if declared else "utf-8")
