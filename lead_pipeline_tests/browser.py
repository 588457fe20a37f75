import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from lead_pipeline_tests.pipeline import need

_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def browser_page(width=1280, height=800):
    """A page in the machine's own Chromium that can reach nothing but loopback."""
    program = need("Chromium", shutil.which("chromium") or shutil.which("google-chrome"))
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*_OFFLINE, only_loopback])
        try:
            yield browser.new_page(viewport={"width": width, "height": height})
        finally:
            browser.close()
