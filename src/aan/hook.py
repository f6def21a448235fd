"""The observer that agents run: it reduces a hook's payload to metadata and leaves it in the spool.

Setup copies this file out of the package, and it runs under `python -I -S` while the agent waits. It uses
only modules that are built into the interpreter: `os` would add a fifth to its cost and `json` double it.
"""

import _json
import sys
import time

if sys.platform == "win32":
    import nt
    import os

    _environ = nt.environ
    _FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY
else:
    import posix as os

    _FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL

MAX_PAYLOAD = 64 * 1024 * 1024
MAX_VALUE = 4096
MAX_SPOOL = 20_000


class _Decoding:
    strict = False
    parse_float = parse_int = parse_constant = str

    def __getattr__(self, _hook: str) -> None:
        """The scanner asks for each of its optional hooks, and new Pythons add some."""


def _pick(value: object, path: str) -> object:
    """Follow a dotted path. A list on the way gives a list."""
    if isinstance(value, list):
        return [_pick(item, path) for item in value[:64]]
    first, _, rest = path.partition(".")
    value = value.get(first) if isinstance(value, dict) else None
    return _pick(value, rest) if rest else value


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(_text(item) for item in value[:64])
    if isinstance(value, str):
        return value
    return "true" if value is True else "false" if value is False else ""


def _outline(value: object) -> str:
    """Enough of a value to tell it from another, whatever its size or the order of its keys."""
    if isinstance(value, dict):
        return ",".join(f"{key}:{_outline(value[key])}" for key in sorted(value)[:64])
    if isinstance(value, list):
        return ",".join(_outline(item) for item in value[:64])
    return f"{len(value)}{value[:1024]}{value[-1024:]}" if isinstance(value, str) else str(value)


def summarise(
    data: bytes, keep: tuple[str, ...], digest: tuple[str, ...], prefixes: tuple[tuple[str, str], ...]
) -> dict[str, str]:
    """The allow-listed part of a JSON payload. See `aan.agents.protocol.Capture` for the three lists."""
    text = data.removeprefix(b"\xef\xbb\xbf").decode("utf-8", "replace").lstrip()
    payload, _ = _json.make_scanner(_Decoding())(text, 0)  # type: ignore[arg-type]
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    fields = {path: kept[:MAX_VALUE] for path in keep if (kept := _text(_pick(payload, path)))}
    for path in digest:
        if (value := _pick(payload, path)) is not None:
            number = int.from_bytes(_outline(value).encode("utf-8", "replace"), "big")
            fields[f"#{path}"] = f"{number % 4294967291:x}"  # 32 bits: it pairs events and reveals no text
    for path, prefix in prefixes:
        if _text(_pick(payload, path)).startswith(prefix):
            fields[f"^{path}"] = prefix
    return fields


def _variables(names: tuple[str, ...]) -> dict[str, str]:
    if sys.platform == "win32":
        return {name: _environ[name] for name in names if name in _environ}
    else:  # noqa: RET505 - mypy skips only the branch of the other platform
        found = {name: os.environ.get(name.encode()) for name in names}
        return {name: value[:MAX_VALUE].decode("utf-8", "replace") for name, value in found.items() if value}


def _object(values: dict[str, str]) -> str:
    quote = _json.encode_basestring
    return "{" + ",".join(f"{quote(key)}:{quote(value)}" for key, value in values.items()) + "}"


def leave(spool: str, source: str, now: int, pid: int, fields: dict[str, str], env: dict[str, str]) -> None:
    """Put one event in the spool, whole or not at all. `now` is in nanoseconds."""
    head = f'"source":"{source}","at":{now / 1e9},"pid":{pid}'
    data = f'{{{head},"fields":{_object(fields)},"env":{_object(env)}}}'.encode("utf-8", "replace")
    name = f"{now:020d}-{os.getpid()}.json"
    draft = f"{spool}/drafts/{name}"
    file = os.open(draft, _FLAGS, 0o600)
    written = 0
    try:
        written = os.write(file, data)
    finally:
        os.close(file)
        if written == len(data):
            os.rename(draft, f"{spool}/ready/{name}")
        else:
            os.unlink(draft)
    if now // 1000 % 251 == 0:  # listing is too slow to do each time
        trim(spool)


def trim(spool: str) -> None:
    """Bound the spool while nothing drains it. The newest events decide the state, so the oldest go."""
    for name in sorted(os.listdir(f"{spool}/ready"))[:-MAX_SPOOL]:
        os.unlink(f"{spool}/ready/{name}")


def run(
    spool: str,
    source: str,
    keep: tuple[str, ...],
    digest: tuple[str, ...],
    prefixes: tuple[tuple[str, str], ...],
    variables: tuple[str, ...],
) -> None:
    """Observe one event and exit 0 in silence, whatever happens.

    A number among the arguments is the agent's pid. A word names the event, where the payload does not.
    """
    try:
        now = time.time_ns()
        data = sys.stdin.buffer.read(MAX_PAYLOAD)
        while sys.stdin.buffer.read(1 << 20):  # an agent whose pipe breaks shows an error
            pass
        try:
            fields = summarise(data, keep, digest, prefixes)
        except Exception:  # without `json` loaded, the scanner's own error is a SystemError
            fields = {"!": "the payload is empty, over 64 MB, or not a JSON object"}
        pid = 0
        for word in sys.argv[1:]:
            if word.isdecimal():
                pid = int(word)
            else:
                fields["event"] = word
        leave(spool, source, now, pid, fields, _variables(variables))
    finally:
        os._exit(0)  # also skips the interpreter's shutdown, a tenth of the cost
