import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.home import PATIENCE_SECONDS

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]


# Not for the session: while Playwright is open, its event loop keeps other tests from running theirs.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, site):
    """Opens a path of the module's `site` as a user. The test fails on any error that it leaves in `page.errors`."""
    pages = []

    def visit(path, username="admin", **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        if username:
            site.log_in(context, username)
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: (page.errors.append(f"alert: {dialog.message}"), dialog.dismiss()))
        pages.append(page)
        page.goto(site.url + path)
        return page

    yield visit
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert errors == []
