"""What the evidence about one session adds up to.

A situation is a fold over observations in the order of their source times, so the order in which they
arrived cannot matter.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from aan.core.observations import EVERY_AGENT, Observation, Process

SAMPLE_LAG = 3.0
"""Seconds by which an agent's status or title may trail the hook that announced a request."""
HANDOVER = 1.0
"""Seconds in which an automatic turn follows the last subagent, if one is going to."""
SCREENING = 1.0
"""Seconds in which one of the person's hooks answers a permission, if it is going to."""
MOST_REQUESTS = 64
_SEVERITY = {"finished": 0, "interrupted": 1, "failed": 2}


class Request(Struct, frozen=True, omit_defaults=True):
    """`marks` name the evidence for it. Sources that report one request each add a mark."""

    need: str
    opened_at: float
    marks: tuple[str, ...]
    detail: str = ""
    agent: str = ""
    ref: str = ""
    match: str = ""
    background: bool = False
    confirmed: bool = False
    """The agent's status showed it."""


class Result(Struct, frozen=True, omit_defaults=True):
    outcome: str
    """finished, failed, or exited for a process that died in mid-turn."""
    at: float
    marks: tuple[str, ...]
    detail: str = ""


class Wait(Struct, frozen=True, array_like=True):
    """A stretch in which at least one request was open."""

    start: float
    end: float
    need: str


class Situation(Struct, omit_defaults=True):
    """Every field holds an immutable value, so a shallow copy is a whole one."""

    at: float = 0.0
    phase: str = "idle"
    """Of the session's own thread: idle, running, finished, failed or interrupted."""
    exited: bool = False
    busy: bool = False
    unsettled: bool = False
    """The turn's end was refusable, and the agent has been busy ever since."""
    automatic_review: bool = False
    screened: bool = False
    process: Process | None = None
    turn: str = ""
    turn_at: float = 0.0
    started_via: tuple[str, ...] = ()
    ended_via: tuple[str, ...] = ()
    past_turns: tuple[str, ...] = ()
    subagents: tuple[tuple[str, float], ...] = ()
    handover_until: float = 0.0
    requests: tuple[Request, ...] = ()
    closed: tuple[str, ...] = ()
    waiting_since: float = 0.0
    waits: tuple[Wait, ...] = ()
    result: Result | None = None

    @property
    def works_on(self) -> bool:
        """The turn has ended, but its subagents or the agent itself have not."""
        return self.phase == "finished" and (self.unsettled or bool(self.subagents))

    def holds_result(self, now: float) -> bool:
        """Work goes on, or another turn may follow at once."""
        return self.works_on or (self.phase in ("finished", "failed") and now < self.handover_until)

    def shows_at(self, request: Request) -> float:
        """From when a request is the person's. One that no status has shown waits for a sample to deny it."""
        if not self.screened or request.need != "permission":
            return 0.0
        return request.opened_at + (SCREENING if request.confirmed else SAMPLE_LAG + 2 * SCREENING)


def fold(base: Situation, evidence: Iterable[Observation]) -> Situation:
    """`evidence` must be in the order of `order`."""
    s = replace(base)
    for o in evidence:
        waiting = s.requests
        _STEPS[o.kind](s, o)
        if o.process and o.kind != "gone":
            s.process = o.process
        s.at = max(s.at, o.at)
        if s.requests and not waiting:
            s.waiting_since = o.at
        elif waiting and not s.requests:
            s.waits += (Wait(s.waiting_since, o.at, waiting[0].need),)
    return s


def order(o: Observation) -> tuple[object, ...]:
    """By time. Ties go in the order of a turn's life, and then by content so that the order is total."""
    process = (o.process.pid, o.process.start) if o.process else ()
    flags = (o.automatic, o.screened, o.background, o.tentative, o.refusable, o.sampled, process)
    return (o.at, _RANKS[o.kind], o.via, o.value, o.turn, o.agent, o.ref, o.match, o.detail, flags)


def _mark(o: Observation) -> str:
    return f"{o.at:.6f}{o.via[:1]}{o.ref or o.match}"


