"""The files of one document, put in the order of its versions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

from connectors.adapters.alfresco_bulk.names import Role, role_of
from connectors.documents.vocabulary import number_for
from connectors.errors import ItemError
from connectors.item import Item

Remark = Callable[[str], None]


@dataclass
class Version:
    """The files are items of the filesystem adapter."""

    # Empty for the files without a number.
    number: str
    content: Item | None = None
    sidecar: Item | None = None

    @property
    def key(self) -> int:
        """The number in its id."""
        return (self.number.isdigit() and int(self.number)) or number_for(self.number)

    @property
    def is_major(self) -> bool:
        return not _pair(self.number or "0")[1]


def history_of(owner: str, files: Iterable[Item], remark: Remark) -> list[Version]:
    """Oldest first."""
    roles = [(Role(owner) if file.name == owner else role_of(file.name), file) for file in files]
    numbers = sorted({role.number for role, _ in roles if role.number})
    # Only in a fraction does a leading zero mean something: 1.05 comes before 1.1.
    are_fractions = any(each.partition(".")[2].rstrip("0").startswith("0") for each in numbers)
    rank = _fraction if are_fractions else _pair
    if not are_fractions and sorted(numbers, key=_pair) != sorted(numbers, key=_fraction):
        remark("Version numbers are read as major.minor, so 1.9 comes before 1.10")
    versions: dict[tuple[Decimal, ...], Version] = {}
    for role, file in roles:
        key = rank(role.number) if role.number else (Decimal("Infinity"),)
        version = versions.setdefault(key, Version(role.number))
        part = "sidecar" if role.is_sidecar else "content"
        if other := getattr(version, part):
            raise ItemError(f"{other.path} and {file.path} are the same version. Renumber one.")
        setattr(version, part, file)
    return [versions[key] for key in sorted(versions)]


def _pair(number: str) -> tuple[Decimal, ...]:
    major, _, minor = number.partition(".")
    return Decimal(major), Decimal(minor or 0)


def _fraction(number: str) -> tuple[Decimal, ...]:
    return (Decimal(number),)
