"""Takes the files that hooks leave in the spool."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from aan import agents
from aan.agents.protocol import HookEvent, Observer
from aan.core.observations import Observation
from aan.core.rules import CLOCK_SLACK
from aan.errors import AanError
from aan.inbox.scanning import PASSING
from aan.system.paths import Paths

LARGEST_FILE = 1024 * 1024
KEPT_REJECTS = 20
_decode = msgspec.json.Decoder(HookEvent).decode


def waiting(paths: Paths) -> list[str]:
    """Oldest first."""
    try:
        return sorted(os.listdir(paths.ready))
    except FileNotFoundError:
        paths.create()
        return []


def read(
    paths: Paths, names: Iterable[str], env: Mapping[str, str], now: float
) -> tuple[list[Observation], dict[str, str]]:
    """The observations in these files, and why each bad file is bad."""
    found: list[Observation] = []
    bad: dict[str, str] = {}
    observers: dict[str, Observer | None] = {}
    for name in names:
        try:
            with open(os.path.join(paths.ready, name), "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > LARGEST_FILE:
                    raise ValueError("it is over 1 MB")
                event = _decode(file.read())
            if "!" in event.fields:
                raise ValueError(event.fields["!"])
            if event.source not in observers:
                observers[event.source] = agents.get(event.source).observer
            if observer := observers[event.source]:
                found += list(observer.translate(event, env))
        except FileNotFoundError:
            continue
        except (OSError, ValueError, AanError, RecursionError) as error:
            if isinstance(error, OSError) and error.errno in PASSING:
                raise
            bad[name] = str(error)
        except Exception as error:  # an adapter's fault must not block the events behind it
            bad[name] = repr(error)
    return _backdated(found, now), bad


def _backdated(found: list[Observation], now: float) -> list[Observation]:
    """Times in the future were read before the clock was put back, so they precede the session's others."""
    if all(o.at <= now + CLOCK_SLACK for o in found):
        return found
    times: dict[tuple[str, str], set[float]] = defaultdict(set)
    for o in found:
        times[o.source, o.session_id].add(o.at)
    moved: dict[tuple[str, str, float], float] = {}
    for session, all_times in times.items():
        future = sorted((at for at in all_times if at > now + CLOCK_SLACK), reverse=True)
        ceiling = min(now, *all_times)
        moved |= {(*session, at): ceiling - step / 1000 for step, at in enumerate(future, 1)}
    return [replace(o, at=moved.get((o.source, o.session_id, o.at), o.at)) for o in found]


def discard(paths: Paths, names: Iterable[str], bad: Mapping[str, str]) -> None:
    """Call this after the commit. Bad files are set aside, for `aan doctor` to report."""
    rejected = os.path.join(paths.spool, "rejected")
    if bad:
        paths.create()
    for name in names:
        with suppress(OSError):
            if name in bad:
                os.replace(os.path.join(paths.ready, name), os.path.join(rejected, name))
            else:
                os.unlink(os.path.join(paths.ready, name))
    for name in sorted(os.listdir(rejected))[:-KEPT_REJECTS] if bad else ():
        with suppress(OSError):
            os.unlink(os.path.join(rejected, name))