def _close(s: Situation, closes: Callable[[Request], bool]) -> None:
    if s.requests:
        s.closed = (*s.closed, *(r.ref for r in s.requests if r.ref and closes(r)))[-MOST_REQUESTS:]
        s.requests = tuple(r for r in s.requests if not closes(r))


def _stop(s: Situation) -> None:
    _close(s, lambda _: True)
    s.phase, s.busy, s.unsettled, s.subagents, s.handover_until = "idle", False, False, (), 0.0


def _open(s: Situation, o: Observation) -> None:
    if s.process and o.process and s.process.pid != o.process.pid:
        _stop(s)
    if s.exited and s.result and s.result.outcome == "exited":
        s.result = None
    if s.exited:
        s.exited, s.process = False, None  # whatever has it open now, it is not the process that ended


def _turn(s: Situation, o: Observation) -> None:
    if o.agent:
        if o.agent not in dict(s.subagents):
            s.subagents = (*s.subagents, (o.agent, o.at))[-MOST_REQUESTS:]
        return
    same = bool(o.turn) and o.turn == s.turn
    if same and o.via not in s.started_via:  # another source's word for a start that we have, or a late one
        s.started_via += (o.via,)
        s.screened |= o.screened
        return
    if not o.automatic or s.holds_result(o.at):
        s.result = None
    if same and s.phase == "running":  # the person typed into the turn
        _close(s, lambda r: r.background)
        return
    _open(s, o)
    _close(s, lambda r: not r.agent)
    if not s.turn_at or (s.phase != "running" and not s.holds_result(o.at)):
        s.turn_at = o.at
    if s.turn and s.ended_via:
        s.past_turns = (*s.past_turns[-3:], s.turn)
    s.phase, s.turn, s.started_via, s.ended_via, s.handover_until = "running", o.turn, (o.via,), (), 0.0
    s.screened = o.screened or (o.automatic and s.screened)
    s.subagents = tuple(pair for pair in s.subagents if pair[0] != EVERY_AGENT)


def _review(s: Situation, o: Observation) -> None:
    s.automatic_review = o.value == "automatic"


def _ask(s: Situation, o: Observation) -> None:
    if (o.ref and o.ref in s.closed) or (s.automatic_review and o.value == "permission"):
        return
    if s.exited:
        _open(s, o)
    if s.phase == "idle" and o.detail and not o.agent:  # a tool runs only in a turn, whose start we missed
        s.phase = "running"
    for index, r in enumerate(s.requests):
        unnamed = not r.ref and not r.match and r.agent in (o.agent, EVERY_AGENT)
        if unnamed or (r.ref == o.ref if r.ref and o.ref else bool(r.match) and r.match == o.match):
            named = replace(r, need=o.value, detail=o.detail, agent=o.agent, marks=(*r.marks, _mark(o))[:8])
            named = replace(named, ref=r.ref or o.ref, match=r.match or o.match)
            s.requests = (*s.requests[:index], named, *s.requests[index + 1 :])
            return
    request = Request(o.value, o.at, (_mark(o),), o.detail, o.agent, o.ref, o.match, o.background)
    s.requests = (*s.requests, request)[:MOST_REQUESTS]


def _answer(s: Situation, o: Observation) -> None:
    def closes(r: Request) -> bool:
        if o.ref or o.match:
            named = bool(o.ref and o.ref == r.ref) or bool(o.match and o.match == r.match)
        else:
            named = o.agent in (r.agent, EVERY_AGENT) and not r.background
        return named and r.opened_at <= o.at

    _close(s, closes)
    if o.ref and o.ref not in s.closed:
        s.closed = (*s.closed, o.ref)[-MOST_REQUESTS:]


