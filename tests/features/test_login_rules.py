"""Which URLs log in or out."""

import pytest

from sitewalk.features.login.rules import LoginPages, logs_out

SITE = "https://a.test"


@pytest.mark.parametrize(
    "path",
    [
        "/admin/logout/",
        "/users/sign_out",
        "/wp-login.php?action=logout&_wpnonce=1",
        "/doku.php?id=start&do=logout&sectok=1",
        "/index.php?title=Special%3AUserLogout&returnto=Main",
        "/Account/LogOff",
        "/logout.php",
        "/#/sign-out",
    ],
)
def test_these_log_out(path):
    assert logs_out(SITE + path)


@pytest.mark.parametrize("path", ["/blog/logout-explained", "/catalogoutlet", "/design-out", "/"])
def test_these_do_not(path):
    assert not logs_out(SITE + path)


@pytest.mark.parametrize(
    ("given", "form_at", "same", "other"),
    [
        ("/admin/", "/admin/login/?next=/admin/", "/admin/login?next=/x", "/admin/"),
        ("/doku.php?id=start&do=login", None, "/doku.php?id=x&do=login", "/doku.php?id=start"),
        ("/?page=members", None, "/?page=members&from=/x", "/?page=news"),
        (
            "/x",
            "/index.php?title=Special:UserLogin",
            "/index.php?title=Special:UserLogin",
            "/index.php",
        ),
    ],
)
def test_the_login_page_is_known_whatever_its_way_back(given, form_at, same, other):
    pages = LoginPages(SITE + given)
    pages.learn([SITE + given] if form_at else [], SITE + (form_at or given))
    assert SITE + same in pages
    assert SITE + other not in pages
