"""Drives a headless Chromium through its DevTools pipe."""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
PATIENCE_SECONDS = 120
SHIFT = 8

# Notes when the page has drawn itself, or has given up.
READY = """new Promise(function check(resolve) {
    if (document.readyState !== "complete" || !document.documentElement.dataset.theme &&
        !document.getElementById("message")?.textContent.startsWith("Cannot"))
        setTimeout(check, 5, resolve);
    else
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
})"""


class Browser:
    """One tab. `problems` gathers console messages, exceptions and requests beyond the page."""

    def __init__(self, process):
        self.process = process
        self.pending = b""
        self.last_id = 0
        self.session = {}
        self.problems = []
        self.is_loaded = False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "no answer"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, "Chromium has exited"
            self.pending += data
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(message)
        elif method == "Network.requestWillBeSent" and message["params"]["type"] != "Document":
            if not message["params"]["request"]["url"].startswith("data:"):
                self.problems.append(message)
        elif method == "Page.loadEventFired":
            self.is_loaded = True
        return message

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, code):
        reply = self.call(
            "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, (code, reply, self.problems)
        return reply["result"].get("value")

    def resize(self, width, height, scale=1):
        metrics = dict(width=width, height=height, deviceScaleFactor=scale, mobile=False)
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def open(self, path):
        """Returns the milliseconds that the page took to show."""
        self.is_loaded = False
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.is_loaded:
            self.receive()
        return self.evaluate(READY)

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(element => element.checkVisibility()).map(element => element.innerText)"
        )

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def point(self, selector, across=0.5, down=None):
        """A fraction of the way across an element, and some pixels down or in its middle."""
        box = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"
        )
        assert box["width"], f"{selector} is not shown"
        y = box["y"] + (box["height"] / 2 if down is None else down)
        return {"x": box["x"] + across * box["width"], "y": y}

    def mouse(self, kind, point, **details):
        self.call("Input.dispatchMouseEvent", type=kind, **point, **details)

    def hover(self, *place):
        self.mouse("mouseMoved", self.point(*place))
        self.settle()

    def drag(self, start, end):
        self.mouse("mouseMoved", start)
        self.mouse("mousePressed", start, button="left", clickCount=1)
        self.mouse("mouseMoved", end, button="left")
        self.mouse("mouseReleased", end, button="left", clickCount=1)
        self.settle()

    def click(self, *place):
        self.drag(self.point(*place), self.point(*place))

    def press(self, *keys, modifiers=0):
        for key in keys:
            details = dict(key=key, text=key if len(key) == 1 else "", modifiers=modifiers)
            self.call("Input.dispatchKeyEvent", type="keyDown", **details)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


def has_sandbox():
    """Or needs none, as root. An ordinary user's Chromium does not start without one."""
    if os.geteuid() == 0 or Path("/usr/lib/chromium/chrome-sandbox").exists():
        return True
    return subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode == 0


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on PATH; `make test` installs it"
    flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # It takes commands on descriptor 3, and answers on 4.
        argv = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
        with subprocess.Popen(
            [*argv, *flags, f"--user-data-dir={home}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "HOME": home},
        ) as process:
            try:
                yield Browser(process)
            finally:
                process.terminate()
