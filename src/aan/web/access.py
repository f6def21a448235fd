"""Who may use the page: a one-time code is traded for a browser's key.

Each code and key is an empty private file named by its digest. So any process of this user can issue a
code, a key outlives the service, and the folder itself gives neither away.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path

from aan.context import Context

CODE_LIFE = 600
KEY_LIFE = 90 * 86400
"""Seconds since a browser last opened the page."""
KEPT = 32
"""Of codes, and of keys. The oldest give way."""


def login_url(ctx: Context, port: int) -> str:
    """An address that signs one browser in. The code is in the fragment, which no request or log carries."""
    return f"http://127.0.0.1:{port}/#code={_issue(ctx, 'codes')}"


def trade(ctx: Context, code: str) -> str | None:
    return _issue(ctx, "keys") if spend(ctx, code) else None


def spend(ctx: Context, code: str) -> bool:
    """Whether the code is fresh and this is its first use."""
    path = _path(ctx, "codes", code)
    fresh = _is_fresh(ctx, path, CODE_LIFE)
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return fresh


def admits(ctx: Context, key: str) -> bool:
    return _is_fresh(ctx, _path(ctx, "keys", key), KEY_LIFE)


def renew(ctx: Context, key: str) -> None:
    with suppress(FileNotFoundError):
        os.utime(_path(ctx, "keys", key), (ctx.clock(),) * 2)


def revoke(ctx: Context, key: str) -> None:
    _path(ctx, "keys", key).unlink(missing_ok=True)


def cookie_name(ctx: Context) -> str:
    """A browser shares cookies between ports, so `aan demo` must not overwrite the real inbox's."""
    return f"aan-{hashlib.sha256(os.fsencode(ctx.paths.state)).hexdigest()[:8]}"


def _issue(ctx: Context, kind: str) -> str:
    secret = secrets.token_urlsafe(24)
    path = _path(ctx, kind, secret)
    ctx.paths.create()
    path.parent.mkdir(0o700, exist_ok=True)
    for old in sorted(path.parent.iterdir(), key=_used_at, reverse=True)[KEPT - 1 :]:
        old.unlink(missing_ok=True)
    path.touch(0o600)
    os.utime(path, (ctx.clock(),) * 2)
    return secret


def _path(ctx: Context, kind: str, secret: str) -> Path:
    return Path(ctx.paths.state, f"page-{kind}", hashlib.sha256(secret.encode()).hexdigest())


def _used_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return float("-inf")


def _is_fresh(ctx: Context, path: Path, life: float) -> bool:
    return ctx.clock() - _used_at(path) < life
