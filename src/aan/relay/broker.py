"""A connection to NATS JetStream, for either end. Credentials and TLS are NATS's own."""

import asyncio
import os
import re
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
lazy import ssl

from msgspec.structs import replace
lazy import nats.errors
lazy from nats.aio.client import Client
lazy from nats.js.errors import NoStreamResponseError, NotFoundError

from aan.context import Context
from aan.core.redact import clip, printable
from aan.errors import AanError
from aan.system import extras, secrets
from aan.system.files import read_text
from aan.system.remotes import Broker

KEPT_SECONDS = 7 * 86400
KEPT_BYTES = 256 * 2**20
SCHEMES = ("nats://", "tls://")
FILES = ("creds", "nkey", "ca", "cert", "key")
_SEED = r"\bSU[A-Z2-7]{56}\b"


def split_login(url: str) -> tuple[str, str]:
    """A URL without its `user:password` or token, and that part."""
    urls, login = [], ""
    for one in url.split(","):
        scheme, _, rest = one.strip().partition("://")
        found, _, address = rest.rpartition("@")
        urls.append(f"{scheme}://{address}")
        login = login or found
        try:
            valid = (
                urls[-1].startswith(SCHEMES) and urlsplit(urls[-1]).port != 0 and urlsplit(urls[-1]).hostname
            )
        except ValueError:
            valid = False
        if not valid:
            raise AanError("A broker's URL is nats://HOST[:PORT] or tls://HOST[:PORT].", "invalid_broker")
    return ",".join(urls), login


def check(ctx: Context, broker: Broker) -> None:
    """Raises for what no retry would mend."""
    extras.require("nats", "NATS")
    split_login(broker.url)
    _security(ctx, broker)


def save_login(ctx: Context, broker: Broker) -> Broker:
    """The broker as the settings hold it. A password or token goes to the secret store."""
    url, login = split_login(broker.url)
    if login := login or _login_variables(ctx):
        secrets.put(ctx.paths, f"nats {url}", login)
    files = {name: os.path.abspath(path) for name, path in _files(ctx, broker).items()}
    return replace(broker, url=url, **files)


def forget_login(ctx: Context, broker: Broker) -> None:
    """Unless the settings still name that broker."""
    url = split_login(broker.url)[0]
    others = [ctx.settings.publish, *(remote.nats for remote in ctx.settings.remotes.values())]
    if not any(other and other.url == url for other in others):
        secrets.delete(ctx.paths, f"nats {url}")


def _login_variables(ctx: Context) -> str:
    env = ctx.env
    parts = [env["NATS_USER"], env.get("NATS_PASSWORD")] if env.get("NATS_USER") else [env.get("NATS_TOKEN")]
    return ":".join(quote(part, safe="") for part in parts if part)


def _files(ctx: Context, broker: Broker) -> dict[str, str]:
    """As set, or else from the variables of the `nats` command."""
    named = {name: getattr(broker, name) or ctx.env.get(f"NATS_{name.upper()}") for name in FILES}
    files = {name: os.path.expanduser(path) for name, path in named.items() if path}
    for name, path in files.items():
        if not os.path.isfile(path):
            raise AanError(f"The broker's {name} file {path} does not exist.", "invalid_broker")
    return files


def _login(ctx: Context, broker: Broker) -> dict[str, Any]:
    url, login = split_login(broker.url)
    login = login or _login_variables(ctx) or secrets.get(ctx.paths, f"nats {url}") or ""
    user, colon, password = map(unquote, login.partition(":"))
    return {"user": user, "password": password} if colon else {"token": user or None}


def _security(ctx: Context, broker: Broker) -> dict[str, Any]:
    files, options = _files(ctx, broker), dict[str, Any]()
    if "creds" in files:
        _find(files["creds"], rf"BEGIN NATS USER JWT.*BEGIN USER NKEY SEED.*{_SEED}", "NATS credentials")
        options["user_credentials"] = files["creds"]
    if "nkey" in files:
        options["nkeys_seed_str"] = _find(files["nkey"], _SEED, "user's NKey seed")
    if "tls://" in broker.url or "ca" in files or "cert" in files:
        try:
            options["tls"] = ssl.create_default_context(cafile=files.get("ca"))
            if "cert" in files:  # with a password given, OpenSSL asks for none on the terminal
                options["tls"].load_cert_chain(files["cert"], files.get("key"), password="")
        except ssl.SSLError:
            named = ", ".join(files[name] for name in ("ca", "cert", "key") if name in files)
            message = f"TLS cannot use {named}. Each must be PEM, and a key must fit and have no password."
            raise AanError(message, "invalid_broker") from None
    return options


