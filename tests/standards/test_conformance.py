"""Other people's test suites, read from the folder that CONFORMANCE_DIR names."""

import json
import os
from base64 import b64decode
from pathlib import Path

import pytest

from sitewalk.extract.document import Document
from sitewalk.standards.domains import registered_domain
from sitewalk.standards.robots import Robots
from sitewalk.standards.sitemaps import parse_sitemap
from sitewalk.standards.urls import resolve_url

FOLDER = Path(os.environ.get("CONFORMANCE_DIR", "/nonexistent"))
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="optional: CONFORMANCE_DIR is not set")


def failures(name, passes):
    cases = json.loads((FOLDER / name).read_text(encoding="utf-8"))
    assert cases
    return [case for case in cases if not passes(case)]


def test_urls_resolve_as_in_a_browser():
    assert not failures("urls.json", lambda c: resolve_url(c["base"], c["input"]) == c["expected"])


def test_robots_rules_match_as_google_matches_them():
    def passes(case):
        robots = Robots(b64decode(case["robots_b64"]), case["user_agent"])
        return robots.allows(case["url"]) == case["allowed"]

    # Google lets no name have a digit. Real crawlers' names do, as in MJ12bot, so ours obeys them.
    differing = [(case["user_agent"], case["allowed"]) for case in failures("robots.json", passes)]
    assert differing == [("AB42bot", True)] * 2


def test_registered_domains_follow_the_public_suffix_list():
    def passes(case):
        expected = case["registrable_domain"]
        return registered_domain(case["host"]) == (expected and expected.encode("idna").decode())

    assert not failures("domains.json", passes)


def test_encodings_are_sniffed_as_in_a_browser():
    def passes(case):
        document = Document("http://example.test/", b64decode(case["body_b64"]))
        return document.encoding.lower() == case["encoding"].lower()

    assert not failures("encodings.json", passes)


def test_sitemaps_give_the_urls_that_crawler_commons_finds():
    def passes(case):
        sitemap = parse_sitemap((FOLDER / case["file"]).read_bytes(), case["sitemap_url"])
        return (
            (sitemap.is_index, len(sitemap.urls)) == (case["is_index"], case["count"])
            and case["urls"] in (None, sitemap.urls)
            and set(case["contains"] or ()) <= set(sitemap.urls)
        )

    assert not failures("sitemaps.json", passes)
