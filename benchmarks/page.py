"""From the start of a hook to its row on the page, in a real Chromium. It needs `chromium` on PATH.

python -m benchmarks.page
"""

import itertools
import shutil
import sys
import time

from aan.inbox import marks
from aan.web import access
from benchmarks.harness import beside_baseline, report, sandbox
from tests.support.browser import chromium
from tests.support.user import User
from tests.web.scenes import finish

HISTORY = 10_000
RUNS = 30
BUDGET = 15

# A task queued from a frame's callback runs once that frame has been painted.
_WATCH = """() => {
    window.shown = new Promise((done) => {
        const observer = new MutationObserver(() => {
            if (!document.querySelector(".row")) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(Date.now() / 1000)));
        });
        observer.observe(document.body, { childList: true, subtree: true });
    });
}"""


def main() -> None:
    program = shutil.which("chromium") or sys.exit("This needs `chromium` on PATH.")
    with sandbox() as env, User(env) as user, chromium(program, env["HOME"]) as browser:
        ctx, numbers = user.context(), itertools.count()
        finish(ctx, *(f"task {number}" for number in range(HISTORY)))
        marks.acknowledge_all(ctx)
        page = browser.new_page(viewport={"width": 400, "height": 700})
        page.goto(access.login_url(ctx, user.serve().port))

        def hook_to_row() -> float:
            page.get_by_text("Nothing needs you").wait_for()
            time.sleep(0.3)  # the service and the page come to rest, as they are before a real alert
            page.evaluate(_WATCH)
            start = time.time()
            user.hook("claude", "PermissionRequest", f"session-{next(numbers)}", tool_name="Bash")
            seconds = page.evaluate("window.shown") - start
            marks.acknowledge_all(ctx)
            time.sleep(0.2)  # so that the baseline does not share the cores with the page
            return seconds

        report(f"hook to visible row, {HISTORY:,} sessions", *beside_baseline(hook_to_row, env, RUNS), BUDGET)


if __name__ == "__main__":
    main()