def _find(path: str, pattern: str, what: str) -> str:
    """The library fails obscurely on a file of the wrong kind."""
    if found := re.search(pattern, read_text(Path(path)) or "", re.DOTALL):
        return found[0]
    raise AanError(f"{path} holds no {what}.", "invalid_broker")


@asynccontextmanager
async def connected(ctx: Context, broker: Broker) -> AsyncIterator[Client]:
    """One connection, which does not come back by itself. Every failure becomes an `AanError`."""
    check(ctx, broker)
    client, reported = Client(), list[Exception]()

    async def note(error: Exception) -> None:
        reported[:] = [error]

    try:
        await client.connect(
            split_login(broker.url)[0].split(","),
            **_login(ctx, broker),
            **_security(ctx, broker),
            name=f"aan {ctx.host}",
            error_cb=note,
            allow_reconnect=False,
            max_reconnect_attempts=1,  # the first connection is retried even so, and 0 means for ever
            reconnect_time_wait=0,
            connect_timeout=10,
            ping_interval=15,
        )
        yield client
    except (nats.errors.Error, OSError, ValueError) as error:
        # The library reports the cause of a refused connection or subject on the side.
        vague = isinstance(error, nats.errors.NoServersError | TimeoutError)
        raise _explain(broker, reported[0] if vague and reported else error) from None
    finally:
        with suppress(Exception):  # the library cannot close a connection that it has half opened
            await asyncio.wait_for(client.close(), 2)


def _explain(broker: Broker, error: Exception) -> AanError:
    url, name = split_login(broker.url)[0], type(error).__name__
    text = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else str(error)
    said = clip(printable(text.removeprefix("nats: ")), 200).rstrip(". ") or "it does not answer"
    if name in ("NoRespondersError", "ServiceUnavailableError"):
        return AanError(f"{url} has no JetStream. Start nats-server with -js.", "remote_unreachable")
    if "authorization" in said.lower() or "permissions violation" in said.lower():
        message = f"{url} refused this machine: {said}. Check its credentials and permissions."
        return AanError(message, "remote_login_failed")
    return AanError(f"{url} cannot be used: {said}.", "remote_unreachable")


async def publish(client: Client, broker: Broker, subject: str, data: bytes, message_id: str = "") -> None:
    """Returns once the stream has stored it. Whichever end comes first creates the stream."""
    stream, name = client.jetstream(timeout=10), broker.stream
    headers = {"Nats-Msg-Id": message_id} if message_id else None
    try:
        await stream.publish(f"{name}.{subject}", data, headers=headers)
    except NoStreamResponseError:
        await create_stream(client, broker)
        await stream.publish(f"{name}.{subject}", data, headers=headers)


async def create_stream(client: Client, broker: Broker) -> None:
    """A stream that exists is left as its administrator set it."""
    stream, name = client.jetstream(timeout=10), broker.stream
    try:
        await stream.stream_info(name)
    except NotFoundError:
        subjects = [f"{name}.feed.*", f"{name}.clock"]
        await stream.add_stream(name=name, subjects=subjects, max_age=KEPT_SECONDS, max_bytes=KEPT_BYTES)


class Alarm:
    """Wakes a coroutine, from any thread."""

    def __init__(self) -> None:
        self._loop, self._event, self._rung = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

    def ring(self) -> None:
        if not self._rung.is_set():
            self._rung.set()
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._event.set)

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()
        self._rung.clear()

    @contextmanager
    def on_commits(self, ctx: Context) -> Iterator[None]:
        ctx.listeners.append(self.ring)
        try:
            yield
        finally:
            ctx.listeners.remove(self.ring)
