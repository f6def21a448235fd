"""Through a real nats-server."""

import asyncio
import base64
import json
import shutil
import time
from pathlib import Path

import pytest

from aan.delivery.followers import connected
from aan.relay import publishing, remotes
from aan.store import relay
from aan.system.remotes import Broker
from tests.support.machines import Nats, Wire, alerts, other_home, picture, rows, say
from tests.support.outside import need, wait_until
from tests.support.user import AAN, User

library = pytest.importorskip("nats")


def on_stream(nats, work):
    async def run():
        client = await library.connect(nats.url)
        try:
            return await work(client.jetstream())
        finally:
            await client.close()

    return asyncio.run(run())


def test_a_fleet_agrees_through_cuts_restarts_kills_and_an_hour_of_skew(user, box, nats):
    skewed = box.home / "skewed"
    skewed.mkdir()
    (skewed / "sitecustomize.py").write_text(
        "import time\nreal = time.time\ntime.time = lambda: real() - 3600"
    )
    hour, here, there = (
        {"PYTHONPATH": str(skewed)},
        user.context(),
        box.context(clock=lambda: time.time() - 3600),
    )

    def agree(name):
        def is_so():
            return name in picture(here) and picture(here) == picture(there)

        wait_until(is_so, 60, lambda: f"{picture(here)}\n{picture(there)}\n{ours.output}\n{theirs.output}")

    with Wire(nats.port) as wire:
        user.run("remote", "add", "fleet", nats.url, "--no-check")
        box.run("feed", "join", f"nats://127.0.0.1:{wire.port}", env=hour)
        ours, theirs = user.serve(), box.serve(env=hour)
        wait_until(lambda: connected(there))
        say(there, "a", "ask", "permission", ref="1")
        agree("a")
        assert time.time() - rows(here)["a"].attention_at < 60 and not rows(here)["a"].stale

        wire.cut()
        user.run("ack", "a")
        say(there, "b", "end", "finished")
        wire.mend()
        agree("b")
        assert not rows(there)["a"].unread

        nats.kill()
        wait_until(lambda: rows(here)["a"].stale)
        say(there, "c", "end", "failed")
        nats.start()
        agree("c")

        ours.process.kill(), theirs.process.kill()
        say(there, "a", "answer", ref="1")
        say(there, "d", "ask", "question", ref="1")
        box.run("feed", "flush", env=hour)
        nats.kill()
        shutil.rmtree(nats.folder / "store")  # the broker loses what it had accepted
        nats.start()
        ours, theirs = user.serve(), box.serve(env=hour)
        agree("d")
    assert alerts(here) == [("a", "waiting"), ("b", "finished"), ("c", "failed"), ("d", "waiting")]
    assert "Traceback" not in ours.output + theirs.output


def test_containers_that_have_ended_still_reach_a_follower_that_was_away(user, box, nats):
    user.run("remote", "add", "fleet", nats.url)
    box.hook("claude", "Stop", session="flushed")
    box.run("feed", "flush", env={"NATS_URL": nats.url})
    with User(other_home(user.env, "ci.example.org")) as container:
        container.hook("claude", "UserPromptSubmit", session="terminated", prompt="Go")
        sidecar = container.start(*AAN, "feed", "publish", nats.url)
        subject = "aan.feed.ci-example-org"
        wait_until(lambda: on_stream(nats, lambda js: js.stream_info("aan", subject)).state.subjects)
        container.hook("claude", "Stop", session="terminated")
        sidecar.terminate()
        assert sidecar.wait(60) == 0
    on_stream(nats, lambda js: js.publish("aan.feed.noise", b"not a page"))

    (fleet,) = user.json("remote", "sync")["remotes"]
    assert [(host["name"], host["pending"]) for host in fleet["hosts"]] == [("box", 1), ("ci-example-org", 1)]
    assert fleet["skipped"] == 1 and "noise" in fleet["skipped_why"]
    assert "not followed over SSH" in user.run("open", "flushed", status=1).stderr
    assert user.json("remote", "sync")["remotes"][0]["skipped"] == 1, "the consumer is durable"

    user.run("ack", "flushed")
    later = user.context(clock=lambda: time.time() + 8 * 86400)
    remotes.prune(later)
    assert len(relay.hosts(later.db)) == 2, "hosts are not silent while it is the follower that is away"
    relay.link_up(later.db, "fleet", later.clock())
    remotes.prune(later)
    assert len(relay.hosts(later.db)) == 1 and list(rows(later)) == ["terminated"], "it is unread"
    user.run("remote", "remove", "fleet")
    assert not rows(later) and not on_stream(nats, lambda js: js.consumers_info("aan"))


def test_a_page_sent_again_after_a_crash_is_stored_once(box, nats, monkeypatch):
    monkeypatch.setattr(publishing, "REPLY_WAIT", 0)
    say(there := box.context(), "a", "end", "finished")
    for _ in range(2):
        publishing.publish(there, Broker(nats.url), None)
        there.db.execute("DELETE FROM meta WHERE key LIKE 'published %'")

    async def stored(js):
        last = (await js.stream_info("aan")).state.last_seq
        return [(await js.get_msg("aan", seq)).data for seq in range(1, last + 1)]

    assert sum(b'"session"' in data for data in on_stream(nats, stored)) == 1


