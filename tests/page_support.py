"""The household's page, served from this process, and a real Chromium."""

import threading
from contextlib import closing, contextmanager

from playwright.sync_api import expect

from doorsight_tools.household.page.server import Listening, open_server
from doorsight_tools.household.page.state import Page
from doorsight_tools.household.remote.pulling import Caps

PHONE = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 900}}
expect.set_options(timeout=60_000)


@contextmanager
def served(home, where=None, first_gallery=False, runtime=None):
    page = Page(home, runtime or home.people.parent / "no-daemons", Caps(200, 14))
    server, address = open_server(page, where or Listening())
    threading.Thread(target=server.serve).start()
    page.start(first_gallery)
    try:
        yield address
    finally:
        page.close()
        server.stop()


@contextmanager
def tab(browser, address, **device):
    """It fails if a script does, if anything is fetched from elsewhere, or if the page scrolls sideways."""
    with closing(browser.new_context(reduced_motion="reduce", **device)) as context:
        page, errors, fetched = context.new_page(), [], []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(address)
        yield page
        assert not errors
        assert [url for url in fetched if not url.startswith((address.partition("#")[0], "data:"))] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card_of(page, visit):
    return page.locator(f"[data-visit='{visit.stem}']")
