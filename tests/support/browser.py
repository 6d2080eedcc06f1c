"""Headless Chromium, which may load only from the tests' own servers, and must log no error."""

import contextlib
import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


@contextlib.contextmanager
def open_page(*servers):
    problems = []

    def keep_to_the_servers(route):
        if route.request.url.startswith(tuple(server.url + "/" for server in servers)):
            return route.continue_()
        problems.append(route.request.url)
        return route.abort()

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.route("**/*", keep_to_the_servers)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        expect.set_options(timeout=30_000)
        yield page
        browser.close()
    assert problems == []
