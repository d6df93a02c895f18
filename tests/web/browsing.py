"""The real server and the real Chromium, for the tests and the benchmark of the page."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
LAPTOP, TABLET = {"width": 1366, "height": 768}, {"width": 820, "height": 1180}


@contextmanager
def serving(index, *options):
    """Run ``findspot serve`` on a free loopback port, and stop it as Ctrl+C does."""
    command = [sys.executable, "-m", "findspot", "serve", "--index", str(index), "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            greeting = process.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", greeting)
            assert address, greeting
            yield SimpleNamespace(url=address[0], process=process)
        finally:
            process.send_signal(signal.SIGINT)
            messages = process.communicate(timeout=60)[1]
    assert "Traceback" not in messages, messages


@contextmanager
def chromium():
    """A headless browser that can reach nothing but this machine."""
    from playwright.sync_api import sync_playwright

    switches = [
        "--disable-background-networking",
        "--disable-gpu",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=switches)


def on_screen(page, size_wh, x, y):
    """Where a pixel of the picture on the stage lies in the window."""
    sheet = page.locator(".sheet").bounding_box()
    return sheet["x"] + x * sheet["width"] / size_wh[0], sheet["y"] + y * sheet["height"] / size_wh[1]


def drag_box(page, size_wh, box, *, release=True):
    """Draw a box, given in the picture's pixels, with the mouse."""
    page.mouse.move(*on_screen(page, size_wh, *box[:2]))
    page.mouse.down()
    page.mouse.move(*on_screen(page, size_wh, *box[2:]), steps=2)
    if release:
        page.mouse.up()
