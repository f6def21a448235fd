"""Real SMTP, IMAP and HTTP servers on loopback. Each has `env`: the variables that point aan at it."""

import asyncio
import email
import email.policy
import imaplib
import json
import logging
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.outside import need, wait_until

USERNAME, PASSWORD = "notifier@example.com", "correct-horse-battery"
logging.getLogger("mail.log").disabled = True


class Authority:
    """A certificate authority in `file`, and a server's certificate from it."""

    def __init__(self, name="127.0.0.1"):
        authority = trustme.CA()
        handle, self.file = tempfile.mkstemp(suffix=".pem", dir=os.environ["TMPDIR"])
        os.close(handle)
        authority.cert_pem.write_to_path(self.file)
        self.certificate = authority.issue_cert(name)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.certificate.configure_cert(self.context)


def _bound(port=0):
    """Bound but not listening: connections are refused, and no other test can take the port."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder


class _Server:
    def __enter__(self):
        self._holder = _bound()
        self.port = self._holder.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._holder.close()


class MailServer(_Server):
    """aiosmtpd. `answers` are given to the next messages in place of "250 OK"; `messages` were accepted."""

    def __init__(self, security="ssl", name="127.0.0.1", offers_tls=True):
        self.security, self.authority, self.offers_tls = security, Authority(name), offers_tls
        self.messages, self.raw, self.offered, self.answers, self.logins = [], [], [], [], []
        self.refusals = {}
        """An answer for every `MAIL`, `RCPT` or `QUIT`."""
        self._hung, self._thread = False, None

    @property
    def env(self):
        return {
            "AAN_SMTP_HOST": "127.0.0.1",
            "AAN_SMTP_PORT": str(self.port),
            "AAN_SMTP_SECURITY": self.security,
            "AAN_SMTP_FROM": USERNAME,
            "AAN_SMTP_TO": "person@example.com",
            "AAN_SMTP_REPLY_TO": USERNAME,
            "AAN_SMTP_USERNAME": USERNAME,
            "AAN_SMTP_PASSWORD": PASSWORD,
            "SSL_CERT_FILE": self.authority.file,
        }

    def hang(self, hung=True):
        """Take each message into `offered`, and give no answer."""
        self._hung = hung

    def start(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(30)

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._done.set)
            self._thread.join(30)
            self._thread = None

    async def _serve(self, ready):
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_exception_handler(lambda *_: None)  # clients that refuse the certificate
        implicit, tls = self.security == "ssl", self.authority.context
        options = {
            "hostname": "mail.test",
            "tls_context": tls if self.offers_tls and not implicit else None,
            "auth_require_tls": self.offers_tls and not implicit,
            "authenticator": self._log_in,
        }
        server = await self._loop.create_server(
            lambda: SMTP(self, **options), sock=_bound(self.port), ssl=tls if implicit else None
        )
        ready.set()
        await self._done.wait()
        server.close()

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append(given.login.decode())
        return AuthResult(success=given == (USERNAME.encode(), PASSWORD.encode()), handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self.refusals.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get("RCPT", "250 OK")

    async def handle_QUIT(self, server, session, envelope):
        return self.refusals.get("QUIT", "221 Bye")

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.offered.append(message)
        while self._hung:
            await asyncio.sleep(0.02)
        if self.answers:
            return self.answers.pop(0)
        self.raw.append(envelope.content)
        self.messages.append(message)
        return "250 OK"


class PushServer(_Server):
    """Takes Apprise's JSON webhook. `answers` are the next statuses; `received` are the accepted payloads."""

    def __init__(self):
        self.received, self.offered, self.answers, self._server = [], [], [], None

    @property
    def url(self):
        return f"json://127.0.0.1:{self.port}/hook/s3cret-path"

    @property
    def env(self):
        return {"AAN_PUSH_URLS": self.url}

    def start(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                owner.offered.append(payload)
                status = owner.answers.pop(0) if owner.answers else 200
                if status == 200:
                    owner.received.append(payload)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None


_DOVECOT = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
auth_failure_delay = 0
mail_location = maildir:{root}/mail/box
ssl = required
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls}
  }}
  inet_listener imaps {{
    port = {ssl}
  }}
}}
"""


class Mailbox(_Server):
    """Dovecot, with one account."""

    def __init__(self, security="ssl"):
        self.security, self.authority, self._process = security, Authority(), None
        self._program = need("dovecot")
        self._root = Path(tempfile.mkdtemp(prefix="aan-imap-", dir="/tmp"))  # root's mail runs as nobody

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self._root, ignore_errors=True)

    @property
    def env(self):
        return {
            "AAN_IMAP_HOST": "127.0.0.1",
            "AAN_IMAP_PORT": str(self.port),
            "AAN_IMAP_SECURITY": self.security,
            "AAN_IMAP_USERNAME": USERNAME,
            "AAN_IMAP_PASSWORD": PASSWORD,
            "AAN_IMAP_CA_FILE": self.authority.file,
            "AAN_IMAP_POLL_SECONDS": "0.2",
        }

    def start(self):
        import grp  # neither is there on Windows
        import pwd

        root, account = self._root, pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        root.chmod(0o755)
        (root / "mail").mkdir(exist_ok=True)
        os.chown(root / "mail", account.pw_uid, account.pw_gid)
        self.authority.certificate.private_key_and_cert_chain_pem.write_to_path(root / "server.pem")
        ports = {"ssl": 0, "starttls": 0, self.security: self.port}
        names = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (root / "conf").write_text(_DOVECOT.format(root=root, password=PASSWORD, **names, **ports))
        self._process = subprocess.Popen([self._program, "-F", "-c", root / "conf"])
        wait_until(self._listens, describe=lambda: self.log)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait(30)
            self._process = None

    @property
    def log(self):
        return (self._root / "log").read_text() if (self._root / "log").exists() else ""

    def client(self):
        tls = ssl.create_default_context(cafile=self.authority.file)
        if self.security == "ssl":
            client = imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=tls, timeout=30)
        else:
            client = imaplib.IMAP4("127.0.0.1", self.port, timeout=30)
            client.starttls(tls)
        client.login(USERNAME, PASSWORD)
        return client

    def deliver(self, *messages, folder="INBOX"):
        with self.client() as client:
            for message in messages:
                assert client.append(folder, None, None, message)[0] == "OK"

    def _listens(self):
        assert self._process.poll() is None, self.log
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True
