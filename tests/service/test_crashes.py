"""The service is killed at random while several producers write, over HTTP and straight to the database."""

import http.client
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from aan import producer
from aan.core.tasks import task_reference
from aan.store import outbox
from aan.workflows import status
from tests.support.events import TOKEN, call, report, request, resolution
from tests.support.outside import wait_until

KILLS = 5
ENDINGS = {
    "waiting": ("Human input needed", lambda **task: []),
    "unknown": ("Human-input request cleared", lambda **task: [resolution(**task)]),
    "completed": ("Agent task: completed", lambda **task: [resolution(**task), report("completed", **task)]),
    "failed": ("Agent task: failed", lambda **task: [report("failed", **task)]),
}


def test_no_accepted_event_and_no_relevant_notice_is_lost(user):
    variables = {"AAN_WEBHOOK_TOKEN": TOKEN}
    services, done = [user.serve(env=variables)], threading.Event()
    accepted, expected, cut_off = [], {}, []

    def post(event):
        """Until it has an answer, as a producer must. Only a retry may be told that it is a duplicate."""
        retried = False
        while True:
            service = services[-1]
            try:
                code, content, _ = call(service.port, body=event)
            except OSError, http.client.HTTPException, json.JSONDecodeError:
                retried = True
                cut_off.append(event)
                wait_until(lambda service=service: services[-1] is not service, 90)
                continue
            assert code == 202 and (retried or not content["duplicate"]), content
            return

    def write(event):
        producer.emit(event, queue_only=True, env=user.env)

    def produce(number, send):
        chance = random.Random(number)
        while not done.wait(0.02):
            task_id, ending = f"p{number}-{chance.getrandbits(48)}", chance.choice(list(ENDINGS))
            for event in (request(task_id=task_id), *ENDINGS[ending][1](task_id=task_id)):
                send(event)
                accepted.append(event)
            expected[task_id] = ending

    chance = random.Random(3)
    with ThreadPoolExecutor(5) as pool:
        running = [pool.submit(produce, number, send) for number, send in enumerate([post] * 4 + [write])]
        try:
            for _ in range(KILLS):
                call(services[-1].port, "GET", "/v1/status")
                time.sleep(chance.uniform(0.05, 0.4))  # the moment of the kill, not a wait for anything
                services[-1].process.kill()
                services[-1].process.wait()
                services.append(user.serve(env=variables))
        finally:
            done.set()
        for future in running:
            future.result()

    ctx = user.context()
    assert len(cut_off) >= KILLS
    assert {event["event_id"] for event in accepted} == {
        row[0] for row in ctx.db.execute("SELECT * FROM events")
    }
    assert {task["task_id"]: task["status"] for task in status.report(ctx)["tasks"]} == expected
    wait_until(
        lambda: not {"pending", "processing"} & set(outbox.totals(ctx.db)), 90, lambda: outbox.totals(ctx.db)
    )
    printed = "".join(service.output for service in services)
    for task_id, ending in expected.items():
        assert f"{ENDINGS[ending][0]}\nTask reference: {task_reference(task_id)}\n" in printed
    assert ctx.db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
