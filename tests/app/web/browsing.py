"""Real Chromium for the tests of pages."""

import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from slabtrace_app.web.auth import signin

PATIENCE_MS = 90_000
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}

_NO_BACKGROUND_TRAFFIC = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
_OWN_URLS = ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:")
# Text or controls past the screen's edge, or cut off by their box. `.scrolls` may scroll.
_MISFITS = """(width) => [...document.querySelectorAll("body *")].filter((node) => {
  if (!node.checkVisibility()) return false;
  if (node.closest("svg, .scrolls, .unseen, select, .face")) return false;
  const box = node.getBoundingClientRect();
  const isCut = getComputedStyle(node).overflowX !== "visible" && !node.matches("input");
  if (isCut && node.scrollWidth > node.clientWidth + 1) return true;
  return box.right > width + 1 || box.left < -1;
}).map((node) => node.outerHTML.slice(0, 120))"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(*arguments):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*_NO_BACKGROUND_TRAFFIC, *arguments]
        )


@contextmanager
def tab(browser, app_state, user="admin", **device):
    """A new profile, signed in as `user` unless that is None.

    A script's error, or a request to another host, fails the test.
    """
    context = browser.new_context(base_url=app_state.servers.http_url, **device)
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda entry: "Security Policy" in entry.text and faults.append(entry.text))
    page.on("request", lambda r: r.url.startswith(_OWN_URLS) or faults.append(r))
    try:
        if user:
            page.goto(signin.link(app_state.plant, user))
        yield page
    finally:
        context.close()
    assert not faults


def assert_fits(page):
    """The page neither scrolls sideways nor clips anything."""
    width = page.viewport_size["width"]
    assert page.evaluate(_MISFITS, width) == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url


def scan(page, text, end="Enter", seconds_ago=0):
    """As a scanner that types: all keys at once, however busy the machine is."""
    session = page.context.new_cdp_session(page)
    now = time.time() - seconds_ago
    for key in filter(None, (*text, end)):
        event = {"type": "keyDown", "key": key, "text": "\r" if key == "Enter" else key}
        session.send("Input.dispatchKeyEvent", event | {"timestamp": now})
    session.detach()
