"""What a request does about an answer that takes every item to work out."""

from random import Random

# Up to so many items it reads them all. Above, it samples them or leaves the answer for afterwards.
READ_AT_ONCE = 10_000
SAMPLE = 1000


def is_many(items: int) -> bool:
    return items > READ_AT_ONCE


def sample(base: int, length: int) -> list[int]:
    """Of a range of keys. It is the same each time, so that its pages fit together."""
    return sorted(Random(length).sample(range(base, base + length), min(SAMPLE, length)))
