"""Stand-ins for the media of a WordPress export: small files of the right type, each different."""

import struct
from pathlib import Path
from random import Random
from urllib.parse import unquote, urlsplit

from lxml import etree

from motion.demo.images import gradient

# The first JPEG files get these sizes. WordPress scales the first down to 2,560 pixels, and makes
# several copies of each. It makes none of the rest.
LARGE = [(2640, 400), (1200, 800), (640, 480)]
SMALL = (144, 96)


def make_uploads(export: Path, folder: Path) -> dict[str, Path]:
    """Fill `folder` as the site's own uploads folder was. Returns the files by their URLs."""
    files, sizes = {}, iter(LARGE)
    for element in etree.parse(export).iterfind("channel/item/{*}attachment_url"):
        url = element.text.strip()
        name = unquote(urlsplit(url).path).rpartition("/uploads/")[2].lstrip("/")
        files[url] = path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_jpeg = path.suffix.lower() in (".jpg", ".jpeg")
        path.write_bytes(jpeg(Random(name), *next(sizes, SMALL)) if is_jpeg else stand_in(name))
    return files


def stand_in(name: str) -> bytes:
    """A small file of the type that the name's ending says, and else text."""
    random = Random(name)
    match Path(name).suffix.lower():
        case ".jpg" | ".jpeg":
            return jpeg(random, *SMALL)
        case ".png":
            return gradient(random)
        case ".gif":
            return _gif(random)
        case ".mp3":
            silent_frame = b"\xff\xfb\x90\x00".ljust(417, b"\0")
            return silent_frame * 8 + b"TAG" + random.randbytes(15).hex().encode().ljust(125, b"\0")
        case ".mov" | ".mp4" as ending:
            brand = b"qt  " if ending == ".mov" else b"mp42"
            return _box(b"ftyp", brand + bytes(4) + brand) + _box(b"mdat", random.randbytes(64))
        case ".pdf":
            return f"%PDF-1.4\n% {name}\ntrailer\n<<>>\n%%EOF\n".encode()
    return f"A stand-in for {name}\n".encode()


def jpeg(random: Random, width: int, height: int) -> bytes:
    """Stripes that fade from one colour to another. Each block of 8 by 8 pixels is plain."""
    columns, rows = -(-width // 8), -(-height // 8)
    ends = [(random.randint(-60, 60), random.randint(-60, 60)) for _ in "YUV"]
    bits, above = "", [0, 0, 0]
    for row in range(rows):
        colour = [top + (bottom - top) * row // rows for top, bottom in ends]
        bits += "".join(_block(now - before) for now, before in zip(colour, above, strict=True))
        bits += _block(0) * 3 * (columns - 1)
        above = colour
    bits += "1" * (-len(bits) % 8)
    segments = [
        (0xE0, b"JFIF\0\1\1\0\0\1\0\1\0\0"),
        (0xDB, b"\0" + b"\x08" * 64),
        (0xC0, struct.pack(">BHH", 8, height, width) + b"\3\1\x11\0\2\x11\0\3\x11\0"),
        # Four bits for the length of a block's step in colour, and one for the block's end.
        (0xC4, b"\0" + b"\0\0\0\x0c".ljust(16, b"\0") + bytes(range(12))),
        (0xC4, b"\x10" + b"\1".ljust(16, b"\0") + b"\0"),
        (0xDA, b"\3\1\0\2\0\3\0\0\x3f\0"),
    ]
    head = b"".join(
        struct.pack(">BBH", 0xFF, mark, len(data) + 2) + data for mark, data in segments
    )
    picture = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    return b"\xff\xd8" + head + picture + b"\xff\xd9"


def _block(step: int) -> str:
    length = step.bit_length()
    digits = f"{step if step > 0 else step + 2**length - 1:0{length}b}" if step else ""
    return f"{length:04b}{digits}0"


def _gif(random: Random) -> bytes:
    width, height = 48, 32
    # A code that clears the table before each row keeps all codes at one byte.
    rows = b"".join(bytes([width + 1, 0x80, *[row] * width]) for row in range(height))
    screen = struct.pack("<HHBBB", width, height, 0xF6, 0, 0) + random.randbytes(3 * 128)
    image = struct.pack("<cHHHHBB", b",", 0, 0, width, height, 0, 7) + rows + b"\1\x81\0"
    return b"GIF89a" + screen + image + b";"


def _box(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data) + 8) + kind + data
