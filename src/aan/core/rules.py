"""Applies observations to an agent's session. Time is an argument, and no agent is named."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from msgspec.structs import replace

from aan.core.attention import attend
from aan.core.observations import PROMPT_TITLE, Observation
from aan.core.redact import title as clean_title
from aan.core.sessions import Change, Need, Session, State
from aan.core.situation import Situation, fold, order

WINDOW = 40
"""How many observations are kept, to be folded again when an older one arrives late."""
LONGEST_HOLD = 15 * 60.0
"""Seconds of silence after which work that goes on no longer holds back the end of a turn."""
UNWATCHED_SILENCE = 30 * 60.0
"""Seconds of silence after which a turn with no known process is no longer taken to be running."""
CLOCK_SLACK = 5.0

_FACTS = (
    "title", "project", "transcript", "link", "run", "archived",
    "declared_origin", "inferred_origin", "place",
)  # fmt: skip


def apply(
    session: Session, observations: Sequence[Observation], now: float, history_before: float = 0.0
) -> Change:
    """With no observations, this applies the passing of time."""
    session = _with_facts(session, observations)
    events = [replace(o, source="", session_id="", facts=None) for o in observations if o.kind != "facts"]
    if not events and not session.evidence and not session.base:
        return attend(session, session.needs, now)
    base, evidence = _merge(session, events, now)
    situation = fold(base, evidence)
    if situation.process and not situation.process.start and not situation.exited:
        # We never saw it alive, so it ended at some time after its last sign of life, maybe long ago.
        evidence.append(Observation(situation.at + 0.001, "gone", "process", process=situation.process))
        situation = fold(situation, evidence[-1:])
    if len(evidence) > WINDOW:
        base = replace(fold(base, evidence[:-WINDOW]), waits=())
    state, needs, changes_at = _read(situation, now)
    session = replace(
        session,
        base=base if base.at else None,
        evidence=tuple(evidence[-WINDOW:]),
        state=state,
        process=situation.process,
        activity_at=situation.at,
        turn_at=situation.turn_at,
        changes_at=changes_at,
    )
    return replace(attend(session, needs, now, history_before), waits=situation.waits)


def situation_of(session: Session) -> Situation:
    return fold(session.base or Situation(), session.evidence)


def _merge(session: Session, events: list[Observation], now: float) -> tuple[Situation, list[Observation]]:
    base, known = session.base or Situation(), set(session.evidence)
    if session.activity_at > now + CLOCK_SLACK and any(o.at <= now for o in events):
        # The clock was put back. Left as they are, the old times would outrank everything that follows.
        base, known = _backdated(situation_of(session), min(o.at for o in events) - 0.001), set()
    late = sorted((o for o in events if o.at <= base.at), key=order)
    if closing := [o for o in late if o.kind == "answer" or (o.kind == "end" and o.agent)]:
        base = fold(base, closing)
    evidence = sorted(known.union(o for o in events if o.at > base.at and not o.sampled), key=order)
    for sample in sorted((o for o in events if o.at > base.at and o.sampled), key=order):
        merged = sorted({*evidence, sample}, key=order)
        if replace(fold(base, merged), at=0.0) != replace(fold(base, evidence), at=0.0):
            evidence = merged  # most samples change nothing, and would crowd out the rest
    return base, evidence


def _backdated(s: Situation, at: float) -> Situation:
    return replace(
        s,
        at=at,
        turn_at=min(s.turn_at, at),
        waiting_since=min(s.waiting_since, at),
        handover_until=0.0,
        waits=(),
        requests=tuple(replace(r, opened_at=min(r.opened_at, at)) for r in s.requests),
        subagents=tuple((name, min(since, at)) for name, since in s.subagents),
    )


def _read(s: Situation, now: float) -> tuple[State, list[Need], float | None]:
    """The state, the needs, and when they change if nothing more is heard."""
    release_at = s.at + LONGEST_HOLD if s.works_on else s.handover_until
    held = s.holds_result(now) and now < release_at
    shown = [r for r in s.requests if s.shows_at(r) <= now]
    needs = [Need("request", "waiting", r.opened_at, r.marks, r.need, r.detail) for r in shown]
    result = []
    if s.result and not held:
        result = [
            Need("result", cast(State, s.result.outcome), s.result.at, s.result.marks, "", s.result.detail)
        ]
    if s.exited:
        return "exited", result, None
    if not (s.requests or held or s.busy or s.phase == "running"):
        return cast(State, s.phase), result, None
    timers = [s.shows_at(r) for r in s.requests if r not in shown] + ([release_at] if held else [])
    if not s.process:
        if now >= s.at + UNWATCHED_SILENCE and not any(r.match or r.confirmed for r in s.requests):
            return "unknown", result, None
        timers += [at for at in [s.at + UNWATCHED_SILENCE] if at > now]
    return "waiting" if needs else "running", needs + result, min(timers, default=None)


def _with_facts(session: Session, observations: Iterable[Observation]) -> Session:
    ranks = dict(session.ranks)
    values: dict[str, Any] = {}
    for o in observations:
        if not o.facts:
            continue
        for name in _FACTS:
            value = getattr(o.facts, name)
            if value is None or value == "":
                continue
            level = o.facts.title_rank if name == "title" else 0
            oldest_wins = name == "project" or level == PROMPT_TITLE
            rank = (level, -o.at if oldest_wins else o.at)
            held = ranks.get(name)
            if held and rank < held:
                continue
            value = clean_title(value) if name == "title" else value
            if rank != held or str(value) > str(values.get(name, getattr(session, name))):
                ranks[name], values[name] = rank, value
    return replace(session, ranks=ranks, **values) if values else session