def _status(s: Situation, o: Observation) -> None:
    if s.exited:
        return

    def covers(r: Request) -> bool:
        return not r.background and o.agent in (r.agent, EVERY_AGENT)

    if o.value == "waiting":
        if any(covers(r) for r in s.requests):
            s.requests = tuple(_confirm(r, o) if covers(r) else r for r in s.requests)
        else:
            need = o.detail or "permission"
            s.requests += (Request(need, o.at, (_mark(o),), agent=o.agent, confirmed=True),)
        return
    _close(s, lambda r: covers(r) and (r.confirmed or not o.sampled or o.at - r.opened_at > SAMPLE_LAG))
    if o.agent in ("", EVERY_AGENT):
        s.busy = o.value == "busy" and (s.busy or not o.sampled)
        s.unsettled = s.unsettled and s.busy
    elif o.value == "busy":  # a subagent reports "idle" as it loads, which may trail its first turn
        _turn(s, o)
    if o.value == "idle":
        _release(s, o)
        # A status cannot say why a turn ended. The evidence for that may still be on its way.
        settled = not o.sampled or o.at - s.turn_at > SAMPLE_LAG
        if s.phase == "running" and o.agent in ("", EVERY_AGENT) and settled:
            s.phase = "idle"


def _confirm(request: Request, o: Observation) -> Request:
    return (
        request if request.confirmed else replace(request, confirmed=True, marks=(*request.marks, _mark(o)))
    )


def _release(s: Situation, o: Observation) -> None:
    left = tuple((name, at) for name, at in s.subagents if o.agent not in (name, EVERY_AGENT) or at > o.at)
    if s.subagents and not left and s.phase == "finished":
        s.handover_until = o.at + HANDOVER
    s.subagents = left


def _end(s: Situation, o: Observation) -> None:
    if o.agent:
        _close(s, lambda r: r.agent == o.agent and r.opened_at <= o.at)
        _release(s, o)
        return
    if o.turn and o.turn != s.turn and o.turn in s.past_turns:
        return
    if o.value == "interrupted" and s.result and s.result.outcome == "exited" and s.exited:
        return  # an agent that is made to end may abort its turn on the way out
    again = bool(s.ended_via) and (o.via not in s.ended_via or (bool(o.turn) and o.turn == s.turn))
    if again and _SEVERITY[o.value] <= _SEVERITY.get(s.phase, 2):
        if s.unsettled and not o.refusable:
            s.busy = s.unsettled = False
        if s.result and s.result.outcome == o.value:
            s.result = replace(
                s.result, marks=(*s.result.marks, _mark(o))[:8], detail=s.result.detail or o.detail
            )
    else:
        _close(s, lambda r: not r.agent)
        s.phase = o.value
        s.busy = s.unsettled = s.busy and o.refusable
        s.result = None if o.value == "interrupted" else Result(o.value, o.at, (_mark(o),), o.detail)
        if o.turn and o.turn != s.turn:
            s.turn, s.started_via = o.turn, ()
    if o.background and not s.exited and EVERY_AGENT not in dict(s.subagents):
        s.subagents += ((EVERY_AGENT, o.at),)
    elif not o.background and not again:
        s.subagents = tuple(pair for pair in s.subagents if pair[0] != EVERY_AGENT)
    if o.tentative and not again:
        s.handover_until = o.at + HANDOVER
    elif again and not o.tentative and o.via not in s.ended_via:
        s.handover_until = 0.0
    s.ended_via = tuple(sorted({*s.ended_via, o.via})) if again else (o.via,)


def _exit(s: Situation, o: Observation) -> None:
    if s.exited or (o.kind == "gone" and o.process and s.process and o.process.pid != s.process.pid):
        return
    working = s.phase == "running" or s.busy or s.requests or s.works_on
    if o.kind == "gone" and working:
        s.result = Result("exited", o.at, (_mark(o),))
    _stop(s)
    s.exited = True


_STEPS: dict[str, Callable[[Situation, Observation], None]] = {
    "open": _open,
    "turn": _turn,
    "review": _review,
    "ask": _ask,
    "answer": _answer,
    "status": _status,
    "end": _end,
    "exit": _exit,
    "gone": _exit,
}
_RANKS = {kind: rank for rank, kind in enumerate(_STEPS)}
