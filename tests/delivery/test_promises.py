"""Random days at the desk: no alert is lost, none is false, and each banner goes with its need."""

import itertools
import random

import pytest

from aan import channels
from aan.channels.protocol import ChannelError
from aan.delivery import muting, wording
from aan.inbox import marks
from aan.store import sessions
from tests.support.events import request, resolution


class Wire:
    """Stands in for a desktop or a mail server. It notes the sessions that each message was about."""

    def __init__(self, desk, name):
        self.desk, self.name, self.down = desk, name, False
        self.shown, self.told, self.false = {}, set(), []

    def send(self, message):
        if self.down:
            raise ChannelError("unreachable", offline=True)
        loud = {
            key: session for key, session in unread(self.desk).items() if not is_silenced(self.desk, session)
        }
        about = {message.session}
        if message.session.startswith(wording.DIGEST):
            query = "SELECT session FROM deliveries WHERE state = 'processing' AND channel = ?"
            about = {key for (key,) in self.desk.ctx.db.execute(query, (self.name,))}
        self.false += about - loud.keys()
        self.shown[message.banner] = about
        self.told |= about
        return "accepted"

    def withdraw(self, banner):
        self.shown.pop(banner, None)


def unread(desk):
    return {session.id: session for session in sessions.unread(desk.ctx.db, None)}


def is_silenced(desk, session):
    return bool(muting.paused_until(desk.ctx)) or (session.snoozed_until or 0) > desk.now


@pytest.mark.parametrize("seed", range(6))
def test_every_need_is_told_and_nothing_else_is(desk, monkeypatch, seed):
    desk.use("desktop,email", settings="[notices]\nlong_turn = 0\nreminders = 0")
    desktop, email = wires = Wire(desk, "desktop"), Wire(desk, "email")
    monkeypatch.setattr(channels, "connect", lambda name, _: wires[name == "email"])
    monkeypatch.setattr("aan.system.presence.read", lambda *_: [])
    chance, numbers, asked = random.Random(seed), itertools.count(), []

    def open_request():
        asked.append({"task_id": chance.choice("xy"), "request_id": f"r{next(numbers)}"})
        desk.emit(request(**asked[-1]))

    def with_one_unread(act):
        if waiting := sorted(unread(desk).items()):
            act(*chance.choice(waiting))

    def break_or_mend(wire):
        wire.down = not wire.down

    def agent():
        return chance.choice("abcde")

    steps = [
        lambda: desk.ask(agent()),
        lambda: desk.answer(agent()),
        lambda: desk.finish(agent()),
        lambda: desk.start(agent()),
        open_request,
        lambda: asked and desk.emit(request(**chance.choice(asked), summary=f"v{next(numbers)}")),
        lambda: asked and desk.emit(resolution(**asked.pop(chance.randrange(len(asked))))),
        lambda: with_one_unread(lambda key, one: marks.acknowledge(desk.ctx, [(key, one.revision)])),
        lambda: with_one_unread(lambda key, _: marks.snooze(desk.ctx, key, chance.choice([0, 90]))),
        lambda: muting.pause(desk.ctx, 100),
        lambda: break_or_mend(chance.choice(wires)),
    ]
    for _ in range(60):
        chance.choice(steps)()
        if chance.random() < 0.5:
            desk.work(after=chance.choice([0, 1, 30, 130]))
            assert all(about & unread(desk).keys() for about in desktop.shown.values())
        email.told &= unread(desk).keys()
    desktop.down = email.down = False
    for _ in range(4):
        desk.work(after=130)
    assert desktop.false == email.false == []
    assert unread(desk).keys() <= set().union(*desktop.shown.values())
    assert unread(desk).keys() <= email.told
