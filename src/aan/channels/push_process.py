"""Checks one Apprise URL, or sends one message to it: the job on stdin, the outcome on stdout."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

import apprise
import requests

from aan.channels.protocol import ChannelError

_Seen = list[int | requests.RequestException]


def main() -> None:
    try:
        with redirect_stdout(sys.stderr):
            outcome = (_run(json.loads(sys.stdin.buffer.read())), "", False, False)
    except ChannelError as error:
        outcome = ("", error.code, error.permanent, error.offline)
    print(json.dumps(outcome))


def _run(job: dict[str, Any]) -> str:
    if job["url"].lower().lstrip().startswith(("mailto:", "mailtos:")):  # it may send in plaintext
        raise ChannelError("push_url_is_email", permanent=True)
    asset = apprise.AppriseAsset(async_mode=False, image_url_mask="", image_url_logo="")
    asset.app_id, asset.app_desc, asset.app_url = "aan", "Agent Attention Notifier", ""
    sender = apprise.Apprise(asset=asset)
    service = apprise.Apprise.instantiate(job["url"], asset)
    if service is None or not sender.add(service):
        raise ChannelError("invalid_push_url", permanent=True)
    if "body" in job:
        seen = _watch_requests()
        kind = apprise.NotifyType.WARNING if job["urgent"] else apprise.NotifyType.INFO
        if not sender.notify(job["body"], job["title"], kind, body_format=apprise.NotifyFormat.TEXT):
            raise _classify(seen)
    return str(service.service_name)


def _watch_requests() -> _Seen:
    """Apprise only says that it failed. Whether to try again depends on why."""
    seen: _Seen = []
    original = requests.Session.send

    def send(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> Any:
        try:
            response = original(session, request, **options)
        except requests.RequestException as error:
            seen.append(error)
            raise
        seen.append(response.status_code)
        return response

    requests.Session.send = send  # type: ignore[assignment]
    return seen


def _classify(seen: _Seen) -> ChannelError:
    last = next((item for item in reversed(seen) if not isinstance(item, int) or item >= 400), 0)
    if isinstance(last, requests.exceptions.SSLError):
        return ChannelError("push_tls_failed")
    if isinstance(last, requests.ConnectionError):
        # With an answer to an earlier request, a part of the message may be out: such tries must end.
        return ChannelError("push_connection_failed", offline=not any(isinstance(s, int) for s in seen))
    if isinstance(last, requests.Timeout):
        return ChannelError("push_timeout")
    if not isinstance(last, int) or not last:
        return ChannelError("push_failed")
    if last >= 500 or last in (408, 425, 429):
        return ChannelError("push_service_unavailable")
    return ChannelError("push_unauthorized" if last in (401, 403) else "push_rejected", permanent=True)


if __name__ == "__main__":
    main()
