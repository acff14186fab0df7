"""Writes a small Outlook message, by [MS-OXMSG] and [MS-CFB]."""

import struct
from datetime import datetime

_END, _FREE, _FAT = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def message(subject, to, files):
    attached = [{0x3707: name, 0x3701: content} for name, content in files.items()]
    return file({0x0037: subject, 0x0E04: to}, attachments=attached)


def file(properties, recipients=(), attachments=()):
    """Properties are by id: a text, bytes, a number, a time, `Ansi` bytes, or `embedded`."""
    return _compound_file(_message(32, properties, recipients, attachments))


def embedded(properties, recipients=(), attachments=()):
    return _message(24, properties, recipients, attachments)


class Ansi(bytes):
    pass


def _message(header, properties, recipients, attachments):
    counts = struct.pack("<8x4I", *[len(recipients), len(attachments)] * 2)
    root = _storage(counts.ljust(header, b"\0"), properties)
    for kind, objects in (("recip", recipients), ("attach", attachments)):
        for number, each in enumerate(objects):
            root[f"__{kind}_version1.0_#{number:08X}"] = _storage(bytes(8), each)
    return root


def _storage(header, properties):
    streams = {}
    for id, value in properties.items():
        kind = {str: 0x1F, Ansi: 0x1E, bytes: 0x102, int: 3, datetime: 0x40, dict: 0xD}[type(value)]
        if isinstance(value, datetime):
            value = int(value.timestamp() + 11644473600) * 10**7
        if not isinstance(value, int):
            data = value.encode("utf-16-le") if isinstance(value, str) else value
            streams[f"__substg1.0_{id:04X}{kind:04X}"], value = data, len(data)
        header += struct.pack("<2HIQ", kind, id, 6, value)
    return streams | {"__properties_version1.0": header}


def _compound_file(root):
    """Every stream is small, so all lie in the mini stream."""
    entries, mini, mini_table = [], bytearray(), []
    sectors, table = bytearray(), [_FAT]

    def allocate(data, size, into, chain):
        start, count = len(chain), -(-len(data) // size)
        chain += [*range(start + 1, start + count), _END]
        into += data.ljust(count * size, b"\0")
        return start

    def add(name, value, type):
        entries.append(entry := {"name": name, "type": type, "right": _FREE, "child": _FREE})
        if type == 2:
            entry |= {"start": allocate(value, 64, mini, mini_table), "size": len(value)}
            return
        link = (entry, "child")
        for inner, held in value.items():
            link[0][link[1]] = index = len(entries)
            add(inner, held, 1 if isinstance(held, dict) else 2)
            link = (entries[index], "right")

    add("Root Entry", root, 5)
    entries[0] |= {"start": allocate(bytes(mini), 512, sectors, table), "size": len(mini)}
    directory = b"".join(
        struct.pack(
            "<64sH2B3I36xIQ",
            name := each["name"].encode("utf-16-le"),
            *(len(name) + 2, each["type"], 1, _FREE, each["right"], each["child"]),
            *(each.get("start", 0), each.get("size", 0)),
        )
        for each in entries
    )
    starts = [allocate(data, 512, sectors, table) for data in (directory, _table(mini_table))]
    head = struct.pack(
        "<8s16x5H6x9I",
        *(bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6),
        *(0, 1, starts[0], 0, 4096, starts[1], 1, _END, 0),
    )
    return head + _table([0])[: 512 - len(head)] + _table(table) + sectors


def _table(numbers):
    return struct.pack("<128I", *numbers, *[_FREE] * (128 - len(numbers)))
