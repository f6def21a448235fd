"""Durable events a second over HTTP, and the cost of one `aan emit`.

Each event opens its own connection, is fsynced before its 202, and queues a notice that the service prints.
The baseline is what one client gets from the same disk: one SQLite commit, with its fsync, for each row.
"""

import argparse
import itertools
import json
import selectors
import socket
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.harness import AAN, beside_baseline, report, sandbox, timed

TOKEN = "benchmark-" * 4
BUDGET = 2000
_LIFE = (
    {"type": "task_status", "status": "running", "summary": "Building the release"},
    {"type": "human_input_required", "request_id": "notes", "summary": "Review the release notes"},
    {"type": "request_resolved", "request_id": "notes", "outcome": "handled"},
    {"type": "task_status", "status": "completed", "summary": "The release is out"},
)


def events(producer: str) -> Iterator[bytes]:
    """Task after task, each through a request to its end."""
    for number in itertools.count():
        task = f"{producer}-{number}"
        for step, fields in enumerate(_LIFE):
            yield json.dumps({"version": 1, "event_id": f"{task}:{step}", "task_id": task, **fields}).encode()


def post_all(port: int, name: str, clients: int, each: int) -> float:
    """Seconds until every client, sending one event at a time, has had a 202 for all of its events."""
    head = (
        f"POST /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n"
        "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
    ).encode()
    queues = [
        iter([head % (len(event), event) for event in itertools.islice(events(f"{name}-{client}"), each)])
        for client in range(clients)
    ]
    with selectors.DefaultSelector() as waiting:

        def send_next(queue: Iterator[bytes]) -> None:
            if request := next(queue, None):
                connection = socket.socket()
                connection.connect(("127.0.0.1", port))
                connection.sendall(request)
                waiting.register(connection, selectors.EVENT_READ, (connection, queue, bytearray()))

        start = time.perf_counter()
        for queue in queues:
            send_next(queue)
        while waiting.get_map():
            for key, _ in waiting.select():
                connection, queue, answer = key.data
                answer += (data := connection.recv(4096))
                if not data:
                    assert answer.startswith(b"HTTP/1.1 202") and b'"duplicate": false' in answer, answer
                    waiting.unregister(connection)
                    connection.close()
                    send_next(queue)
        return time.perf_counter() - start


def commits_a_second(folder: str) -> float:
    with closing(sqlite3.connect(Path(folder, "baseline.db"), isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (x)")
        start = time.perf_counter()
        for event in itertools.islice(events("baseline"), 500):
            db.execute("INSERT INTO t VALUES (?)", (event,))
        return 500 / (time.perf_counter() - start)


def over_http(env: Mapping[str, str], clients: int, total: int) -> None:
    env = {**env, "AAN_WEBHOOK_TOKEN": TOKEN}
    port_file, each = Path(env["HOME"], ".local/state/aan/port"), total // clients
    with subprocess.Popen([AAN, "serve", "--port", "0"], env=env, stdout=subprocess.DEVNULL) as service:
        try:
            while not (port_file.exists() and port_file.read_text()):
                assert service.poll() is None
                time.sleep(0.05)
            port, process = int(port_file.read_text()), psutil.Process(service.pid)
            post_all(port, "warm", clients, 4)
            used = sum(process.cpu_times()[:2])
            times = [post_all(port, f"run{run}", clients, each) for run in range(3)]
            used = sum(process.cpu_times()[:2]) - used
        finally:
            service.kill()
    with closing(sqlite3.connect(port_file.with_name("state.db"))) as db:
        assert db.execute("SELECT count(*) FROM events").fetchone()[0] == clients * (3 * each + 4)
    rate, disk = clients * each / statistics.median(times), commits_a_second(env["TMPDIR"])
    print(
        f"POST /v1/events, {clients:>2} clients: {rate:6.0f} events/s  budget {BUDGET};"
        f" {rate / disk:.2f} times the disk's {disk:.0f} commits/s;"
        f" {used / (3 * clients * each) * 1e6:.0f} µs of the service's CPU each",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=6400, help="in each of three runs")
    parser.add_argument("--clients", type=int, nargs="+", default=[16, 64])
    options = parser.parse_args()
    for clients in options.clients:
        with sandbox() as env:
            over_http(env, clients, options.events)
    with sandbox() as env:
        stream = events("command")
        times, p = beside_baseline(lambda: timed([AAN, "emit", "--queue-only"], env, next(stream)), env, 20)
        report("aan emit --queue-only", times, p)


if __name__ == "__main__":
    main()
