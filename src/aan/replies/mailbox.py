"""Reads the reply mailbox over IMAP. It is opened read-only: nothing is marked, moved or deleted."""

import datetime
import imaplib
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import imap_tools

from aan.errors import AanError
from aan.system import mailservers

_HEADERS = "SUBJECT IN-REPLY-TO REFERENCES AUTO-SUBMITTED X-AAN-REQUEST-REFERENCE"
_BATCH = 200


class Folder:
    def __init__(self, box: imap_tools.BaseMailBox) -> None:
        self._box = box
        self.validity = str(box.client.response("UIDVALIDITY")[1][0])
        """When it changes, every number in the folder has."""

    def newer(self, after: int, since: float) -> list[int]:
        day = datetime.date.fromtimestamp(max(since - 86400, 0))  # the server's day may not be ours
        found = self._box.uids(f"UID {after + 1}:* {imap_tools.AND(date_gte=day)}", charset=None)
        return sorted(uid for uid in map(int, found) if uid > after)  # `n:*` always holds the last message

    def heads(self, uids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        for start in range(0, len(uids), _BATCH):
            yield from self._fetch(uids[start : start + _BATCH], f"BODY.PEEK[HEADER.FIELDS ({_HEADERS})]")

    def message(self, uid: int, most: int) -> bytes | None:
        """None if it has been deleted meanwhile."""
        return dict(self._fetch([uid], f"BODY.PEEK[]<0.{most}>")).get(uid)

    def _fetch(self, uids: Sequence[int], what: str) -> list[tuple[int, bytes]]:
        status, items = self._box.client.uid("FETCH", ",".join(map(str, uids)), f"(UID {what})")
        if status != "OK":
            raise imaplib.IMAP4.error("FETCH failed")
        found = []
        for item, following in zip(items, [*items[1:], b""], strict=True):
            if isinstance(item, tuple):  # Exchange puts the number after the text
                around = item[0] + (following if isinstance(following, bytes) else b"")
                if uid := re.search(rb"UID (\d+)", around):
                    found.append((int(uid[1]), item[1]))
        return sorted(found)


@contextmanager
def opened(server: mailservers.Server, password: str, folder: str, timeout: float) -> Iterator[Folder]:
    """Every failure, also of the calls inside, becomes an AanError without the server's text."""
    tls = mailservers.tls_context(server)
    kind = imap_tools.MailBox if server.security == "ssl" else imap_tools.MailBoxStartTls
    try:
        box = kind(server.host, server.port, timeout=timeout, ssl_context=tls)
        try:
            _log_in(box, server, password)
            box.folder.set(folder, readonly=True)
            yield Folder(box)
            with suppress(OSError, imaplib.IMAP4.error):
                box.client.logout()
        finally:
            with suppress(OSError):
                box.client.shutdown()
    except (OSError, imaplib.IMAP4.error, imap_tools.ImapToolsError) as error:
        raise _explain(error, server, folder) from None


def _log_in(box: imap_tools.BaseMailBox, server: mailservers.Server, password: str) -> None:
    if (server.username + password).isascii():
        box.login(server.username, password, initial_folder=None)
    else:
        try:
            box.login_utf8(server.username, password, initial_folder=None)
        except imaplib.IMAP4.abort:
            raise
        except imaplib.IMAP4.error:
            raise imap_tools.MailboxLoginError(("NO", []), "OK") from None
    if "ID" in box.client.capabilities:  # NetEase opens no folder for a client that does not name itself
        with suppress(imaplib.IMAP4.error):
            box.client.xatom("ID", '("name" "aan")')


def _explain(error: Exception, server: mailservers.Server, folder: str) -> AanError:
    is_passing = "[UNAVAILABLE]" in str(error)  # RFC 5530
    if isinstance(error, imap_tools.MailboxLoginError) and not is_passing:
        problem = "refused the login. Turn on IMAP for the account, and use an app password"
        code = "imap_authentication_failed"
    elif isinstance(error, imap_tools.MailboxFolderSelectError) and not is_passing:
        problem, code = f"has no folder {folder!r}. Check `folder` under [imap]", "imap_folder_unavailable"
    elif isinstance(error, ssl.SSLCertVerificationError):
        problem = "has a certificate that is not trusted. Check its name, or set `ca_file` for a private one"
        code = "imap_tls_verification_failed"
    elif isinstance(error, ssl.SSLError) or "TLS not supported" in str(error):
        problem, code = "did not agree on encryption. Port 993 takes ssl, and 143 starttls", "imap_tls_failed"
    elif isinstance(error, OSError | imaplib.IMAP4.abort):
        problem, code = (
            "cannot be reached. Check the network, its name and its port",
            "imap_connection_failed",
        )
    else:
        problem, code = "answered with an error. Try again later", "imap_response_error"
    return AanError(f"The IMAP server {server} {problem}.", code)
