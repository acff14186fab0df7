"""A connection that is encrypted and signed in, or a message that says why there is none."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from imaplib import IMAP4
from typing import Any

from imap_tools import BaseMailBox, MailBox, MailboxLoginError, MailBoxUnencrypted

from connectors.errors import Away, Stop
from connectors.http import trust

# Reasons for a refusal that pass: RFC 5530's, and Gmail's words for too many connections.
_PASSING = re.compile(r"\[(UNAVAILABLE|INUSE|LIMIT)\]|too many simultaneous", re.I)


def connect(settings: Mapping[str, Any]) -> IMAP4:
    url, timeout, context = settings["url"], settings["timeout"], trust(settings["ca_file"])
    mailbox: BaseMailBox
    with _explained(settings):
        if url.scheme == "imaps":
            mailbox = MailBox(url.host, url.port, timeout, ssl_context=context)
        else:
            mailbox = MailBoxUnencrypted(url.host, url.port, timeout)
        try:
            if url.scheme == "imap":
                _start_tls(mailbox.client, context, settings)
            _sign_in(mailbox, settings)
        except BaseException:
            hang_up(mailbox.client)
            raise
    return mailbox.client


def hang_up(client: IMAP4) -> None:
    """Waits for no answer, since there may be none."""
    with suppress(OSError):
        client.sock.settimeout(0)
        client.send(b"bye LOGOUT\r\n")
    with suppress(OSError):
        client.shutdown()


def away(settings: Mapping[str, Any], error: Exception) -> Away:
    return Away(f"The mail server {settings['url']} gave no answer: {_said(error, settings)}.")


@contextmanager
def _explained(settings: Mapping[str, Any]) -> Iterator[None]:
    url = settings["url"]
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise Stop(
            f"The certificate of {url} is not trusted: {error.verify_message.rstrip('.')}. If an "
            "authority of your own signed it, name that one's certificate in `ca_file`."
        ) from None
    except (OSError, IMAP4.error) as error:
        if type(error) is ssl.SSLError:
            raise Stop(
                f"Cannot agree on encryption with {url}: {error.reason}. Check the port: "
                "imaps:// is usually on 993, and imap:// on 143."
            ) from None
        raise away(settings, error) from None


def _start_tls(client: IMAP4, context: ssl.SSLContext, settings: Mapping[str, Any]) -> None:
    if "STARTTLS" in client.capabilities:
        client.starttls(context)
    elif not settings["allow_plaintext"]:
        raise Stop(
            f"{settings['url']} offers no STARTTLS, so Motion did not sign in. Use imaps://, or "
            "set `allow_plaintext` to send the password and the mail unencrypted."
        )


def _sign_in(mailbox: BaseMailBox, settings: Mapping[str, Any]) -> None:
    user, password, token = settings["username"], settings["password"], settings["token"]
    # By default imap-tools goes on to select INBOX, which takes \Recent from its messages.
    try:
        if token:
            mailbox.xoauth2(user, token.strip(), initial_folder=None)
        elif "AUTH=PLAIN" in mailbox.client.capabilities:
            mailbox.login_utf8(user, password, initial_folder=None)
        elif re.fullmatch("[ -~]*", user + password):
            mailbox.login(user, password, initial_folder=None)
        else:
            raise Stop(f"{settings['url']} takes only plain ASCII as a user name or a password.")
    except IMAP4.abort:
        raise
    except (IMAP4.error, MailboxLoginError) as error:
        if _PASSING.search(said := _said(error, settings)):
            raise away(settings, error) from None
        advice = "`token`, which may have expired" if token else "`password`"
        raise Stop(
            f"{settings['url']} did not let {user} sign in: {said}. Check `username` and {advice}."
        ) from None


def _said(error: Exception, settings: Mapping[str, Any]) -> str:
    if isinstance(error, MailboxLoginError):
        text = error.command_result[1][-1].decode(errors="replace")
    else:
        text = getattr(error, "strerror", None) or str(error).rpartition(" => ")[2]
    # A server may quote a command that it did not understand.
    return text.replace(settings["password"] or settings["token"], "(hidden)").rstrip(". ")
