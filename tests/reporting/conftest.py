import shutil

import pytest
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on a console error or on a request to anywhere else."""
    faults, page = [], browser.new_page(viewport={"width": 1200, "height": 900})
    page.set_default_timeout(90_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))

    def open_page(url):
        def only_ours(route):
            if route.request.url.startswith(url):
                return route.continue_()
            faults.append(route.request.url)
            route.abort()

        page.route("**/*", only_ours)
        page.goto(url)
        return page

    yield open_page
    page.close()
    assert faults == []
