"""Link texts that say nothing, and tracking parameters."""

from __future__ import annotations

import re

_GENERIC = "click here|here|read more|more|learn more|this page|this link|link|more info"
_MAY_BE_GENERIC = re.compile(rf'"text":"(?=[chrmltCHRMLT])(?i:{_GENERIC})[ .…»›→>!]*"').search

is_generic = re.compile(rf"(?:{_GENERIC})[ .…»›→>!]*", re.I).fullmatch
tracking_in = re.compile(
    r"[?&](utm_[a-z]+|gclid|fbclid|msclkid|dclid|mc_cid|mc_eid|_ga|_gl)="
).search


def may_be_misworded(links: str) -> object:
    """Whether a page's links, as JSON, may have either of those, or a nofollow."""
    return "nofollow" in links or ("=" in links and tracking_in(links)) or _MAY_BE_GENERIC(links)
