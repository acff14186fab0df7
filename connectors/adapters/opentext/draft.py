"""What a node should be. None leaves a part as it is."""

from dataclasses import dataclass, field

from connectors.adapters.opentext.access import Wish
from connectors.adapters.opentext.nodes import Categories
from connectors.adapters.opentext.physical import Physical
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.uploads import File


@dataclass
class Version:
    file: File
    comment: str = ""
    # Its time and author at the source, under the server's names.
    origin: Json = field(default_factory=dict)
    # None for a linear version.
    is_major: bool | None = None
    # A rule has said which kind it is, so the document cannot be of the other.
    insists: bool = False
    # As the source calls it.
    label: str = ""
    # What the source recorded, in the job's algorithm and encoding.
    checksum: str = ""
    renditions: dict[str, File] = field(default_factory=dict)


@dataclass
class Draft:
    subtype: int
    name: str
    # The names of its folders, unless it has a `parent`.
    folders: list[str] = field(default_factory=list)
    # Those named after a folder of the source. One that has to be made gets the item's `wish`.
    borrowed: set[str] = field(default_factory=set)
    parent: int | None = None
    description: str | None = None
    # Under the server's names: its dates and author at the source, and where it leads.
    origin: Json = field(default_factory=dict)
    wish: Wish | None = None
    categories: Categories = field(default_factory=dict)
    classifications: list[int] | None = None
    record: Json | None = None
    # An original: it inherits nothing, and loses the categories that it does not name.
    is_exact: bool = False
    # The login of the user who creates it, and each of its versions.
    user: str = ""
    version: Version | None = None
    physical: Physical | None = None
    # The folders of its shortcuts.
    shortcuts: list[list[str]] = field(default_factory=list)
    # A compound document's own content, and the nodes of its children.
    master: Version | None = None
    children: list[int] | None = None
    # What is extracted from an email.
    attachments: list[File] = field(default_factory=list)
    # For `Written`.
    altered: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
