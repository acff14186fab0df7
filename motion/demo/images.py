"""Small PNG files, made without an imaging library."""

import struct
import zlib
from random import Random

WIDTH, HEIGHT = 48, 32


def gradient(random: Random) -> bytes:
    """A picture that fades from one random colour at its top to another at its bottom."""
    channels = list(zip(random.randbytes(3), random.randbytes(3), strict=True))
    colours = (
        bytes(top + (bottom - top) * y // HEIGHT for top, bottom in channels) for y in range(HEIGHT)
    )
    unfiltered_rows = b"".join(b"\0" + colour * WIDTH for colour in colours)
    eight_bit_rgb = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + _chunk(b"IHDR", eight_bit_rgb)
        + _chunk(b"IDAT", zlib.compress(unfiltered_rows))
        + _chunk(b"IEND", b"")
    )


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
