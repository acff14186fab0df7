"""Requests to one bucket, from any thread. Each failure says what the engine does next.

They go to s3fs's client, not through its paths, which would tidy keys such as `a//b`, and would
retry a conditional write that has already happened.
"""

import asyncio
import errno
import io
import os
import ssl
import threading
from collections.abc import Coroutine, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
from aiobotocore.httpsession import AIOHTTPSession
from aiobotocore.session import AioSession
from botocore import exceptions as boto
from botocore.handlers import add_expect_header
from botocore.loaders import create_loader
from s3fs import S3FileSystem

from connectors.errors import Away, Retry, Stop
from connectors.http import trust
from connectors.item import CHUNK_SIZE

_BROKEN = (
    *(boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError),
    *(aiohttp.ClientError, TimeoutError),
)
_KEYS = "Check access_key and secret_key, or the AWS_* variables or profile."
_REGION = "Check `region` and `endpoint`."
_REMEDIES = {
    "InvalidAccessKeyId": _KEYS,
    "SignatureDoesNotMatch": _KEYS,
    "InvalidToken": "Check session_token.",
    "ExpiredToken": "Renew the temporary keys.",
    "RequestTimeTooSkewed": "Set this machine's clock.",
    "AuthorizationHeaderMalformed": _REGION,
    "PermanentRedirect": _REGION,
    "NotImplemented": "If the server has no conditional writes, set `conditional_writes: false`.",
}
_ERRNOS = {403: errno.EACCES, 404: errno.ENOENT, 412: errno.EEXIST}
# Shared, since reading botocore's descriptions of S3 takes longer than fifty requests.
_LOADER = create_loader()


