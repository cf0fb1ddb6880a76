"""Fuzz one of our parsers: `python scripts/fuzz.py robots -max_total_time=120`.

It needs `pip install atheris`, and later arguments go to libFuzzer. Put each input that it finds
in tests/standards/test_fuzzed.py, which runs these same targets without atheris.
"""

from __future__ import annotations

import gzip
import importlib
import math
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitewalk.store import Store

_PAGE = "http://a.test/a/b.zip?q=1"


def robots(data: bytes) -> None:
    from sitewalk import Robots

    rules = Robots(data)
    assert rules.allows("/robots.txt")
    assert rules.crawl_delay is None or 0 <= rules.crawl_delay < math.inf
    (rules.blocking_rule(_PAGE) or "").encode()  # it is stored, so it may hold no lone surrogate


def sitemap(data: bytes) -> None:
    import msgspec

    from sitewalk import normalize_url, parse_sitemap

    parsed = parse_sitemap(data, _PAGE)
    msgspec.msgpack.encode(parsed)
    assert parsed.format or not parsed.entries
    for key in map(normalize_url, parsed.urls):
        assert normalize_url(key) == key


def retry_after(data: bytes) -> None:
    from sitewalk.standards import retry_after as header

    value, _, date = data.decode("latin-1").partition("\n")
    wait = header.retry_after(value, 1.8e9, date)
    assert wait is None or 0 <= wait <= 365 * 86400


def amounts(data: bytes) -> None:
    from sitewalk.config.values import DURATION, SIZE, number, whole

    for kind in (DURATION, SIZE, whole(0), number("N", 0, 1000)):
        try:
            value = kind.parse(data.decode("utf-8", "surrogateescape"))
        except ValueError as error:
            assert str(error).startswith("a "), error  # ours, which says what was expected
        else:
            assert 0 <= value < math.inf
            assert kind.parse(value) == value


def seeds(data: bytes) -> None:
    from sitewalk import UsageError, normalize_url
    from sitewalk.config.seeds import parse_seed
    from sitewalk.inputs.seed_lists import seeds_in
    from sitewalk.inputs.tables import text_rows
    from sitewalk.inputs.text import decode_text

    try:
        urls = seeds_in(text_rows(decode_text(data), "seeds"), "seeds")
    except UsageError:
        return
    for url in urls:
        assert parse_seed(url) == url
        normalize_url(url)


def cookies(data: bytes) -> None:
    from sitewalk import UsageError
    from sitewalk.inputs.cookie_files import parse_cookie_file
    from sitewalk.inputs.text import decode_text
    from sitewalk.sessions.cookies import Cookies
    from sitewalk.tasks import to_json

    jar = Cookies()
    with suppress(UsageError):
        jar.add(parse_cookie_file(decode_text(data), "cookies"))
    to_json([jar.saved(domain) for domain in jar.changed])
    assert not set(jar.header(_PAGE) or "") & set("\0\r\n")


def query(data: bytes) -> None:
    from sitewalk import UsageError, search

    with suppress(UsageError):
        search(_store(), data.decode("utf-8", "surrogateescape"))


@cache
def _store() -> Store:
    from sitewalk.store import open_database
    from sitewalk.store.writer import Batch, Writer
    from sitewalk.tasks import Record, Task

    writer = Writer(open_database(":memory:", "create"))
    batch = Batch()
    text = "Running e-mail v1.2 in C++ or café: 東京都の天気"
    batch.add(Task(1, b"page", _PAGE, "a.test"))
    batch.records.append(Record(_PAGE, 200, title="Mail", text=text, url_id=1))
    batch.note("crawl", "contents", ["text"])
    writer.commit(batch)
    return writer.store


_URLSET = b"<urlset><url><loc>/a?b=1&amp;c=&#x41;</loc><lastmod>2020</lastmod></url></urlset>"
# Each target, with the inputs that mutation starts from.
TARGETS: dict[Callable[[bytes], None], list[bytes]] = {
    robots: [
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /*.zip$\nAllow: /a/%62 # b\nCrawl-delay: 0.5\n",
        b"User-agent: sitewalk/1\r\nDisallow: /a\r\nSitemap: http://a.test/s.xml",
    ],
    sitemap: [
        b'<?xml version="1.0" encoding="latin-1"?><!-- c -->' + _URLSET,
        gzip.compress(_URLSET, mtime=0),
        _URLSET.decode().encode("utf-16"),
        b"<s:sitemapindex><s:sitemap><s:loc><![CDATA[/s.xml]]></s:loc></s:sitemap>",
        b'<feed><entry><source></source><link rel="alternate" href="/a"/></entry></feed>',
        b"<rss><item><guid>http://a.test/</guid><pubDate>x</pubDate></item></rss>",
        b"http://a.test/a/..;jsessionid=1/?utm_x=%7e\nhttps://u:p@[::1]:8/\n",
    ],
    retry_after: [b"120, 3", b"Fri, 31 Dec 2027 23:59:59 GMT\nSunday, 06-Nov-94 08:49:37 +0100"],
    amounts: [b"1m30s", b"1.5 MiB", b"1,000", b"25%", b".5"],
    seeds: [
        b"a.test\n# mine\nhttps://u:p@b.test:8/?x=1,2 # shop\nlocalhost:8000\n[::1]/\n",
        b'Name;URL\n"A";"a.test/\xe9"\n',
        "url\ta\r\na.test\t1".encode("utf-16"),
    ],
    cookies: [b"#HttpOnly_.a.test\tTRUE\t/\tFALSE\t0\tid\tx y\na.test:80 false /a true 9.5 e\n"],
    query: [b'run* "e-mail v1.2" OR c++ -caf\xc3\xa9', "天気 “東京".encode()],
}


def main(argv: list[str]) -> None:
    by_name = {target.__name__: target for target in TARGETS}
    if not argv or argv[0] not in by_name:
        sys.exit(f"usage: fuzz.py {'|'.join(by_name)} [LIBFUZZER_FLAGS]")
    target = by_name[argv[0]]
    atheris = importlib.import_module("atheris")
    with atheris.instrument_imports(include=["sitewalk", "robotexclusionrulesparser", "email"]):
        for sample in TARGETS[target]:
            target(sample)
    with tempfile.TemporaryDirectory() as corpus:
        for number, sample in enumerate(TARGETS[target]):
            Path(corpus, str(number)).write_bytes(sample)
        atheris.Setup([sys.argv[0], "-timeout=10", *argv[1:], corpus], target)
        atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1:])
