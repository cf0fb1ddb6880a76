"""A browser for the web app's tests."""

import pytest

from tests.support.browsers import chromium  # noqa: F401


@pytest.fixture(scope="module")
def browser(chromium):  # noqa: F811
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """It fails the test if a page runs a dialog, breaks the policy or throws."""
    page, troubles = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("dialog", lambda dialog: troubles.append(dialog.message) or dialog.dismiss())
    page.on("pageerror", troubles.append)
    page.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
    yield page
    page.close()
    assert troubles == []
