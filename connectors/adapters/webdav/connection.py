"""Requests to one WebDAV server, and whether a failure is one file's or the server's."""

import errno
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from io import BytesIO
from typing import Any
from urllib.parse import quote

import httpx

from connectors.adapters.storage.address import Address
from connectors.adapters.webdav.multistatus import QUESTION, resources
from connectors.errors import Away, Retry, Stop, Unsure
from connectors.http import ATTEMPTS, retry_after, trust

_PORTS = {"http": 80, "https": 443}
_READS = ("GET", "PROPFIND")
_UNAVAILABLE = (502, 503, 504)
_PROBE_TIMEOUT = 10
# IIS takes a backslash for a slash, and Tomcat ignores what follows a semicolon.
CLIMBS = re.compile(r"(^|[/\\])\.\.($|[/\\;])")
_FAULTS = {
    401: (errno.EACCES, "the account has no access to it"),
    403: (errno.EACCES, "the server forbids it"),
    404: (errno.ENOENT, "it is not on the server"),
    405: (errno.EPERM, "WebDAV is off for it. On Apache, set DirectoryIndex to disabled"),
    409: (errno.ENOENT, "its folder is not on the server"),
    410: (errno.ENOENT, "it is not on the server"),
    412: (errno.EEXIST, "somebody else has written it"),
    413: (errno.EFBIG, "it is larger than the server takes. Raise the server's limit on uploads"),
    414: (errno.ENAMETOOLONG, "its path is too long for the server"),
    423: (errno.EBUSY, "somebody has locked it, or its folder. Try again once they are done"),
    507: (errno.ENOSPC, "the server's disk or the account's quota is full"),
}


def fault(status: int) -> OSError:
    said = f"{status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    number, words = _FAULTS.get(status, (errno.EIO, "the server failed"))
    return OSError(number, f"{words} ({said})")


