"""HTTP for adapters: requests go to one origin, and each failure says what the engine does next."""

import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import unquote

import httpx

from connectors import fencing
from connectors.errors import Away, ItemError, Retry, Stop, Unsure
from connectors.item import CHUNK_SIZE, Attachment

TIMEOUT = 120
# Of one request, while the server is busy or out of reach. The job's own retries come on top.
ATTEMPTS = 4
LONGEST_WAIT = 30.0
_FIRST_WAIT = 0.25
_MOST_REDIRECTS = 5
# With these, nothing was sent.
_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# The server turned the request away; a gateway does not know what became of it.
_BUSY, _GATEWAY = (429, 503), (502, 504, 520, 524)


class Rejected(ItemError):
    """The server answered with an error. Adapters read their system's own words from `reply`."""

    def __init__(self, message: str, reply: httpx.Response) -> None:
        super().__init__(message)
        self.reply = reply
        self.status = reply.status_code


class Unauthorised(Stop):
    """The server answered 401."""

    def __init__(self, message: str, reply: httpx.Response) -> None:
        super().__init__(message)
        self.reply = reply


class Elsewhere(Stop):
    """A URL or a redirect leads to another origin, and was not followed."""


class Http:
    """A connection to the origin of `url`. Making one contacts nothing.

    A request raises Stop for a bad certificate, 401 and a redirect to another origin; Away if
    nothing answers; Retry once the attempts are used up; Unsure where a write may have happened;
    Rejected for other errors.
    """

    def __init__(
        self,
        url: str,
        *,
        auth: tuple[str, str] | None = None,
        token: str | None = None,
        ca_file: Path | None = None,
        timeout: float | None = None,
        setting: str = "url",
        explain: Callable[[httpx.Response], str] = lambda reply: "",
    ) -> None:
        """`explain` gives the system's own words for an error. `setting` holds `url`."""
        self.url = url.rstrip("/")
        self._root = httpx.URL(f"{self.url}/")
        self._auth, self._token, self._ca_file = auth, token, ca_file
        self._timeout, self._setting, self._explain = timeout or TIMEOUT, setting, explain
        self._client: httpx.Client | None = None

    def owns(self, url: str | httpx.URL) -> bool:
        """Whether an absolute URL has this origin."""
        try:
            return _origin(httpx.URL(url)) == _origin(self._root)
        except httpx.InvalidURL:
            return False

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> httpx.Response:
        return self.request("GET", path, params=params)

    def request(
        self, method: str, path: str, *, repeatable: bool | None = None, **content: Any
    ) -> httpx.Response:
        """`path` starts at `url`, or with a slash at its origin, or is a URL of that origin.

        `content` is httpx's `params`, `headers`, `json`, `data` or `files`, or `upload` with an
        Attachment to stream as the body. Only a request that is `repeatable`, as a read is, is
        sent again when it may have arrived.
        """
        upload = content.get("upload")
        if upload is None or upload.size is not None:
            return self._exchange(method, path, repeatable, content, stream=False)
        # Many servers take a body of unknown length for an empty one.
        with _spooled(upload) as content["upload"]:
            return self._exchange(method, path, repeatable, content, stream=False)

    def download(self, path: str, media_type: str = "") -> Callable[[], Iterator[bytes]]:
        """An Attachment's `source`. Whatever keeps this one file away fails only its item.

        With the file's `media_type`, a web page in its place is a failure too.
        """

        def chunks() -> Iterator[bytes]:
            # A `.gz` file that is sent with a Content-Encoding must stay as it is.
            plain = {"headers": {"Accept-Encoding": "identity"}}
            try:
                reply = self._exchange("GET", path, True, plain, stream=True)
            except Away:
                raise
            except Stop as refusal:
                raise ItemError(str(refusal)) from None
            with closing(reply), self._transport(repeatable=True):
                is_page = reply.headers.get("Content-Type", "").startswith("text/html")
                if is_page and media_type and "html" not in media_type:
                    raise ItemError(f"{_shown(self._locate(path))} gives a web page, not the file.")
                packed = reply.url.path.endswith((".gz", ".tgz", ".svgz"))
                yield from (reply.iter_raw if packed else reply.iter_bytes)(CHUNK_SIZE)

        return chunks

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def _exchange(
        self, method: str, path: str, repeatable: bool | None, content: dict[str, Any], stream: bool
    ) -> httpx.Response:
        if repeatable is None:
            repeatable = method in ("GET", "HEAD", "OPTIONS")
        url = self._locate(path)
        attempt = 0
        while True:
            fencing.check()
            try:
                return self._attempt(self._build(method, url, **content), repeatable, stream)
            except Retry as fault:
                attempt += 1
                if isinstance(fault, Unsure) or attempt == ATTEMPTS:
                    raise
                time.sleep(_FIRST_WAIT * 2 ** (attempt - 1) if fault.after is None else fault.after)

    def _locate(self, path: str) -> httpx.URL:
        try:
            url = self._root.join(path)
        except (httpx.InvalidURL, ValueError):
            raise ItemError(f"{path!r} is not a URL.") from None
        if not self.owns(url):
            raise Elsewhere(f"{_shown(url)} is not on {self.url}, so Motion does not request it.")
        return url.copy_with(userinfo=b"")

    def _build(
        self, method: str, url: httpx.URL, upload: Attachment | None = None, **content: Any
    ) -> httpx.Request:
        if params := content.pop("params", None):
            url = url.copy_merge_params(params)
        if upload is not None:
            length = {"Content-Length": str(upload.size)}
            content |= {"content": _body(upload), "headers": content.get("headers", {}) | length}
        return self._connection().build_request(method, url, **content)

    def _attempt(self, request: httpx.Request, repeatable: bool, stream: bool) -> httpx.Response:
        for _ in range(_MOST_REDIRECTS):
            with self._transport(repeatable):
                reply = self._connection().send(request, stream=stream)
            if not stream:
                # A reply and its stream refer to each other, which keeps large bodies in memory.
                reply.stream = httpx.ByteStream(b"")
            if reply.is_success:
                return reply
            reply.close()
            if reply.next_request is None:
                raise self._fault(reply, repeatable, stream)
            request = self._follow(request, reply.next_request)
        raise Stop(f"{_shown(request.url)} redirects without end. Check `{self._setting}`.")

    def _follow(self, request: httpx.Request, following: httpx.Request) -> httpx.Request:
        # A write that is redirected turns into a read, or has lost its body.
        if self.owns(following.url) and request.method in ("GET", "HEAD", "OPTIONS"):
            return following
        below = _shown(request.url).removeprefix(self.url)
        root = _shown(following.url).removesuffix(below).rstrip("/")
        raise Elsewhere(
            f"{_shown(request.url)} redirects to {_shown(following.url)}, which Motion does not "
            f"follow. If that is the right place, set `{self._setting}` to {root}."
        )

    def _fault(self, reply: httpx.Response, repeatable: bool, streamed: bool) -> Exception:
        status = reply.status_code
        words = "" if streamed else self._explain(reply)
        said = f"{_shown(reply.url)} answered {status} {httpx.codes.get_reason_phrase(status)}"
        message = self._scrub(f"{said.rstrip()}: {words}" if words else f"{said.rstrip()}.")
        if status in _GATEWAY and not repeatable:
            return Unsure(message, retry_after(reply))
        if status in _BUSY + _GATEWAY:
            return Retry(message, retry_after(reply))
        if status == 401:
            return Unauthorised(f"{message} Check the connector's credentials.", reply)
        return Rejected(message, reply)

    @contextmanager
    def _transport(self, repeatable: bool) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            cause = self._scrub(str(error).rstrip(".") or type(error).__name__)
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                raise Stop(
                    f"The certificate of {self.url} cannot be trusted: {cause}. If an authority "
                    "of your own signed it, name that one's certificate in `ca_file`."
                ) from None
            if isinstance(error, _UNSENT):
                raise Away(f"Cannot reach {self.url}: {cause}.") from None
            lost = Retry if repeatable else Unsure
            raise lost(f"No complete answer came from {self.url}: {cause}.") from None

    def _connection(self) -> httpx.Client:
        if self._client is None:
            bearer = {"Authorization": f"Bearer {self._token}"} if self._token else {}
            if not all(re.fullmatch(r"[ -~]*[!-~]", value) for value in bearer.values()):
                raise Stop("The token has a line break or another stray character. Copy it again.")
            self._client = httpx.Client(
                auth=self._auth,
                headers={"User-Agent": "Motion"} | bearer,
                verify=trust(self._ca_file) if self._root.scheme == "https" else _NO_TRUST,
                timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, 15)),
                # A proxy that the environment names is not a host that the settings name.
                trust_env=False,
            )
        return self._client

    def _scrub(self, text: str) -> str:
        for secret in filter(None, (self._token, self._auth and self._auth[1])):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "(hidden)", text)
        return text


