"""How to reach a mail server: its variables over its section of the settings, and its stored password."""

import os
import re
import sys
from collections.abc import Mapping
from typing import Literal, NoReturn
lazy import ssl

from msgspec import Struct
lazy import certifi

from aan.errors import AanError
from aan.system import secrets
from aan.system.accounts import EmailSettings, ImapSettings
from aan.system.paths import Paths

Protocol = Literal["smtp", "imap"]
TIMEOUT = 15.0
PORTS = {"smtp": {"ssl": 465, "starttls": 587}, "imap": {"ssl": 993, "starttls": 143}}
_SECTIONS = {"smtp": "email", "imap": "imap"}
_HOST = r"(?:[\w-]{1,63}\.?)(?:(?<=\.)[\w-]{1,63}\.?)*|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*"


class Server(Struct, frozen=True):
    protocol: Protocol
    host: str
    port: int
    security: str
    username: str
    ca_file: str

    @property
    def secret_name(self) -> str:
        """It names the host, so that a stored password never goes to another one."""
        return f"{self.protocol}:{self.username}@{self.host.lower()}"

    def __str__(self) -> str:
        return f"{self.host}:{self.port} ({self.security})"


def is_host(text: str) -> bool:
    """A name or an IP address, with no scheme and no port."""
    return bool(re.fullmatch(_HOST, text))


def variable(protocol: Protocol, field: str) -> str:
    return f"AAN_{protocol}_{field}".upper()


def refuse(protocol: Protocol, problem: str) -> NoReturn:
    raise AanError(problem, f"invalid_{_SECTIONS[protocol]}_configuration")


def setting(protocol: Protocol, field: str, saved: object, env: Mapping[str, str]) -> str:
    name = variable(protocol, field)
    if env.get(name) == "":
        refuse(protocol, f"{name} is set but empty. Give it a value, or unset it.")
    return env.get(name, str(saved or ""))


def resolve(protocol: Protocol, saved: EmailSettings | ImapSettings, env: Mapping[str, str]) -> Server:
    host = setting(protocol, "host", saved.host, env)
    if not host:
        fix = f"Run `aan channel add {_SECTIONS[protocol]}`, or set {variable(protocol, 'host')}."
        refuse(protocol, f"No {protocol.upper()} server is set. {fix}")
    if not is_host(host):
        refuse(protocol, f"The server is not a bare host name, such as {protocol}.example.com.")
    if saved.host and saved.host.lower() != host.lower():
        saved = ImapSettings()  # the saved port and account are another server's
    security = setting(protocol, "security", saved.security, env).lower()
    if security not in PORTS[protocol]:
        refuse(protocol, f"The security is {security!r}. Choose ssl or starttls: there is no plaintext mode.")
    port = setting(protocol, "port", saved.port or PORTS[protocol][security], env)
    if not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        refuse(protocol, f"{port!r} is not a port. Choose one from 1 to 65535.")
    username = setting(protocol, "username", saved.username, env)
    if not username and setting(protocol, "password", "", env):
        refuse(protocol, f"There is a password but no user name. Set {variable(protocol, 'username')}.")
    if not username and protocol == "imap":
        refuse(protocol, f"IMAP needs a user name. Set {variable(protocol, 'username')}.")
    _check_credential(protocol, "user name", username)
    ca_file = os.path.expanduser(setting(protocol, "ca_file", saved.ca_file, env))
    ca_file = ca_file or env.get("SSL_CERT_FILE", "")  # OpenSSL does not see a variable that setup saved
    return Server(protocol, host, int(port), security, username, ca_file)


def password(server: Server, env: Mapping[str, str], paths: Paths) -> str:
    """Empty for a server that takes no login."""
    if not server.username:
        return ""
    protocol = server.protocol
    found = setting(protocol, "password", "", env) or secrets.get(paths, server.secret_name)
    if not found:
        fix = f"Run `aan channel add {_SECTIONS[protocol]}`, or set {variable(protocol, 'password')}."
        refuse(protocol, f"There is no password for {server.username} at {server.host}. {fix}")
    _check_credential(protocol, "password", found)
    return found


def tls_context(server: Server) -> ssl.SSLContext:
    """It checks the chain and the host name. Nothing turns that off."""
    try:
        context = ssl.create_default_context(cafile=server.ca_file or None)
    except OSError:
        refuse(server.protocol, f"{server.ca_file} cannot be read as a certificate in PEM form.")
    if sys.platform == "darwin" and not server.ca_file:  # python.org's Python comes with no authorities
        context.load_verify_locations(certifi.where())
    return context


def _check_credential(protocol: Protocol, what: str, value: str) -> None:
    if not value.isprintable():
        refuse(protocol, f"The {what} holds a line break or another control character.")
    if protocol == "smtp" and not value.isascii():
        refuse(protocol, f"The {what} must be ASCII. Most providers can make an app password that is.")
