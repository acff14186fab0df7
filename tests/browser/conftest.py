"""Chromium against a real `motion serve`. Set MOTION_SCREENSHOTS to a folder to keep pictures."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Not a route of Playwright's, which turns the cache off and passes each request through Python.
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Visitor:
    def __init__(self, page, url, password):
        self.page, self.url, self.password = page, url, password
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(f"{page.url}: {error}"))
        page.on("console", self._hear)
        page.on("request", self._keep_to_the_server)

    def _hear(self, message):
        if message.type in ("error", "warning"):
            self.faults.append(f"{self.page.url}: {message.text}")

    def _keep_to_the_server(self, request):
        if not request.url.startswith(self.url):
            self.faults.append(f"Asked for {request.url}")

    def sign_in(self):
        self.page.goto(self.url)
        self.look("sign-in")
        self.fill({"Username": "admin", "Password": self.password})
        self.press("Log in")

    def go(self, section):
        self.page.locator("#nav-sidebar").get_by_role("link", name=section).click()

    def press(self, name):
        """A button, a link or a menu, in the page's own part."""
        controls = self.page.locator("button, a, summary").filter(visible=True)
        own = controls.and_(self.page.locator(":not(#nav-sidebar *, h1 *)"))
        own.filter(
            has_text=re.compile(rf"^\s*{re.escape(name)}\s*(arrow_forward)?\s*$")
        ).first.click()

    def field(self, label):
        return self.page.get_by_label(re.compile(rf"^\s*{label}\s*\*?\s*$")).filter(visible=True)

    def fill(self, values):
        for label, value in values.items():
            self.field(label).fill(value)

    def choose(self, label, option):
        """Choose, and wait for whatever follows the choice."""
        self.field(label).select_option(label=option)
        expect(self.page.locator(".htmx-request, .htmx-settling")).to_have_count(0)

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def waits_for(self, status):
        expect(self.page.locator("#status")).to_have_text(status, timeout=120_000)
        self.page.wait_for_load_state()

    def look(self, name):
        """No page may scroll sideways at 1280 px."""
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 1280, name
        if folder := os.environ.get("MOTION_SCREENSHOTS"):
            self.page.evaluate("scrollTo(0, 0)")
            for theme in ("dark", "light"):
                self.page.emulate_media(color_scheme=theme)
                self.page.evaluate(f"document.documentElement.className = '{theme}'")
                path = Path(folder, f"{name}-{theme}.png")
                self.page.screenshot(path=path, full_page=True, animations="disabled")


@pytest.fixture
def visitor(motion):
    server = motion.start("serve", "--port", 0, "--workers", 1)
    greeting = ""
    while "http://" not in greeting:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        greeting += line
    url, password = (re.search(p, greeting)[1] for p in (r"(http://\S+)", r"Password: (\S+)"))
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium-headless-shell") or pytest.fail(
            "Use `make test-all`, which installs Chromium."
        )
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, ONLY_LOOPBACK])
        visitor = Visitor(browser.new_page(viewport={"width": 1280, "height": 800}), url, password)
        yield visitor
        browser.close()
    server.terminate()
    assert (visitor.faults, server.communicate()[1]) == ([], "")
