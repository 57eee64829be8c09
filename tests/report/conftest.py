import shutil

import pytest

from tests.servers.conftest import need


@pytest.fixture(autouse=True)
def extra():
    need(module="plotly")
    need(module="jinja2")


@pytest.fixture(scope="module")
def browser():
    need(module="playwright", programs=["chromium"])
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page with no network. The test fails if it asks for anything, or logs an error."""
    context, trouble = browser.new_context(offline=True), []

    def open_page(path):
        page, url = context.new_page(), path.as_uri()
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert trouble == []
