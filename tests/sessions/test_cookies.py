"""The jar keeps what a browser keeps. libcurl's jar is the second opinion."""

from contextlib import closing

import pytest

from sitewalk.sessions.cookies import Cookies
from tests.support.sites import Reply

CASES = [
    (["a=1; Domain=localhost"], "a=1"),
    (["a=1; Secure"], "a=1"),
    (["a=1; Domain=other.test"], None),
    (["a=1; Path=x"], "a=1"),
    (["a=1; Path=/di"], None),
    (["a=1", "a=2; Max-Age=-1"], None),
    (["a=1", "a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], None),
    (["a=1", "a=; Expires=Mon, 01 Jan 1900 00:00:00 GMT"], None),
    (["a=1", "a=; Expires=Sun Nov  6 08:49:37 1994"], None),
    (["a=1; Expires=Sunday, 06-Nov-94 08:49:37 GMT; Max-Age=60"], "a=1"),
    (["a=voilà".encode().decode("latin-1")], "a=voilà".encode().decode("latin-1")),
    (['a="b c"'], 'a="b c"'),
    (["a=1; Path=/", "b=2; Path=/dir"], "b=2; a=1"),
    (["__Host-a=1; Secure; Path=/", "__Host-b=1; Secure; Path=/dir", "__Secure-c=1"], "__Host-a=1"),
]


WHERE_LIBCURL_STRAYS = [(["a=1; Domain="], "a=1"), (["a=1; Max-Age=abc"], "a=1")]
"""The RFC ignores the attribute and keeps the cookie. Some versions of libcurl drop it."""


def sent(lines, url):
    cookies = Cookies()
    cookies.receive(url, lines)
    return cookies.header(url)


@pytest.mark.parametrize(("lines", "expected"), CASES + WHERE_LIBCURL_STRAYS)
def test_a_development_server_gets_its_cookies_back(lines, expected):
    assert sent(lines, "http://localhost:8000/dir/page") == expected


def test_libcurl_agrees(serve):
    pycurl = pytest.importorskip("pycurl")
    site = serve({})
    for lines, expected in CASES:
        site.pages["/dir/page"] = Reply(headers=[("Set-Cookie", line) for line in lines])
        with closing(pycurl.Curl()) as curl:
            curl.setopt(pycurl.COOKIEFILE, "")
            curl.setopt(pycurl.URL, site("/dir/page").replace("127.0.0.1", "localhost"))
            curl.perform_rb()
            curl.perform_rb()
        assert site.requests[-1].headers["Cookie"] == expected, lines


def test_plain_http_can_neither_set_nor_replace_a_secure_cookie():
    cookies = Cookies()
    cookies.receive("https://a.test/", ["id=1; Secure; HttpOnly"])
    cookies.receive("http://a.test/", ["id=2", "other=1; Secure"])
    assert cookies.header("https://a.test/") == "id=1"
    assert [each.http_only for each in cookies.saved("a.test")] == [True]


def test_a_cookie_for_a_public_suffix_is_refused():
    assert sent(["a=1; Domain=co.uk"], "http://shop.co.uk/") is None
