"""The SMB 2 requests that Motion sends, and what their replies hold (MS-SMB2 2.2, MS-FSCC 2.4).

Replies are read here, since smbprotocol rounds times to microseconds.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from smbprotocol import open as smb
from smbprotocol.create_contexts import SMB2CreateContextRequest
from smbprotocol.ioctl import CtlCode, SMB2IOCTLRequest

from connectors.adapters.smb import descriptors as nt

Request = Any
# In a chain of requests, the file that the first one opens.
OPENED = b"\xff" * 16
# What other clients may do meanwhile.
ANYTHING, NOTHING = 0x7, 0x0
DIRECTORY, REPARSE_POINT = 0x10, 0x400
# Options: what it must be, and to open a link itself.
A_FOLDER, A_FILE, UNFOLLOWED = 0x1, 0x40, 0x200000

_FILE, _VOLUME, _SECURITY = 1, 2, 3
_OWNER, _LIST = 0x1, 0x4
_HEADER_SIZE, _BUFFER = 64, 65535
_UNIX_EPOCH = 116_444_736_000_000_000
_DFS_TAG, _STANDS_FOR_ANOTHER = 0x8000000A, 0x20000000


class Facts(NamedTuple):
    """The times are in nanoseconds since 1970."""

    created: int
    modified: int
    changed: int
    size: int
    attributes: int
    number: int
    name: str = ""
    reparse_tag: int = 0

    @property
    def is_link(self) -> bool:
        """Other reparse points, as of deduplication, only say how a file is stored."""
        leads_away = self.reparse_tag == _DFS_TAG or self.reparse_tag & _STANDS_FOR_ANOTHER
        return bool(self.attributes & REPARSE_POINT and leads_away)


def _request(kind: type, **fields: object) -> Request:
    request = kind()
    for name, value in fields.items():
        request[name] = value
    return request


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def _text(data: bytes, at: int, size: int) -> str:
    return data[at : at + size].decode("utf-16-le", "surrogatepass")


def _nanoseconds(*times: int) -> list[int]:
    return [(time - _UNIX_EPOCH) * 100 for time in times]


def create(
    path: str,
    access: int,
    options: int = UNFOLLOWED,
    *,
    sharing: int = ANYTHING,
    new: bool = False,
    descriptor: bytes | None = None,
    numbered: bool = False,
) -> Request:
    contexts = [(b"SecD", descriptor)] * bool(descriptor) + [(b"QFid", b"")] * numbered
    return _request(
        smb.SMB2CreateRequest,
        impersonation_level=smb.ImpersonationLevel.Impersonation,
        desired_access=access,
        share_access=sharing,
        create_disposition=2 if new else 1,
        create_options=options,
        buffer_path=_utf16(path or "\0"),
        buffer_contexts=SMB2CreateContextRequest.pack_multiple(
            [_request(SMB2CreateContextRequest, buffer_name=n, buffer_data=d) for n, d in contexts]
        ),
    )


def handle_in(reply: bytes) -> bytes:
    return reply[64:80]


def facts_in(reply: bytes) -> Facts:
    """Of the reply to `create`."""
    created, modified, changed, size, attributes = struct.unpack_from("<q8xqq8xQI", reply, 8)
    number, at = 0, reply.find(b"QFid", 88)
    if at > 0:
        (offset,) = struct.unpack_from("<H", reply, at - 6)
        (number,) = struct.unpack_from("<Q", reply, at - 16 + offset)
    created, modified, changed = _nanoseconds(created, modified, changed)
    return Facts(created, modified, changed, size, attributes, number)


def close(handle: bytes = OPENED) -> Request:
    return _request(smb.SMB2CloseRequest, file_id=handle)


def flush(handle: bytes) -> Request:
    return _request(smb.SMB2FlushRequest, file_id=handle)


def read(handle: bytes, offset: int, length: int) -> Request:
    return _request(
        smb.SMB2ReadRequest, file_id=handle, offset=offset, length=length, padding=b"\x50"
    )


def data_in(reply: bytes) -> bytes:
    at, size = struct.unpack_from("<BxI", reply, 2)
    return reply[at - _HEADER_SIZE : at - _HEADER_SIZE + size]


def write(handle: bytes, offset: int, data: bytes) -> Request:
    return _request(smb.SMB2WriteRequest, file_id=handle, offset=offset, buffer=data)


def count_in(reply: bytes) -> int:
    return int.from_bytes(reply[4:8], "little")


def _query(handle: bytes, kind: int, what: int, parts: int = 0) -> Request:
    return _request(
        smb.SMB2QueryInfoRequest,
        file_id=handle,
        info_type=kind,
        file_info_class=what,
        additional_information=parts,
        output_buffer_length=_BUFFER,
    )


def answer_in(reply: bytes) -> bytes:
    """Of the reply to any query."""
    at, size = struct.unpack_from("<HI", reply, 2)
    return reply[at - _HEADER_SIZE : at - _HEADER_SIZE + size]


def _records(reply: bytes) -> Iterator[tuple[bytes, int]]:
    data, at = answer_in(reply), 0
    while data:
        yield data, at
        if not (step := int.from_bytes(data[at : at + 4], "little")):
            return
        at += step


def query_descriptor(handle: bytes = OPENED) -> Request:
    return _query(handle, _SECURITY, 0, _OWNER | _LIST)


def query_volume() -> Request:
    return _query(OPENED, _VOLUME, 5)


def keeps_lists(reply: bytes) -> bool:
    return bool(answer_in(reply)[0] & 0x8)


def query_streams() -> Request:
    return _query(OPENED, _FILE, 22)


def streams_in(reply: bytes) -> list[str]:
    """The names of a file's alternate data streams."""
    names = (_text(d, at + 24, *struct.unpack_from("<I", d, at + 4)) for d, at in _records(reply))
    return sorted(filter(None, (name.removesuffix(":$DATA")[1:] for name in names)))


