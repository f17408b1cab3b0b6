import shutil
from importlib import import_module

import pytest


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH."
    # Imported on use, so that the other tiers can be collected without the browser extra.
    with import_module("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test if it asks for anything else or logs an error."""
    file = tmp_path / "report.html"
    requests, complaints, pages = [], [], []

    def open_page(html, **options):
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(file.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert set(requests) == {file.as_uri()}
    assert complaints == []
