"""Streams a reply into a chat in numbered batches, which outlast a restart of the daemon.

    OPENCLAWD_TOKEN=... python3 push.py telegram 123456
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

URL = os.environ.get("OPENCLAWD_URL", "http://127.0.0.1:7878")
AUTHORIZATION = {"Authorization": "Bearer " + os.environ["OPENCLAWD_TOKEN"]}


def call(path: str, body: Json | None = None, headers: dict[str, str] | None = None) -> Any:
    """Makes a request that is safe to repeat, for up to a minute."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(URL + path, data, AUTHORIZATION | (headers or {}))
    for _ in range(60):
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code not in (429, 503):
                sys.exit(json.load(error)["detail"])
        except OSError:
            pass
        time.sleep(1)
    sys.exit("the daemon does not answer")


def events() -> Iterator[Json]:
    """Stands in for a model."""
    for word in ("Hello ", "from ", "**Python**."):
        yield {"type": "text_delta", "text": word}
        time.sleep(0.3)
    yield {"type": "final"}


channel, chat = sys.argv[1:]
started = call("/v1/turns", {"channel": channel, "chat": chat}, {"Idempotency-Key": str(uuid.uuid4())})
turn = "/v1/turns/" + started["id"]

for seq, event in enumerate(events(), start=1):
    call(turn + "/events", event | {"seq": seq})

while (receipt := call(turn))["state"] == "running":
    time.sleep(0.2)
print(receipt["state"], receipt.get("error", ""))
sys.exit(receipt["state"] != "delivered")
