"""Other machines on loopback: second homes, a real sshd, a real nats-server, and a link that can be cut."""

import contextlib
import getpass
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil

from aan.core.observations import Facts, Observation
from aan.inbox import changes, listing
from aan.inbox.listing import Query
from tests.support.outside import wait_until


def other_home(env, name):
    """The environment of another machine, with a throwaway home beside that of `env`."""
    root = Path(env["HOME"]).parent / name
    for folder in ("home", "tmp"):
        (root / folder).mkdir(0o700, parents=True)
    home, tmp = str(root / "home"), str(root / "tmp")
    return env | {"HOME": home, "USERPROFILE": home, "TMUX_TMPDIR": tmp, "AAN_HOST": name}


def say(ctx, session, kind, value="", title="", **fields):
    """What an agent's hook would report, at this machine's time."""
    assert ctx.db  # what is older than the database is history
    facts = Facts(title=title or f"Work on {session}", project="/home/dev/project")
    seen = Observation(ctx.clock(), kind, "hook", "claude", session, value, facts=facts, **fields)
    changes.observe(ctx, [seen])


def rows(ctx):
    """By the agent's own id."""
    page = listing.page(ctx, Query("all", include_agents=True, limit=10_000))
    return {row.session_id: row for row in page.sessions}


def picture(ctx):
    """What two machines must agree on."""
    return {key: (row.state, row.unread, row.open_requests, row.title) for key, row in rows(ctx).items()}


def alerts(ctx):
    """The session and state of each notice so far, oldest first."""
    query = (
        "SELECT session_id, json_extract(CAST(notices.need AS TEXT), '$.state') FROM notices"
        " LEFT JOIN sessions ON sessions.id = session ORDER BY notices.id"
    )
    return ctx.db.execute(query).fetchall()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """A program that listens on `port`, and can be killed and started again."""

    def __init__(self, folder):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.port, self.process, self.command = free_port(), None, []

    def start(self):
        log = self.folder / "log"
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env={}, cwd=self.folder
            )

        def is_ready():
            assert self.process.poll() is None, log.read_text()
            return self.READY in log.read_text()

        wait_until(is_ready, describe=log.read_text)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        if self.process.poll() is None:
            for process in [*self.descendants(), self.process]:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Nats(Server):
    READY = "Server is ready"

    def __init__(self, program, folder, config="", jetstream=True):
        super().__init__(folder)
        storage = f'jetstream {{ store_dir: "{self.folder}/store" }}' if jetstream else ""
        (self.folder / "nats.conf").write_text(f"listen: 127.0.0.1:{self.port}\n{storage}\n{config}\n")
        self.command = [program, "-c", "nats.conf"]
        self.url = f"nats://127.0.0.1:{self.port}"


class Sshd(Server):
    """Logs in to the home of `env`, with that environment and a bare PATH. aan is where pipx puts it."""

    READY = "Server listening"

    def __init__(self, program, ssh, env):
        home = Path(env["HOME"])
        super().__init__(home.parent)
        self.ssh, folder = ssh, self.folder
        for key in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        self.aan = home / ".local/bin/aan"
        self.aan.parent.mkdir(parents=True, exist_ok=True)
        self.aan.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m aan "$@"\n')
        self.aan.chmod(0o755)
        bare = [path for path in env["PATH"].split(os.pathsep) if not Path(path, "aan").exists()]
        variables = shlex.join(f"{k}={v}" for k, v in (env | {"PATH": os.pathsep.join(bare)}).items())
        (folder / "session").write_text(
            f'cd {home} && exec env -i {variables} TERM="$TERM" SSH_CONNECTION="$SSH_CONNECTION"'
            ' ${SSH_TTY:+SSH_TTY="$SSH_TTY"} /bin/sh -c "${SSH_ORIGINAL_COMMAND:-exec bash --norc}"\n'
        )
        # SetEnv, because the login shell reads its files from HOME before it runs the forced command.
        (folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host_key
            AuthorizedKeysFile {folder}/key.pub
            AuthenticationMethods publickey
            PidFile none
            StrictModes no
            UsePAM no
            PermitUserRC no
            PrintMotd no
            PrintLastLog no
            DisableForwarding yes
            SetEnv HOME={home}
            ForceCommand /bin/sh {folder}/session
        """)
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", 0o755, exist_ok=True)  # which sshd demands of root
        self.command = [program, "-D", "-e", "-f", str(folder / "sshd_config")]

    def client(self, program, port=None):
        """Write an `ssh` for which every name is this server. The real one would read the real ~/.ssh."""
        folder = self.folder
        (folder / "known_hosts").write_text(f"lab {(folder / 'host_key.pub').read_text()}")
        (folder / "config").write_text(f"""
            HostName 127.0.0.1
            Port {port or self.port}
            User {getpass.getuser()}
            HostKeyAlias lab
            IdentityFile {folder}/key
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {folder}/known_hosts
            GlobalKnownHostsFile {os.devnull}
            UpdateHostKeys no
            KexAlgorithms curve25519-sha256
        """)
        program.unlink(missing_ok=True)
        program.write_text(f'#!/bin/sh\nexec {self.ssh} -F {folder}/config "$@"\n')
        program.chmod(0o755)


class Wire:
    """A TCP link to a port on loopback."""

    def __init__(self, port):
        self._target, self._ends, self._is_cut = port, [], False
        self._flowing = threading.Event()
        self._flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.socket()
                if self._is_cut or far.connect_ex(("127.0.0.1", self._target)):
                    near.close(), far.close()
                    continue
                self._ends += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def freeze(self):
        """Nothing passes and nothing closes, as when a lid is shut."""
        self._flowing.clear()

    def cut(self):
        self._is_cut = True
        while self._ends:
            with contextlib.suppress(OSError), self._ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)
        self._flowing.set()

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        with contextlib.suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
