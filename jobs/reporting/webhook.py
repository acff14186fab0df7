"""A report as a POST, signed as standardwebhooks.com specifies.

No message here quotes the URL, which may hold a secret too.
"""

import hmac
import json
import time
from base64 import b64decode, b64encode
from contextlib import suppress

import httpx
from django.conf import settings

from audit.errors import Refused
from jobs.models import Delivery
from jobs.reporting import summaries
from jobs.reporting.errors import Unreachable

TIMEOUT_SECONDS = 15
_SHORTEST_KEY = 24


def send(delivery: Delivery) -> None:
    variable = f"MOTION_WEBHOOK_{delivery.receiver.upper()}"
    if not (webhook := settings.MOTION_WEBHOOKS.get(delivery.receiver)):
        raise Unreachable(f"No such webhook is set up. Set {variable}_URL and {variable}_SECRET.")
    event = {
        "type": f"job.{delivery.summary['outcome']}",
        "timestamp": delivery.created_at.isoformat(),
        "data": summaries.filled_in(delivery.summary),
    }
    id, now, body = f"msg_{delivery.uid.hex}", int(time.time()), json.dumps(event)
    key = _key(webhook["secret"], f"{variable}_SECRET")
    signature = hmac.digest(key, f"{id}.{now}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    try:
        # As a stream, so that the reply's body, of whatever length, is never read.
        with httpx.stream(
            "POST",
            webhook["url"],
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as reply:
            status = reply.status_code
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise Unreachable(f"{variable}_URL is no http or https URL. Correct it.") from None
    except httpx.TimeoutException:
        raise Unreachable(f"It did not answer within {TIMEOUT_SECONDS} seconds.") from None
    except httpx.HTTPError as error:
        raise Unreachable(f"Cannot reach it: {error}. Check {variable}_URL.") from None
    if httpx.codes.is_redirect(status):
        raise Refused(f"It answered {status}, and Motion follows no redirect. Set {variable}_URL.")
    if not httpx.codes.is_success(status):
        raise Refused(f"It answered {status} {httpx.codes.get_reason_phrase(status)}.")


def _key(secret: str, variable: str) -> bytes:
    with suppress(ValueError):
        key = b64decode(secret.removeprefix("whsec_"), validate=True)
        if len(key) >= _SHORTEST_KEY:
            return key
    raise Unreachable(
        f"{variable} must be at least {_SHORTEST_KEY} bytes in base64. Make one with: "
        'echo "whsec_$(openssl rand -base64 32)"'
    )