# Loading the authorities takes longer than a request, and plain HTTP needs none.
_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def trust(ca_file: Path | None) -> ssl.SSLContext:
    """The public authorities, those of this machine, and the one in `ca_file`."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise Stop(f"ca_file: Cannot read certificates from {ca_file}: {error}.") from None
    return context


@contextmanager
def _spooled(upload: Attachment) -> Iterator[Attachment]:
    with TemporaryFile() as spool:
        try:
            spool.writelines(upload.chunks())
        except OSError as error:
            raise ItemError(f"Cannot keep the file for its upload: {error.strerror}.") from None

        def chunks() -> Iterator[bytes]:
            spool.seek(0)
            return iter(lambda: spool.read(CHUNK_SIZE), b"")

        yield Attachment(upload.name, chunks, upload.size)


def _body(upload: Attachment) -> Iterator[bytes]:
    """The last chunk waits for the checksum, so that no server gets the whole of a damaged file."""
    held, sent, size = b"", 0, upload.size or 0
    for chunk in upload.chunks():
        sent += len(chunk)
        if chunk and sent <= size:
            yield held
            held = chunk
    yield held


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _shown(url: httpx.URL) -> str:
    """Without what may hold a secret."""
    return unquote(str(url.copy_with(userinfo=b"", query=None, fragment=None)))


def retry_after(reply: httpx.Response) -> float | None:
    text = reply.headers.get("Retry-After", "").strip()
    try:
        if text.isdecimal():
            return min(float(text), LONGEST_WAIT)
        wait = (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return None
    return min(max(wait, 0), LONGEST_WAIT)
