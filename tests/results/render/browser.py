"""Drives headless Chromium through its debugging pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from support.command import Json

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = (
    "--headless",
    "--no-sandbox",  # containers run it as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
)
PATIENCE = 300  # seconds


class Browser:
    def __init__(self) -> None:
        assert CHROMIUM
        self.profile = tempfile.mkdtemp(prefix="warpgrind-browser-")
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *FLAGS]
            + [f"--user-data-dir={self.profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread = b""
        self.last_id = 0
        self.events: list[Json] = []
        self.session: Json = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1600, height=1000, deviceScaleFactor=1, mobile=False)

    def close(self) -> None:
        self.process.communicate(timeout=PATIENCE)  # it ends with its pipe
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self) -> Json:
        assert self.process.stdout
        while b"\0" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            if not ready or not (chunk := os.read(self.process.stdout.fileno(), 1 << 20)):
                raise ConnectionError("Chromium does not answer")
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method: str, **params: Any) -> Json:
        assert self.process.stdin
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.last_id:
            pass
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return dict(answer["result"])

    def seen(self, method: str) -> list[Json]:
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, page: Path, scheme: str = "light") -> None:
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["exceptionDetails"])
        return answer["result"].get("value")

    def each(self, selector: str, expression: str = "node.textContent") -> list[Any]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})"))

    def text(self, selector: str) -> str:
        return "\n".join(self.each(selector))

    def press(self, *keys: str) -> None:
        codes = {"Tab": 9, "Enter": 13}
        for key in keys:
            event = {"key": key, "modifiers": 8 if key.isupper() else 0, "windowsVirtualKeyCode": codes.get(key, 0)}
            typed = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=typed, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def faults(self) -> list[Json]:
        """Exceptions, refusals by the page's policy, dialogs, and requests for anything but the page."""
        requests = [
            r for r in self.seen("Network.requestWillBeSent")[1:] if not r["request"]["url"].startswith("data:")
        ]
        others = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
        return requests + [event for method in others for event in self.seen(method)]

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
