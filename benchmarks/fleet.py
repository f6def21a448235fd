"""200 simulated hosts with 50 sessions each, through a real nats-server, into a real `aan serve`.

Each host has its own connection and subject, and sends one page for each change. A change has arrived when
its row can be read from the follower's database. The baseline is the same messages through the same
broker to a subscriber that does nothing with them.
"""

import argparse
import asyncio
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import nats
import psutil
from msgspec import Raw

from aan.context import Context
from aan.core.sessions import Need, Session, session_key
from aan.relay import format, records
from aan.store import relay, sessions
from benchmarks.harness import AAN, sandbox
from tests.support.machines import Nats
from tests.support.outside import TOOLS

PATIENCE = 120.0


class Host:
    def __init__(self, number: int, client, sent: dict[str, float]) -> None:
        self.name, self.database, self.seq = f"host{number}", f"{number:016x}", 0
        self.stream, self.sent = client.jetstream(timeout=30), sent

    async def change(self, index: int, waiting: bool, stream: str = "aan") -> None:
        """The title says which change it is."""
        self.seq, now, name = self.seq + 1, time.time(), f"s{index}"
        title = f"{self.name} {self.seq}"
        session = Session(
            id=session_key("claude", name),
            source="claude",
            session_id=name,
            title=title,
            project="/home/dev/project",
            state="waiting" if waiting else "running",
            needs=(Need("request", "waiting", now, (title,), "permission", "Bash", self.seq),) * waiting,
            activity_at=now,
        )
        record = Raw(format.encode(records.describe(session, self.seq)))
        page = format.encode(format.Page(self.database, self.seq - 1, self.seq, now, [record]))
        self.sent[title] = time.monotonic()
        headers = {"Nats-Msg-Id": f"{self.name}.{self.seq}", "Title": title}
        await self.stream.publish(f"{stream}.feed.{self.name}", page, headers=headers)


async def until(condition, pause: float = 0.01) -> None:
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(pause)


async def steadily(hosts: list[Host], options, stream: str) -> float:
    """A quarter of the changes are new permission requests, which alert. Returns the rate achieved."""
    start, count = time.monotonic(), options.rate * options.seconds
    async with asyncio.TaskGroup() as group:
        for number in range(count):
            await asyncio.sleep(start + number / options.rate - time.monotonic())
            turn, host = divmod(number, len(hosts))
            group.create_task(hosts[host].change(turn % options.sessions, (turn + host) % 4 == 0, stream))
    return count / (time.monotonic() - start)


def show(name: str, delays: list[float]) -> float:
    cuts = statistics.quantiles(delays, n=100)
    print(f"{name:<26}", *(f"  {rank}th {cuts[rank - 1] * 1000:7.1f} ms" for rank in (50, 95, 99)))
    return cuts[94]


async def measure(url: str, env: dict[str, str], options) -> None:
    clients, sent = [await nats.connect(url) for _ in range(options.hosts + 1)], {}
    admin, total, db = clients[-1].jetstream(), options.hosts * options.sessions, Context(env).db

    bare = []

    async def receive(message) -> None:
        bare.append(time.monotonic() - sent[message.headers["Title"]])

    await admin.add_stream(name="bare", subjects=["bare.feed.*"])
    await admin.subscribe("bare.feed.*", cb=receive)
    await steadily([Host(n, client, sent) for n, client in enumerate(clients[:-1])], options, "bare")
    await until(lambda: len(bare) == options.rate * options.seconds)

    hosts = [Host(number, client, sent) for number, client in enumerate(clients[:-1])]
    for index in range(options.sessions):
        await asyncio.gather(*(host.change(index, index % 10 == 0) for host in hosts))
    service = subprocess.Popen([AAN, "serve", "--port", "0"], env=env, stdout=subprocess.DEVNULL)
    process = psutil.Process(service.pid)
    try:
        await until(lambda: sessions.last_seq(db))
        start, first = time.monotonic(), sessions.last_seq(db)
        await until(lambda: sessions.last_seq(db) >= total)
        rate = (total - first) / (time.monotonic() - start)
        print(f"Catch-up: {total:,} changes from {len(hosts)} hosts at {rate:,.0f} a second")
        await until(lambda: process.cpu_percent(0.5) < 20)  # the backlog's alerts

        delays, seen = [], sessions.last_seq(db)

        def collect() -> bool:
            nonlocal seen
            found = db.execute(
                "SELECT seq, title FROM sessions WHERE seq > ? ORDER BY seq", (seen,)
            ).fetchall()
            delays.extend(time.monotonic() - sent[title] for _, title in found)
            seen = found[-1][0] if found else seen
            return len(delays) >= options.rate * options.seconds

        process.cpu_percent()
        achieved, _ = await asyncio.gather(steadily(hosts, options, "aan"), until(collect, 0.004))
        print(
            f"Steady: {achieved:.0f} a second; the service takes {process.cpu_percent():.0f}% of a core",
            end="",
        )
        print(f" and {process.memory_info().rss / 1e6:.0f} MB")
        ratio = show("Host to inbox", delays) / show("Host to a bare subscriber", bare)
        print(f"The 95th percentile is {ratio:.1f} times the baseline's. Its budget is 250 ms.")
        assert [host.cursor for host in relay.hosts(db)] == [
            h.seq for h in sorted(hosts, key=lambda h: h.name)
        ]
        assert not relay.links(db)["fleet"].skipped
    finally:
        service.terminate()
        service.wait()
        for client in clients:
            await client.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"hosts": 200, "sessions": 50, "rate": 500, "seconds": 15}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.rate * options.seconds > 100_000 or options.hosts * options.sessions < 2 * options.rate:
        parser.error("send at most 100,000 changes, to enough sessions that none changes twice in 2 s")
    program = shutil.which("nats-server") or shutil.which("nats-server", path=f"{TOOLS}/bin:/usr/sbin")
    with sandbox() as env, Nats(program or parser.error("needs nats-server"), Path(env["TMPDIR"])) as server:
        subprocess.run(
            [AAN, "remote", "add", "fleet", server.url], env=env, stdout=subprocess.DEVNULL, check=True
        )
        asyncio.run(measure(server.url, env, options))


if __name__ == "__main__":
    main()