class Connection:
    """Paths start at the server's top. Every URL is built from one, and none taken from a reply."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        address = Address.parse(settings["url"])
        scheme = address.scheme.removeprefix("webdav+")
        self.address = address._replace(port=None) if address.port == _PORTS[scheme] else address
        self._origin = str(httpx.URL(str(self.address._replace(scheme=scheme, path=""))))
        self._authentication, self._timeout = settings["authentication"], settings["timeout"]
        # With `Translate: f`, IIS gives a script's text and does not run it.
        headers = {"User-Agent": "Motion", "Accept-Encoding": "identity", "Translate": "f"}
        auth = None
        if self._authentication == "bearer":
            headers["Authorization"] = f"Bearer {settings['password']}"
        elif settings["user"]:
            kind = httpx.DigestAuth if self._authentication == "digest" else httpx.BasicAuth
            auth = kind(settings["user"], settings["password"])
        self._client = httpx.Client(
            auth=auth,
            headers=headers,
            verify=scheme == "https" and trust(settings["ca_file"]),
            timeout=self._timeout,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            event_hooks={"response": [_take_as_sent]},
            # A proxy that the environment names is not a host that the settings name.
            trust_env=False,
        )

    def url(self, path: str) -> str:
        if CLIMBS.search(path):
            raise OSError(errno.EINVAL, "some servers take this name for the folder above")
        return f"{self._origin}/{quote(path.lstrip('/'), errors='surrogateescape')}"

    def change(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] | None = None,
        body: bytes | Iterable[bytes] | None = None,
    ) -> None:
        with self.request(method, path, headers, body) as reply:
            # Reading the body keeps the connection for the next request.
            reply.read()

    @contextmanager
    def request(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] | None = None,
        body: bytes | Iterable[bytes] | None = None,
    ) -> Iterator[httpx.Response]:
        """Gives a reply that means success, with its body unread."""
        repeatable = not isinstance(body, Iterator)
        if isinstance(body, Iterator):
            # httpx refuses to send a generator twice, but would send what is left of an iterator.
            body = (chunk for chunk in body)
        request = self._client.build_request(method, self.url(path), headers=headers, content=body)
        try:
            reply = self._send(request, repeatable)
            if method == "PROPFIND" and _adds_slash(reply):
                reply.close()
                request.url = httpx.URL(self.url(f"{path}/"))
                reply = self._send(request, repeatable)
            with closing(reply):
                self._judge(method, reply)
                yield reply
        except httpx.StreamConsumed:
            raise Retry("The server asked to sign in again during the upload.") from None
        except httpx.RequestError as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                raise self._unreachable(error) from None
            self._probe()
            lost = Retry if method in _READS else Unsure
            raise lost(f"The connection broke during {method} /{path}: {_cause(error)}.") from None

    def close(self) -> None:
        self._client.close()

    def _send(self, request: httpx.Request, repeatable: bool) -> httpx.Response:
        """Waits where the server asks for fewer requests."""
        reply = self._client.send(request, stream=True)
        for _ in range(ATTEMPTS - 1):
            if reply.status_code != 429 or not repeatable:
                break
            reply.close()
            time.sleep(retry_after(reply) or 1)
            reply = self._client.send(request, stream=True)
        return reply

    def _judge(self, method: str, reply: httpx.Response) -> None:
        status = reply.status_code
        if status in {"GET": (200,), "PROPFIND": (207,)}.get(method, (200, 201, 204)):
            return
        body = reply.read()
        if status in (207, 424):
            # Apache refuses a write into a locked folder so, and gives the reason inside.
            inner = (each.status for each in resources(BytesIO(body)))
            raise fault(next((code for code in inner if code >= 400 and code != 424), status))
        if status == 401 and method not in _READS:
            raise self._unauthorised(reply)
        if status < 400 or status in (401, 405, 429, 501, *_UNAVAILABLE):
            self._probe()
        if status in (429, *_UNAVAILABLE):
            lost = Unsure if status in (502, 504) and method not in _READS else Retry
            raise lost(f"The server answered {method} with {_said(reply)}.", retry_after(reply))
        if reply.has_redirect_location:
            raise OSError(errno.EIO, f"it redirects to {_target(reply)}, which is not followed")
        raise fault(status)

    def _probe(self) -> None:
        """Ask for the root, and raise Stop or Away if the server as a whole is to blame."""
        try:
            reply = self._client.request(
                "PROPFIND",
                self.url(f"{self.address.path}/"),
                headers={"Depth": "0", "Content-Type": "application/xml"},
                content=QUESTION,
                timeout=min(self._timeout, _PROBE_TIMEOUT),
            )
        except httpx.RequestError as error:
            raise self._unreachable(error) from None
        if reply.status_code in (429, *_UNAVAILABLE):
            raise Away(f"{self.address} is not available: it answers {_said(reply)}.")
        if reply.status_code == 401:
            raise self._unauthorised(reply)
        if reply.has_redirect_location:
            raise Stop(
                f"{self.address} redirects to {_target(reply)}, which Motion does not follow. "
                "If that is the right place, put it into `url`."
            )
        if reply.status_code not in (207, 403, 404):
            raise Stop(
                f"{self.address} is not a WebDAV folder: it answers {_said(reply)}. Check `url`. "
                "Nextcloud's ends in /remote.php/dav/files/USER. On Apache, set DirectoryIndex "
                "to disabled."
            )

    def _unreachable(self, error: httpx.RequestError) -> Stop:
        cause = _cause(error)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return Stop(
                f"The certificate of {self._origin} cannot be trusted: {cause}. If an authority "
                "of your own signed it, name that one's certificate in `ca_file`, or for "
                "`motion copy` in the variable SSL_CERT_FILE."
            )
        if "WRONG_VERSION_NUMBER" in cause or "RECORD_LAYER_FAILURE" in cause:
            return Stop(f"{self._origin} does not speak TLS. Check the scheme and port in `url`.")
        return Away(f"Cannot reach {self.address}: {cause}.")

    def _unauthorised(self, reply: httpx.Response) -> Stop:
        challenges = ", ".join(reply.headers.get_list("WWW-Authenticate")).lower()
        offered = re.findall(r"(?:^|,)\s*(basic|digest|bearer|ntlm|negotiate)\b", challenges)
        advice = "Check `user` and `password`."
        if offered and self._authentication not in offered:
            usable = [name for name in offered if name not in ("ntlm", "negotiate")]
            advice = (
                f"Set `authentication` to {usable[0]}."
                if usable
                else "It asks for Windows authentication, which Motion lacks. Turn on Basic there."
            )
        return Stop(f"{self.address} refused the sign-in. {advice}")


def _take_as_sent(reply: httpx.Response) -> None:
    """No encoding was asked for. Apache may still give one for a .gz file, even to its XML."""
    reply.headers.pop("Content-Encoding", None)


def _adds_slash(reply: httpx.Response) -> bool:
    """Many servers answer so for a folder."""
    return reply.has_redirect_location and reply.headers["Location"].endswith("/")


def _said(reply: httpx.Response) -> str:
    return f"{reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".rstrip()


def _target(reply: httpx.Response) -> str:
    """Without what may hold a secret."""
    url = reply.url.join(reply.headers["Location"])
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def _cause(error: httpx.RequestError) -> str:
    return str(error).rstrip(".") or type(error).__name__
