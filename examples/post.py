"""Posts an event to the running service, with nothing but the standard library.

export AAN_WEBHOOK_TOKEN=$(cat ~/.local/state/aan/token)
python examples/post.py examples/events/1-running.json [PORT]
"""

import http.client
import os
import sys
import time
from pathlib import Path


def post(event: bytes, port: int, token: str) -> tuple[int, str]:
    """A retry is safe: an event that was stored already is answered as a duplicate."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    for pause in (0, 0.5, 1, 2, 4):
        time.sleep(pause)
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=15)
        try:
            connection.request("POST", "/v1/events", event, headers)
            response = connection.getresponse()
            status, text = response.status, response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            status, text = 503, f"Is `aan serve` running? {error}"
        finally:
            connection.close()
        if status < 500:
            break
    return status, text.strip()


if __name__ == "__main__":
    port = int(sys.argv[2]) if sys.argv[2:] else 8765
    status, text = post(Path(sys.argv[1]).read_bytes(), port, os.environ["AAN_WEBHOOK_TOKEN"])
    print(text)
    sys.exit(0 if status == 202 else 1)
