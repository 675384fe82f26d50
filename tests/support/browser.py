"""Drives Chromium, and notes all that a page should not do."""

import urllib.parse

from playwright import sync_api

from tests.support import programs

expect = sync_api.expect
expect.set_options(timeout=30_000)


def open_page(test, **context):
    """A tab. A script error, a dialog or a request to another host fails the test."""
    executable = programs.require("chromium")
    playwright = sync_api.sync_playwright().start()
    test.addCleanup(playwright.stop)
    browser = playwright.chromium.launch(executable_path=executable)
    test.addCleanup(browser.close)
    page = browser.new_page(**context)
    faults = []

    def note_message(message):
        if not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_request(request):
        if urllib.parse.urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(request.url)

    # Breaches of the content security policy are among the messages.
    page.on("console", note_message)
    page.on("request", note_request)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    test.addCleanup(test.assertEqual, [], faults)
    return page