def test_a_password_is_kept_out_of_the_settings_and_a_host_keeps_to_its_subjects(user, box):
    allowed = '["aan.feed.box"], subscribe: ["aan.call", "aan.reply.box", "_INBOX.>"]'
    users = f'{{user: me, password: "p@ss"}}, {{user: box, password: b, permissions: {{publish: {allowed}}}}}'
    with Nats(need("nats-server"), user.home.parent, f"authorization {{ users: [{users}] }}") as nats:
        assert "refused this machine" in user.run("remote", "add", "fleet", nats.url, status=1).stderr
        user.run("remote", "add", "fleet", nats.url.replace("//", "//me:p%40ss@"))
        say(box.context(), "a", "end", "finished")
        box.run("feed", "flush", nats.url, env={"NATS_USER": "box", "NATS_PASSWORD": "b"})
        listed = user.run("remote", "sync").stdout
        assert "a" in rows(user.context())
        assert "p%40ss" not in listed + Path(user.context().paths.config).read_text()


def test_tls_with_a_client_certificate_and_an_nkey(user, box):
    import nkeys
    import trustme

    authority, folder = trustme.CA(), box.home
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("127.0.0.1", "box"):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    (folder / "seed").write_bytes(seed := nkeys.encode_seed(bytes(range(32)), nkeys.PREFIX_BYTE_USER))
    public, pem = nkeys.from_seed(seed).public_key.decode(), f'"{folder}/127.0.0.1.pem"'
    config = f"""
        tls {{ cert_file: {pem}, key_file: {pem}, ca_file: "{folder}/ca.pem", verify: true }}
        authorization {{ users: [{{nkey: {public}}}] }}
    """
    with Nats(need("nats-server"), user.home.parent, config) as nats:
        url = nats.url.replace("nats:", "tls:")
        assert "certificate" in box.run("feed", "flush", url, "--wait", 0, status=1).stderr
        box.run("feed", "join", url, "--ca", "ca.pem", "--cert", "box.pem", env={"NATS_NKEY": "seed"})
        box.run("feed", "flush", cwd="/")
        box.run("feed", "leave")
        assert "Name a broker" in box.run("feed", "flush", status=1).stderr


def test_a_credentials_file_from_an_operator(user, box):
    import nkeys

    kinds = {"operator": "OPERATOR", "system": "ACCOUNT", "account": "ACCOUNT", "user": "USER"}
    seeds = {
        name: nkeys.encode_seed(name.encode().ljust(32), getattr(nkeys, f"PREFIX_BYTE_{kind}"))
        for name, kind in kinds.items()
    }
    keys = {name: nkeys.from_seed(seed).public_key.decode() for name, seed in seeds.items()}

    def token(name, issuer, **claims):
        def text(data):
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        claims |= {"type": kinds[name].lower(), "version": 2}
        parts = (
            {"typ": "JWT", "alg": "ed25519-nkey"},
            {"iss": keys[issuer], "sub": keys[name], "nats": claims},
        )
        signed = ".".join(text(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{text(nkeys.from_seed(seeds[issuer]).sign(signed.encode()))}"

    free = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = free | dict.fromkeys(("conn", "disk_storage", "streams", "consumer"), -1)
    blocks = {"NATS USER JWT": token("user", "account", **free), "USER NKEY SEED": seeds["user"].decode()}
    (creds := user.home / "user.creds").write_text(
        "".join(
            f"-----BEGIN {name}-----\n{text}\n------END {name}------\n\n" for name, text in blocks.items()
        )
    )
    config = f"""
        operator: "{token("operator", "operator")}"
        system_account: {keys["system"]}
        resolver: MEMORY
        resolver_preload: {{
            {keys["system"]}: "{token("system", "operator")}"
            {keys["account"]}: "{token("account", "operator", limits=limits)}"
        }}
    """
    with Nats(need("nats-server"), user.home.parent, config) as nats:
        say(box.context(), "a", "end", "finished")
        box.run("feed", "flush", nats.url, env={"NATS_CREDS": str(creds)})
        assert "pending: 1" in user.run("remote", "add", "fleet", nats.url, "--creds", creds).stdout


def test_a_broker_that_cannot_serve_says_why(user):
    with Nats(need("nats-server"), user.home.parent, jetstream=False) as nats:
        assert "no JetStream" in user.run("remote", "add", "fleet", nats.url, status=1).stderr
        assert "no JetStream" in user.run("feed", "flush", nats.url, "--wait", 0, status=1).stderr
        assert (
            "secure connection not available"
            in user.run("feed", "flush", nats.url.replace("nats:", "tls:"), "--wait", 0, status=1).stderr
        )
    assert "Connection refused" in user.run("feed", "flush", nats.url, "--wait", 0, status=1).stderr
    (user.home / "junk").write_text("junk")
    for option, cause in {
        "--creds": "no NATS credentials",
        "--nkey": "NKey seed",
        "--ca": "must be PEM",
    }.items():
        assert cause in user.run("feed", "flush", nats.url, option, "junk", status=1).stderr
    assert "does not exist" in user.run("feed", "flush", nats.url, "--creds", "none", status=1).stderr
