"""How soon each front end shows its first row, and finds the oldest session among many.

python -m benchmarks.fronts [SESSIONS...]

It needs `tmux`, `Xvfb`, `trayer` and `chromium` on PATH. The service runs throughout.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from PIL import ImageGrab
from playwright.sync_api import Browser

from aan.context import Context
from aan.inbox import changes
from aan.web import access
from benchmarks.harness import AAN, beside_baseline, report, sandbox
from tests.support.browser import chromium
from tests.support.tmux import Tmux
from tests.support.user import User
from tests.web.scenes import finish, finished

RUNS = 7
PENDING = 5
REST = 0.3
"""Seconds for everything to settle, so that neither a run nor the baseline shares the cores."""
_PROGRAMS = ("tmux", "bash", "Xvfb", "trayer", "chromium")

# A task queued from a frame's callback runs once that frame has been painted.
_PAINTED = """window.painted = (text) => new Promise((done) => {
    const observer = new MutationObserver(() => {
        if (!document.querySelector(".row")?.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000)));
    });
    observer.observe(document, { childList: true, subtree: true });
});
window.loaded = painted("unread");"""
_SEARCH = """async () => {
    const [field, found] = [document.querySelector("[type=search]"), painted("haystack")];
    const start = performance.now() / 1000;
    field.value = "needle";
    field.dispatchEvent(new InputEvent("input"));
    return (await found) - start;
}"""


def fill(ctx: Context, sessions: int) -> None:
    """The one to search for is the oldest, so a search has to pass all the others."""
    titles = ["needle in a haystack", *(f"task {number}" for number in range(sessions - PENDING - 1))]
    start = ctx.clock() - 86400 - sessions
    changes.observe(ctx, [o for number, title in enumerate(titles) for o in finished(title, start + number)])
    finish(ctx, *(f"unread {number}" for number in range(PENDING)))


def seconds_until(done: Callable[[], object], after: Callable[[], object]) -> float:
    start = time.perf_counter()
    after()
    while not done():
        assert time.perf_counter() - start < 60, "it never showed"
        time.sleep(0.003)
    seconds = time.perf_counter() - start
    time.sleep(REST)
    return seconds


def terminal(env: dict[str, str]) -> None:
    """Times end when tmux has drawn the text on its client's terminal."""
    tmux = Tmux(env)
    try:
        tmux.open_shell()
        client = tmux.attach()

        def shown(text: bytes, keys: str) -> float:
            client.output = b""
            return seconds_until(lambda: text in client.output, lambda: client.type(keys))

        def launch() -> float:
            seconds = shown(b"unread", f"clear; {AAN} tui; echo status=$?\r")
            shown(b"status=0", "q")
            return seconds

        def search() -> float:
            shown("█".encode(), "/")
            seconds = shown(b"haystack", "needle")
            shown(b"unread", "\x1b")
            return seconds

        report("  aan tui, to its first row", *beside_baseline(launch, env, RUNS))
        shown(b"task", f"clear; {AAN} tui\r3")
        report("  aan tui, a search of All", *beside_baseline(search, env, RUNS))
    finally:
        tmux.close()


def tray(user: User) -> None:
    """Times end when the tray's corner of the screen has the colour of a count."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "320x200x24", "-nolisten", "tcp", "-noreset"]
    server = user.start(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    display = f":{server.stdout.readline().strip()}"
    quietly = {
        "env": user.env | {"DISPLAY": display},
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }

    def corner() -> list[tuple[int, int, int]]:
        return [colour for _, colour in ImageGrab.grab((0, 0, 32, 32), xdisplay=display).getcolors(32 * 32)]

    def has_count() -> bool:
        return any(blue - red > 100 for red, _, blue in corner())

    def launch() -> float:
        started = []
        seconds = seconds_until(has_count, lambda: started.append(user.start(AAN, "app", **quietly)))
        started[0].terminate()
        seconds_until(lambda: not has_count(), started[0].wait)
        return seconds

    try:
        host = ["trayer", "--edge", "top", "--align", "left", "--height", "32"]
        seconds_until(lambda: corner() != [(0, 0, 0)], lambda: user.start(*host, **quietly))
        report("  aan app, to its first count", *beside_baseline(launch, user.env, RUNS))
    finally:
        server.terminate()  # so that it removes its socket
        server.communicate()


def page(browser: Browser, link: str, env: dict[str, str]) -> None:
    with browser.new_context(viewport={"width": 400, "height": 700}) as profile:
        tab = profile.new_page()
        tab.add_init_script(_PAINTED)
        tab.goto(link)
        tab.evaluate("loaded")

        def load() -> float:
            tab.reload(wait_until="commit")
            seconds = tab.evaluate("loaded")
            time.sleep(REST)
            return seconds

        def search() -> float:
            seconds = tab.evaluate(_SEARCH)
            tab.keyboard.press("Escape")
            tab.get_by_text("unread 0").wait_for()
            time.sleep(REST)
            return seconds

        report("  the page, to its first row", *beside_baseline(load, env, RUNS))
        tab.keyboard.press("3")
        tab.get_by_text("task").first.wait_for()
        report("  the page, a search of All", *beside_baseline(search, env, RUNS))


def main() -> None:
    found = {name: shutil.which(name) or sys.exit(f"This needs `{name}` on PATH.") for name in _PROGRAMS}
    for sessions in [max(int(word), PENDING + 2) for word in sys.argv[1:]] or (10, 10_000, 100_000):
        with sandbox() as env, User(env) as user:
            for name, path in found.items():
                Path(env["PATH"].split(os.pathsep)[-1], name).symlink_to(path)
            user.configure('channels = ["stdout"]')
            fill(ctx := user.context(), sessions)
            link = access.login_url(ctx, user.serve().port)
            print(f"{sessions:,} sessions, {PENDING} of them pending", flush=True)
            terminal(env)
            tray(user)
            with chromium(found["chromium"], env["HOME"]) as browser:
                page(browser, link, env)


if __name__ == "__main__":
    main()
