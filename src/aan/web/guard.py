"""What every request to the page passes through: Host, Origin and cookie checks, and the strict headers."""

import re
import sqlite3
from collections.abc import Awaitable, Callable

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from aan.context import Context
from aan.errors import AanError
from aan.web import access

Handler = Callable[[Context, Request], Awaitable[Response]]

PRIVATE = "/aan/"
"""The cookie's path. Other servers on 127.0.0.1 share its cookies, but ordinary requests to them miss it."""
BODY_LIMIT = 4 * 1024 * 1024

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")  # any port, for an SSH tunnel
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {
    "foreign_host": 403,
    "foreign_origin": 403,
    "signed_out": 401,
    "not_found": 404,
    "unknown_session": 404,
    "body_too_large": 413,
}


def route(ctx: Context, method: str, path: str, handler: Handler) -> Route:
    """Whatever is under `PRIVATE` needs the cookie. The rest is the same for everyone, and holds no data."""

    async def endpoint(request: Request) -> Response:
        try:
            _check(ctx, request, path.startswith(PRIVATE))
            response = await handler(ctx, request)
        except AanError as error:
            response = json({"error": error.code, "message": str(error)}, _STATUSES.get(error.code, 400))
        except (sqlite3.OperationalError, OSError) as error:
            response = json({"error": "unavailable", "message": f"{error}. See `aan doctor`."}, 503)
        except ClientDisconnect:
            response = Response(status_code=400)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return Route(path, endpoint, methods=[method])


def operation[T](function: Callable[[Context, T], object], shape: type[T]) -> Handler:
    """Serves a plain function. It runs in a thread, as it may wait for the database or a terminal."""

    def call(ctx: Context, values: T) -> Response:
        try:
            return json(function(ctx, values))
        finally:
            ctx.close()  # the pool drops idle threads without notice

    async def handler(ctx: Context, request: Request) -> Response:
        return await run_in_threadpool(call, ctx, await arguments(request, shape))

    return handler


async def arguments[T](request: Request, shape: type[T]) -> T:
    """From the JSON body of a POST, or else from the query."""
    try:
        if request.method != "POST":
            return msgspec.convert(dict(request.query_params), shape, strict=False)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > BODY_LIMIT:
                raise AanError(f"The request is over {BODY_LIMIT} bytes.", "body_too_large")
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise AanError(f"The request is not valid: {error}", "invalid_request") from None


def json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def key(ctx: Context, request: Request) -> str:
    return request.cookies.get(access.cookie_name(ctx), "")


def with_key(ctx: Context, response: Response, key: str) -> Response:
    """An empty key removes the cookie."""
    life = access.KEY_LIFE if key else 0
    response.set_cookie(access.cookie_name(ctx), key, life, path=PRIVATE, httponly=True, samesite="strict")
    return response


def _check(ctx: Context, request: Request, private: bool) -> None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _LOOPBACK.fullmatch(host):
        raise AanError("The page is served only as 127.0.0.1 or localhost.", "foreign_host")
    # A page on another port counts as the same site, so the browser sends it even a strict cookie.
    embedded = private and request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if embedded or (origin != f"http://{host}" and (origin is not None or request.method == "POST")):
        raise AanError("Only the page itself may make this request.", "foreign_origin")
    if private and not access.admits(ctx, key(ctx, request)):
        raise AanError("This browser is not signed in. Run `aan up`.", "signed_out")
