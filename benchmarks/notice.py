"""From the start of a hook to a banner in the real dunst: python -m benchmarks.notice"""

import itertools
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from queue import SimpleQueue

from jeepney import DBusAddress, HeaderFields, new_method_call
from jeepney.io.blocking import open_dbus_connection

from benchmarks.harness import AAN, beside_baseline, report, sandbox, timed
from benchmarks.hook import installed, payload
from tests.support.desktop import Dunst
from tests.support.tmux import Tmux

_MONITORING = DBusAddress("/org/freedesktop/DBus", "org.freedesktop.DBus", "org.freedesktop.DBus.Monitoring")


def watch(address: str) -> SimpleQueue[float]:
    """The time at which each banner reaches the bus."""
    times: SimpleQueue[float] = SimpleQueue()
    bus = open_dbus_connection(address)
    bus.send_and_get_reply(new_method_call(_MONITORING, "BecomeMonitor", "asu", (["member='Notify'"], 0)))

    def listen() -> None:
        try:
            while True:
                if bus.receive().header.fields.get(HeaderFields.member) == "Notify":
                    times.put(time.perf_counter())
        except OSError:
            bus.close()

    threading.Thread(target=listen, daemon=True).start()
    return times


def main(runs: int) -> None:
    with sandbox() as env:
        command, numbers = installed(env), itertools.count()
        env["PATH"] += os.pathsep + os.defpath
        with closing(Dunst(env)) as desktop, closing(Tmux(env)) as tmux:
            desktop.open()
            banners = watch(desktop.env["DBUS_SESSION_BUS_ADDRESS"])
            tmux.open_shell()
            tmux.attach()
            pane = tmux.open_pane()
            tty, hook_env = tmux.ask(pane.id, "pane_tty"), env | pane.env | {"CLAUDE_PID": str(pane.pid)}

            def alert(typed_ago: float) -> float:
                os.utime(tty, (time.time() - typed_ago, time.time()))
                session = f"s{next(numbers)}"
                start = time.perf_counter()
                timed(command, hook_env, payload("PermissionRequest", session))
                seconds = banners.get(timeout=30) - start
                timed(command, hook_env, payload("SessionEnd", session))
                time.sleep(0.25)
                return seconds

            service = subprocess.Popen(
                [AAN, "--channels", "desktop", "serve", "--port", "0"], env=env | desktop.env
            )
            try:
                report("hook start to banner", *beside_baseline(lambda: alert(600), env, runs), 5)
                report(
                    "the same, in a pane that was just typed in",
                    *beside_baseline(lambda: alert(0), env, runs),
                )
            finally:
                service.terminate()
                service.wait()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
