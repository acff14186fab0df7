"""What prose is made of, between reading it and writing it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from connectors.item import Item


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    href: str = ""
    # Elements such as `del` and `sup`, without which the text may say something else.
    marks: tuple[str, ...] = ()


@dataclass
class Paragraph:
    # `p`, `li` or a heading.
    tag: str
    # Texts with their style. A newline is a line break.
    runs: list[tuple[Style, str]]
    # The lists around an `li`, outermost first, each as `ul` or `ol` with a number of its own.
    lists: tuple[tuple[str, int], ...] = ()
    # The same for all paragraphs of one `li`.
    item: int = 0

    @property
    def has_marks(self) -> bool:
        return any(style.marks for style, _ in self.runs)

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.runs)


class Picture(NamedTuple):
    image: Item
    alt: str
    # One of Wagtail's own image formats.
    format: str = "fullwidth"


class Rich(NamedTuple):
    """Rich text that is ready."""

    text: str


class Raw(NamedTuple):
    """HTML that rich text cannot hold."""

    html: str


Part = Paragraph | Picture | Rich | Raw


@dataclass
class Losses:
    """What the result lacks, in words that follow `has no place for`."""

    meaning: set[str] = field(default_factory=set)
    looks: set[str] = field(default_factory=set)


class Places(Protocol):
    """What a body's URLs and ids have become on the target."""

    def item(self, kind: str, value: str) -> Item | None: ...

    def url(self, url: str) -> str: ...

    def link(self, url: str) -> Item | None:
        """The page or document that a link can name by id and lose nothing."""

    def copy(self, item: Item) -> Sequence[Part]:
        """The item's own body."""
