"""The page's own files and words, and signing in and out."""

import hashlib
from functools import cache
from pathlib import Path

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from aan import agents
from aan.context import Context
from aan.core.sessions import WORKFLOW
from aan.errors import AanError
from aan.system import language, words
from aan.web import access, guard

STATIC = Path(__file__).parent / "static"
# `mimetypes` asks the Windows registry, which often calls a script plain text.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}


class Login(Struct):
    code: str


async def file(ctx: Context, request: Request) -> Response:
    name = request.url.path.rpartition("/")[2] or "index.html"
    if not (path := _files().get(name)):
        raise AanError("The page has no such file.", "not_found")
    content = path.read_bytes()
    headers = {"Cache-Control": "no-cache", "ETag": f'"{hashlib.sha256(content).hexdigest()[:16]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[path.suffix])


async def vocabulary(ctx: Context, request: Request) -> Response:
    """The page's own choice wins, then the setting. Otherwise Chinese, if the browser or the locale is."""
    setting = request.query_params.get("language") or ctx.settings.language
    chosen = language.choose(setting, ctx.env)
    if not setting and chosen == "en":
        chosen = language.choose(request.headers.get("accept-language", "en"), {})
    translations = language.translations(chosen)
    _ = translations.gettext
    catalogue = vars(translations).get("_catalog", {})  # gettext has no public way to list its entries
    return guard.json(
        {
            "language": chosen.replace("_", "-"),
            "messages": {key if isinstance(key, str) else key[0]: catalogue[key] for key in catalogue if key},
            "states": words.states(chosen),
            "needs": words.needs(chosen),
            "views": words.views(chosen),
            "units": words.units(chosen),
            "agents": {**agents.LABELS, WORKFLOW: _("Workflow")},
        }
    )


async def sign_in(ctx: Context, request: Request) -> Response:
    if not (key := access.trade(ctx, (await guard.arguments(request, Login)).code)):
        raise AanError("That link has been used, or is too old. Run `aan up` for a new one.", "signed_out")
    return guard.with_key(ctx, guard.json({}), key)


async def stay(ctx: Context, request: Request) -> Response:
    """A browser that is signed in keeps its key, and spends a new link's code so that nobody else can."""
    access.spend(ctx, (await guard.arguments(request, Login)).code)
    access.renew(ctx, key := guard.key(ctx, request))
    return guard.with_key(ctx, guard.json({}), key)


async def sign_out(ctx: Context, request: Request) -> Response:
    access.revoke(ctx, guard.key(ctx, request))
    ctx.changed()  # ends this browser's stream
    return guard.with_key(ctx, guard.json({}), "")


@cache
def _files() -> dict[str, Path]:
    return {path.name: path for path in STATIC.iterdir() if path.suffix in _TYPES}
