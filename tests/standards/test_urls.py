import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitewalk import UsageError, normalize_url, registered_domain, resolve_url
from sitewalk.standards.addresses import is_public
from sitewalk.standards.patterns import Patterns
from sitewalk.standards.urls import UrlRules, is_twin

PIECES = [
    *"/.?&=;#%+ |[]^\\'\"é雨\t@:",
    *("..", "%2e", "%2F", "%7e", "%zz", "%25", "%34", "1", "a", "B", "utm_x", "utm%5Fx"),
    *(";jsessionid=1", "sid=0123456789abcdef", "%3Bjsessionid"),
]
urls = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda p: "http://a.test/" + "".join(p))


@settings(max_examples=1000)
@given(urls)
def test_normalizing_is_idempotent(url):
    assert normalize_url(normalize_url(url)) == normalize_url(url)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("HTTP://A.test:80/x/../y#f", "http://a.test/y"),
        ("http://a.test/?b=2&a=1", "http://a.test/?a=1&b=2"),
        ("http://a.test/%7euser/%c3%a9", "http://a.test/~user/é"),
        ("http://a.test/a|b", "http://a.test/a%7Cb"),
        ("http://a.test/?", "http://a.test/"),
        ("http://a.test/?UTM_Source=x&fbclid=1&gclid=2&PHPSESSID=3", "http://a.test/"),
        ("http://a.test/p;JSESSIONID=A1?x=1", "http://a.test/p?x=1"),
        ("http://me:pw@a.test/", "http://a.test/"),
    ],
)
def test_spellings_of_one_page_share_a_key(one, other):
    assert normalize_url(one) == normalize_url(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/d", "/d/"),
        ("/A", "/a"),
        ("/a%2Fb", "/a/b"),
        ("/?sid=42", "/?sid=43"),
        ("/?sid=3f9a1c2b7d4e5f60a1b2", "/?sid=9c1a1c2b7d4e5f60a1b2"),
        ("/?sessionId=101", "/?sessionId=102"),
        ("/?a=1&a=2", "/?a=2&a=1"),
        ("/?a=b%26c", "/?a=b&c"),
        ("/?my_utm_x=1", "/"),
    ],
)
def test_different_pages_have_different_keys(one, other):
    assert normalize_url("http://a.test" + one) != normalize_url("http://a.test" + other)


def test_the_fetched_url_keeps_its_order_and_escapes():
    url = "http://a.test/i%7e?z=1&utm_x=2&flag&p=/a/"
    assert UrlRules().clean(url) == "http://a.test/i%7e?z=1&flag&p=/a/"
    assert UrlRules(keep_params=True).clean(url) == url


def test_what_is_not_an_http_url_has_no_key():
    assert resolve_url("http://a.test/", "mailto:a@b.test") is None
    assert resolve_url(None, "/relative") is None
    with pytest.raises(UsageError):
        normalize_url("ftp://a.test/")


def test_international_and_underscored_hosts_are_accepted():
    assert resolve_url(None, "http://faß.example.test/") == "http://xn--fa-hia.example.test/"
    assert resolve_url(None, "http://a_b.example.test/") == "http://a_b.example.test/"


@pytest.mark.parametrize(
    ("given", "domain"),
    [
        ("https://www.example.co.uk:8443/a", "example.co.uk"),
        ("a.github.io", "a.github.io"),
        ("x.example.test", "example.test"),
        ("example.com.", "example.com"),
        ("localhost:8000", "localhost"),
        ("http://127.0.0.1:8000/", "127.0.0.1"),
        ("co.uk", None),
    ],
)
def test_registered_domains(given, domain):
    assert registered_domain(given) == domain


def test_a_twin_differs_only_by_https_or_www():
    assert is_twin("http://a.test/", "https://www.a.test/x")
    assert is_twin("https://www.a.test/", "https://a.test/")
    assert not is_twin("http://a.test/", "http://b.a.test/")
    assert not is_twin("http://a.test/", "http://a.test:81/")


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.1.2.3", "100.64.0.1", "127.0.0.2", "169.254.169.254", "172.31.0.1"),
        *("192.168.0.1", "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fc00::1"),
        *("fe80::1%eth0", "ff02::1", "::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.1"),
        *("2002:7f00:1::", "2001:db8::1", "2001::1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address",
    ["1.1.1.1", "100.128.0.1", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"],
)
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("/blog/", True),
        ("*.pdf", False),
        ("glob:*.pdf", True),
        ("glob:/blog/*", True),
        ("glob:/a.pdf", False),
        (r"re:/\w\.pdf$", True),
        ("re:^/blog", False),
    ],
)
def test_patterns(pattern, matches):
    assert bool(Patterns(pattern).match("http://a.test/blog/a.pdf")) is matches
