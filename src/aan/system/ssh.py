"""Runs aan on another machine through the system's ssh, with the person's own config and keys."""

import queue
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO

from aan.core.redact import clip, printable
from aan.errors import AanError
from aan.system import programs
from aan.system.lines import Lines, send
from aan.system.remotes import Remote

_FOLDERS = (
    "$PIPX_BIN_DIR", "$UV_TOOL_BIN_DIR", "$XDG_BIN_HOME", "$HOME/.local/bin", "$HOME/bin",
    "$HOME/.local/share/uv/tools/agent-attention-notifier/bin", "$HOME/.local/share/mise/shims",
    "$HOME/.nix-profile/bin", "/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin",
)  # fmt: skip
"""Where installers put programs. A non-interactive ssh reads no profile, so its PATH lacks them."""
_UNATTENDED = (
    "BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=15", "ServerAliveCountMax=3",
    "ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no", "PermitLocalCommand=no",
    "ControlMaster=no",
)  # fmt: skip
"""It uses a shared connection if there is one, but starts none: the person's shells would die with it."""


class Connection:
    """`aan feed WORDS...` on a remote. The remote can neither block the caller nor fill its memory."""

    def __init__(self, remote: Remote, env: Mapping[str, str], *words: str, longest: int = 10_000) -> None:
        self._remote, self._errors, pipe = remote, b"", subprocess.PIPE
        self._outgoing: queue.Queue[bytes | None] = queue.Queue()
        self._process = process = subprocess.Popen(
            command(remote, env, *words),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=env,
            start_new_session=True,
            creationflags=0x08000000 if sys.platform == "win32" else 0,  # CREATE_NO_WINDOW
        )
        assert process.stdout
        self.lines = Lines(process.stdout, longest)
        self._listener = threading.Thread(target=self._keep_errors, args=(process.stderr,), daemon=True)
        self._listener.start()
        threading.Thread(target=self._write, args=(process.stdin,), daemon=True).start()

    def send(self, line: bytes) -> None:
        """Dropped if the remote has long stopped reading."""
        if self._outgoing.qsize() < 100:
            self._outgoing.put(line)

    def lines_until_exit(self, seconds: float) -> Iterator[bytes]:
        deadline = time.monotonic() + seconds
        while not self.lines.ended:
            if time.monotonic() > deadline:
                raise AanError(f"{self._remote.ssh} does not answer.", "remote_unreachable")
            yield from self.lines.wait(deadline - time.monotonic())

    def failure(self) -> AanError:
        """Why its output has ended."""
        self._wait()
        self._listener.join(1)
        return _failure(self._remote, self._process.returncode, self._errors)

    def _keep_errors(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(2000):
                self._errors = (self._errors + line)[-4000:]

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while line := self._outgoing.get():
                send(stream, line)

    def _wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._outgoing.put(None)
        if not error:
            self._wait()  # for the remote to act on the last line
        self.lines.close()
        self._process.kill()
        self._process.wait()


def command(remote: Remote, env: Mapping[str, str], *words: str, terminal: bool = False) -> list[str]:
    """The command line for `aan feed WORDS...` on the remote."""
    if not (ssh := programs.find("ssh", env)):
        raise AanError("There is no ssh on this machine. Install the OpenSSH client.", "ssh_missing")
    options = ["-t"] if terminal else ["-T", *(f"-o{option}" for option in _UNATTENDED)]
    return [ssh, *options, "-oRemoteCommand=none", "--", remote.ssh, _far_command(remote, words)]


def _far_command(remote: Remote, words: tuple[str, ...]) -> str:
    arguments = shlex.join(("feed", *words))
    if remote.aan:
        in_home = remote.aan.startswith("~/")  # which is where sshd starts a command
        return f"{shlex.quote(f'.{remote.aan[1:]}' if in_home else remote.aan)} {arguments}"
    folders = " ".join(f'"{folder}"' for folder in _FOLDERS)
    # One line in single quotes means the same to every login shell, fish and csh included.
    script = f'for d in {folders}; do [ -d "$d" ] && PATH="$PATH:$d"; done; exec aan {arguments}'
    return f"sh -c {shlex.quote(script)}"


def _failure(remote: Remote, status: int | None, errors: bytes) -> AanError:
    """Why a command ended, from its exit status and its standard error."""
    text, target = errors.decode("utf-8", "replace"), remote.ssh
    said = clip(printable(" ".join(text.strip().splitlines()[-1:])), 200).rstrip(". ")
    if status in (126, 127) or "is not recognized as" in text:
        return AanError(
            f"aan was not found on {target}{f' at {remote.aan}' if remote.aan else ''}. Install it there and"
            " run `aan setup`, or say where it is with `aan remote add --aan PATH`.",
            "remote_aan_missing",
        )
    if status == 2 and "No such command" in text:
        return AanError(f"The aan on {target} is too old for this. Upgrade it.", "remote_incompatible")
    if status == 255 and ("Host key verification failed" in text or "Permission denied" in text):
        fix = f"Make `ssh {target}` work with no question or password."
        if "publickey" in text:  # a login service does not have the shell's SSH_AUTH_SOCK
            fix += " If it does, name your ssh agent's socket with IdentityAgent in ~/.ssh/config."
        return AanError(f"ssh cannot log in to {target}: {said}. {fix}", "remote_login_failed")
    if status == 255:
        return AanError(
            f"{target} cannot be reached: {said or 'the connection closed'}.", "remote_unreachable"
        )
    return AanError(f"aan stopped on {target}: {said or f'exit status {status}'}.", "remote_failed")
