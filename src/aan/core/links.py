"""The links that an event may carry: https, on an allowed host, with nowhere to hide a credential."""

import re
from collections.abc import Collection
from urllib.parse import unquote, urlsplit

from aan.core.redact import clip, printable
from aan.errors import AanError

LONGEST = 2048
# A key's prefix counts only at the start of a word, so that /task-list/ and /risk-review pass.
_CREDENTIAL = r"(?i)(?:token|password|secret|api[-_]?key)[=/]|(?<![a-z0-9])(?:sk-|gh[pousr]_|github_pat_)"


def normalise(link: object, hosts: Collection[str]) -> str:
    """The form to store. No refusal repeats more of the link than its host."""
    if not isinstance(link, str):
        raise _unsafe("must be a string. Leave it out if there is no link")
    if len(link) > LONGEST:
        raise _unsafe(f"has {len(link)} characters, and the limit is {LONGEST}")
    if re.search(r"[\s\\]", printable(link)):
        raise _unsafe("holds whitespace, a control character or a backslash. Percent-encode it")
    try:
        parts = urlsplit(link)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise _unsafe("has a malformed host or port") from None
    if parts.scheme != "https" or not host:
        raise _unsafe("must start with https:// and a host")
    if "@" in parts.netloc:
        raise _unsafe("holds a user name or password")
    if port not in (None, 443):
        raise _unsafe("names a port other than 443")
    if parts.query or parts.fragment:
        raise _unsafe("has a query or a fragment, which can carry a credential. Cut it at the ? or #")
    if host not in hosts:
        raise _unsafe(
            f"is on {clip(host, 100)}, which is not an allowed host. Allow it with --action-host or"
            " AAN_ACTION_HOSTS, for the process that takes the event"
        )
    if found := re.search(_CREDENTIAL, unquote(unquote(unquote(parts.path)))):
        raise _unsafe(f"has {found[0].lower()!r} in its path, which looks like a credential")
    return f"https://{f'[{host}]' if ':' in host else host}{parts.path or '/'}"


def _unsafe(why: str) -> AanError:
    return AanError(f"action_url {why}.", "unsafe_action_url")
