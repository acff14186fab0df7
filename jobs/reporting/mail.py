"""A report as plain-text mail. Of all that it says, only the job's name is in a header."""

import smtplib
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from audit.commands import printable
from audit.errors import Refused
from jobs.models import Delivery
from jobs.reporting import summaries
from jobs.reporting.errors import Unreachable

_VERDICTS = {
    summaries.SUCCESS: "succeeded",
    summaries.FAILURE: "needs attention",
    summaries.TEST: "sends a test report",
}


def send(delivery: Delivery) -> None:
    if not settings.EMAIL_HOST:
        raise Unreachable("No mail server is set up. Set EMAIL_HOST.")
    report = _readable(summaries.filled_in(delivery.summary))
    verdict = _VERDICTS[report["outcome"]]
    message = EmailMessage(
        subject=f"[Motion] {report['job']} {verdict}",
        body=render_to_string("mail/report.txt", report | {"verdict": verdict}).strip() + "\n",
        to=[delivery.receiver],
        headers={"Message-ID": f"<{delivery.uid}@motion>", "Auto-Submitted": "auto-generated"},
    )
    try:
        message.send()
    except smtplib.SMTPRecipientsRefused as error:
        [(code, reply)] = error.recipients.values()
        raise Refused(f"The mail server refused the address: {_reply(code, reply)}") from None
    except smtplib.SMTPDataError as error:
        reply_text = _reply(error.smtp_code, error.smtp_error)
        raise Refused(f"The mail server refused the report: {reply_text}") from None
    except (OSError, ValueError, OverflowError) as error:
        raise Unreachable(
            f"Cannot send through {settings.EMAIL_HOST}:{settings.EMAIL_PORT}: "
            f"{str(error).rstrip('.')}. Check the server and the EMAIL_ variables."
        ) from None


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _readable(value: Any, key: str = "") -> Any:
    """Statuses in words, and no text that could pass for a line of the report."""
    if key in ("counts", "actions"):
        return ", ".join(f"{n:,} {_readable(name, 'status')}" for name, n in value.items())
    if key == "status":
        return value.replace("_", " ")
    if key.endswith("_at") and value:
        return value.replace("T", " ").replace("+00:00", " UTC")
    if isinstance(value, dict):
        return {name: _readable(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_readable, value))
    return printable(value) if isinstance(value, str) else value