class Client:
    """Has an event loop of its own, so that a forked runner inherits nothing that it needs."""

    def __init__(self, settings: Mapping[str, Any], bucket: str) -> None:
        self.bucket, self.endpoint = bucket, settings["endpoint"] or "S3"
        self._settings = settings
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="s3", daemon=True)
        self._thread.start()
        self._s3: Any = None
        self._closing = threading.Lock()
        self._is_closed = False
        try:
            self._run(self._open())
        except BaseException:
            self.close()
            raise

    def call(self, operation: str, **parameters: Any) -> Any:
        body = None
        if "Body" in parameters:
            body = parameters["Body"] = io.BytesIO(parameters["Body"])
        return self._run(getattr(self._s3, operation)(Bucket=self.bucket, **parameters), body)

    def make_bucket(self) -> None:
        region = self._s3.meta.region_name
        # Amazon refuses to be told its first region.
        is_first = region in ("us-east-1", "aws-global", None)
        place = {} if is_first else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        self.call("create_bucket", **place)

    @contextmanager
    def reading(self, body: Any) -> Iterator[Iterator[bytes]]:
        try:
            yield iter(lambda: self._run(_read(body)), b"")
        finally:
            # The loop may be closed by now.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(body.close)

    def close(self) -> None:
        with self._closing:
            if self._is_closed:
                return
            self._is_closed = True
        wait([asyncio.run_coroutine_threadsafe(self._close(), self._loop)], 5)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _open(self) -> None:
        settings = self._settings
        session = _session(settings)
        ca_file = settings["ca_file"] or session.get_config_variable("ca_bundle")
        # Loading the authorities is slow, and plain HTTP needs none.
        is_plain = settings["endpoint"].startswith("http:")
        files = S3FileSystem(
            asynchronous=True,
            skip_instance_cache=True,
            session=session,
            endpoint_url=settings["endpoint"] or None,
            key=settings["access_key"] or None,
            secret=settings["secret_key"] or None,
            token=settings["session_token"] or None,
            anon=settings["anonymous"],
            client_kwargs={"verify": not is_plain},
            config_kwargs={
                "http_session_cls": AIOHTTPSession if is_plain else _trusting(trust(ca_file)),
                "connect_timeout": settings["timeout"],
                "read_timeout": settings["timeout"],
                "max_pool_connections": 2 * settings["transfers"] + 2,
                "retries": {"total_max_attempts": 1},
                "proxies": {},
                "parameter_validation": False,
                # Many servers do not know Amazon's newer checksums. Uploads carry an MD5.
                "request_checksum_calculation": "when_required",
                "response_checksum_validation": "when_required",
            },
        )
        try:
            self._s3 = await files.set_session()
        except ValueError:
            # Its text quotes the URL, which may hold a password.
            raise Stop("The AWS_* variables or the profile name no valid endpoint.") from None
        self.endpoint = self._s3.meta.endpoint_url
        # Asking before each upload whether it is welcome doubles the round trips.
        self._s3.meta.events.unregister("before-call.s3", add_expect_header)
        # After a redirect that names no region, botocore would ask for the bucket's without end.
        self._s3.head_bucket = _no_region

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        if self._s3:
            await self._s3.close()

    def _run(self, work: Coroutine[Any, Any, Any], body: io.BytesIO | None = None) -> Any:
        with self._closing:
            if self._is_closed:
                work.close()
                raise Away(f"The connection to {self.endpoint} was closed.")
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        # aiohttp starts to count silence only once the body is sent.
        position = 0
        with self._translating():
            while body and not wait([future], self._settings["timeout"]).done:
                if position == (position := body.tell()):
                    future.cancel()
                    raise TimeoutError
            return future.result()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except boto.ClientError as error:
            raise self._refusal(error.response) from None
        except boto.SSLError as error:
            cause = error.kwargs["error"]
            if not isinstance(cause, aiohttp.ClientConnectorCertificateError):
                raise Stop(f"{self.endpoint} does not speak TLS. Check `endpoint`.") from None
            raise Stop(
                f"The certificate of {self.endpoint} is not trusted: "
                f"{getattr(cause.certificate_error, 'verify_message', cause)}. "
                "For a private authority, give its certificate as `ca_file`."
            ) from None
        except _BROKEN:
            raise Away(f"{self.endpoint} does not answer, or broke the connection.") from None
        except boto.BotoCoreError as error:
            raise Stop(f"Cannot use {self.endpoint}: {error}") from None

    def _refusal(self, reply: Mapping[str, Any]) -> Exception:
        status = reply["ResponseMetadata"]["HTTPStatusCode"]
        code, message = (reply.get("Error", {}).get(name) for name in ("Code", "Message"))
        said = " ".join(filter(None, [code or str(status), message and f"({message[:200]})"]))
        if remedy := _REMEDIES.get(code, _REGION if 300 <= status < 400 else None):
            return Stop(f"{self.endpoint} answered {code}. {remedy}")
        if status in (502, 503, 504) and code != "SlowDown":
            return Away(f"{self.endpoint} is not available: {said}.")
        if status >= 500 or status in (409, 429) or code in ("RequestTimeout", "BadDigest"):
            return Retry(f"{self.endpoint} answered {said}.")
        if code == "InvalidObjectState":
            return OSError(errno.EIO, "it is archived, and has to be restored first")
        return OSError(_ERRNOS.get(status, errno.EIO), f"the server answered {said}")


def _session(settings: Mapping[str, Any]) -> AioSession:
    session = AioSession(profile=settings["profile"] or None)
    session.register_component("data_loader", _LOADER)
    # Under `auto`, botocore would ask the instance's metadata service for its region.
    session.set_config_variable("defaults_mode", "legacy")
    # Parsing its times would be most of a listing's cost, and nothing needs them there.
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=str)
    if region := settings["region"] or os.environ.get("AWS_REGION"):
        session.set_config_variable("region", region)
    if not settings["machine_role"]:
        # Not removed from the chain, since a profile's `credential_source` leads to them too.
        for name in ("container-role", "iam-role"):
            session.get_component("credential_provider").get_provider(name).load = _no_keys
    return session


def _trusting(context: ssl.SSLContext) -> type:
    """botocore itself takes only a file, which would replace all other authorities."""

    class Trusting(AIOHTTPSession):
        def _get_ssl_context(self) -> ssl.SSLContext:
            return context

    return Trusting


def _no_keys() -> None:
    raise Stop(
        "There are no keys for S3. Give access_key and secret_key, AWS_ACCESS_KEY_ID and "
        "AWS_SECRET_ACCESS_KEY, or a profile; or set `machine_role` or `anonymous`."
    )


async def _no_region(**parameters: Any) -> dict[str, Any]:
    return {"ResponseMetadata": {"HTTPHeaders": {}}}


async def _read(body: Any) -> bytes:
    pieces, size = [], 0
    while size < CHUNK_SIZE and (piece := await body.read(CHUNK_SIZE - size)):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces)