def query_folder(handle: bytes, pattern: str = "*") -> Request:
    return _request(
        smb.SMB2QueryDirectoryRequest,
        file_id=handle,
        file_information_class=38,
        output_buffer_length=_BUFFER,
        buffer=_utf16(pattern),
    )


def listed_in(reply: bytes) -> Iterator[Facts]:
    for data, at in _records(reply):
        *times, size, attributes, length, tag, number = struct.unpack_from(
            "<q8xqqQ8xIII4xQ", data, at + 8
        )
        if (name := _text(data, at + 80, length)) not in (".", ".."):
            created, modified, changed = _nanoseconds(*times)
            yield Facts(created, modified, changed, size, attributes, number, name, tag)


def _set(handle: bytes, kind: int, what: int, data: bytes, parts: int = 0) -> Request:
    return _request(
        smb.SMB2SetInfoRequest,
        file_id=handle,
        info_type=kind,
        file_info_class=what,
        additional_information=parts,
        buffer=data,
    )


def set_descriptor(descriptor: bytes) -> Request:
    return _set(OPENED, _SECURITY, 0, nt.without_owner(descriptor), _LIST)


def set_time(handle: bytes, modified_ns: int) -> Request:
    # Zero leaves a time as it is, and negative ones are commands.
    ticks = max(modified_ns // 100 + _UNIX_EPOCH, 1)
    return _set(handle, _FILE, 4, struct.pack("<16xq16x", ticks))


def rename(path: str, *, replace: bool) -> Request:
    name = _utf16(path)
    return _set(OPENED, _FILE, 10, struct.pack("<?15xI", replace, len(name)) + name + bytes(2))


def delete() -> Request:
    return _set(OPENED, _FILE, 13, b"\1")


def _control(handle: bytes, code: int, data: bytes) -> Request:
    return _request(
        SMB2IOCTLRequest,
        file_id=handle,
        ctl_code=code,
        flags=1,
        max_output_response=_BUFFER,
        buffer=data,
    )


def transceive(handle: bytes, data: bytes) -> Request:
    """Write to a named pipe, and read its answer."""
    return _control(handle, CtlCode.FSCTL_PIPE_TRANSCEIVE, data)


def ask_referral(question: bytes) -> Request:
    return _control(OPENED, CtlCode.FSCTL_DFS_GET_REFERRALS, question)


def output_in(reply: bytes) -> bytes:
    at, size = struct.unpack_from("<II", reply, 32)
    return reply[at - _HEADER_SIZE : at - _HEADER_SIZE + size]
