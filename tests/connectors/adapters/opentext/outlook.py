"""Writes a small Outlook message, by [MS-OXMSG] and [MS-CFB]."""

import struct

_END, _FREE, _FAT = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def message(subject, to, files):
    header = struct.pack("<8x4I8x", 0, len(files), 0, len(files))
    root = _storage(header, {0x0037: subject, 0x0E04: to})
    for number, (name, content) in enumerate(files.items()):
        attachment = _storage(bytes(8), {0x3707: name, 0x3701: content})
        root[f"__attach_version1.0_#{number:08X}"] = attachment
    return _compound_file(root)


def _storage(header, properties):
    streams = {}
    for id, value in properties.items():
        type, data = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
        header += struct.pack("<2H3I", type, id, 6, len(data), 0)
        streams[f"__substg1.0_{id:04X}{type:04X}"] = data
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
