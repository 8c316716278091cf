import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.support import BROWSER, launched, served
from voxprep.app.sets import Sets

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    if not shutil.which(BROWSER):
        pytest.skip(f"{BROWSER} is not installed")
    with sync_playwright() as playwright, launched(playwright) as running:
        yield running


@pytest.fixture
def sets(tmp_path):
    return Sets(tmp_path / "recent.json", tmp_path / "sets")


@pytest.fixture
def visit(browser):
    """Opens a set or the app, which must raise no error, break no policy and ask no other server."""
    strangers, errors = [], []

    def opened(out, locale="en-US"):
        address = stack.enter_context(served(out))
        context = stack.enter_context(
            browser.new_context(locale=locale, viewport={"width": 1366, "height": 657})
        )
        origin = address.partition("?")[0]
        context.on("request", lambda r: r.url.startswith(origin) or strangers.append(r.url))
        context.on("weberror", lambda error: errors.append(error.error.stack))
        context.on("console", lambda m: "Content Security Policy" in m.text and errors.append(m.text))
        page = context.new_page()
        page.goto(address)
        if not isinstance(out, Sets):
            expect(page.locator("#clip")).to_be_visible()
            expect(page.locator(".row").last).not_to_have_text("")
        return page

    with ExitStack() as stack:
        yield opened
    assert (strangers, errors) == ([], [])
