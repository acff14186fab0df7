"""Which entries of a ZIP file are safe to unpack."""

from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipInfo


def is_bounded(entry: ZipInfo) -> bool:
    """zipfile unpacks bzip2 and LZMA with no limit for each step, so kilobytes can fill memory."""
    return entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)
