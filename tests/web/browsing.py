"""The real server and a real browser, for the tests and the benchmark of the page.

FINDSPOT_BROWSER=firefox takes Firefox, through WebDriver BiDi, in place of Chromium.
"""

import base64
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qs

IS_FIREFOX = os.environ.get("FINDSPOT_BROWSER") == "firefox"
_NAMES = ("firefox-esr", "firefox") if IS_FIREFOX else ("chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, _NAMES)), None)
LAPTOP, TABLET, PHONE = ({"width": w, "height": h} for w, h in ((1366, 768), (820, 1180), (360, 740)))

_CHROMIUM_SWITCHES = [
    "--disable-background-networking",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "ui.prefersReducedMotion": 1,
} | dict.fromkeys(
    (
        "app.normandy.enabled",
        "app.update.auto",
        "datareporting.healthreport.uploadEnabled",
        "datareporting.policy.dataSubmissionEnabled",
        "datareporting.usage.uploadEnabled",
        "dom.push.connection.enabled",
        "network.captive-portal-service.enabled",
        "network.connectivity-service.enabled",
        "toolkit.telemetry.enabled",
        "toolkit.telemetry.unified",
    ),
    False,
)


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


class LocalServer:
    """The application on a thread of this process, which starts sooner than the command. Use it as a context."""

    def __init__(self, index, **options):
        self.index, self._options, self._port = index, options, 0

    def __enter__(self):
        import uvicorn

        from findspot.web.app import create_app

        listener = socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        app = create_app(self.index, **self._options)
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()

    def restart(self, **changes):
        """Stop, and start again at the same address."""
        self.__exit__()
        self._options |= changes
        self.__enter__()


@contextmanager
def launched_browser():
    """A headless browser that sends no telemetry and can reach nothing but this machine."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if IS_FIREFOX:
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=BROWSER, firefox_user_prefs=_FIREFOX_PREFERENCES
            )
        else:
            yield playwright.chromium.launch(executable_path=BROWSER, args=_CHROMIUM_SWITCHES)


def button(page, name):
    """The button of exactly this name."""
    return page.get_by_role("button", name=name, exact=True)


def intercept(page, script):
    """Put ``async (url, options) => options`` before each fetch. Playwright cannot read a body in Firefox."""
    wrap = "const real = fetch; fetch = async (url, options) => real(url, await change(url, options));"
    page.evaluate(f"() => {{ const change = {script}; {wrap} }}")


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


def boxes_in_address(page):
    """The boxes that the search on show is made from."""
    examples = parse_qs(page.evaluate("location.hash").partition("?")[2]).get("e", [])
    return [[int(edge) for edge in example.split("~")[2].split(",")] for example in examples]


def drop(page, file):
    """Drop a file on the page."""
    script = """([name, data]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.locator("main > :not(.skeleton)").wait_for()
    page.evaluate(script, [file.name, base64.b64encode(file.read_bytes()).decode()])
