"""What Content Server holds."""

from dataclasses import dataclass, field
from enum import IntEnum

PASSWORD = "correct horse"

RIGHTS = (
    *("see", "see_contents", "modify", "edit_attributes", "add_items", "reserve"),
    *("add_major_version", "delete_versions", "delete", "edit_permissions"),
)
ALL = frozenset(RIGHTS)
READ = frozenset(RIGHTS[:2])
WRITE = frozenset(RIGHTS[:7])


class Type(IntEnum):
    FOLDER = 0
    SHORTCUT = 1
    CATEGORY = 131
    CATEGORY_FOLDER = 132
    CATEGORIES_VOLUME = 133
    COMPOUND_DOCUMENT = 136
    URL = 140
    ENTERPRISE_WORKSPACE = 141
    DOCUMENT = 144
    CLASSIFICATION_TREE = 196
    CLASSIFICATION_VOLUME = 198
    CLASSIFICATION = 199
    PHYSICAL_ITEM = 411
    PHYSICAL_ITEM_CONTAINER = 412
    PHYSICAL_ITEM_BOX = 424
    RM_CLASSIFICATION = 551
    EMAIL = 749
    EMAIL_FOLDER = 751

    @property
    def label(self):
        return self.name.replace("_", " ").title()


VERSIONED = {Type.DOCUMENT, Type.EMAIL}
PHYSICAL = {Type.PHYSICAL_ITEM, Type.PHYSICAL_ITEM_CONTAINER, Type.PHYSICAL_ITEM_BOX}
LEAVES = {*VERSIONED, Type.SHORTCUT, Type.CATEGORY, Type.URL, Type.PHYSICAL_ITEM}


@dataclass(eq=False)
class Member:
    id: int
    name: str
    is_group: bool = False
    # A system administrator passes every check of permissions.
    is_admin: bool = False
    members: list = field(default_factory=list, repr=False)

    def includes(self, other):
        return self is other or any(each.includes(other) for each in self.members)


@dataclass(frozen=True)
class File:
    content: bytes
    name: str = ""
    mime_type: str = "application/octet-stream"


@dataclass
class Version:
    id: int
    number: int
    major: int
    minor: int
    file: File
    created: str
    owner: Member
    description: str = ""
    external: dict = field(default_factory=dict)
    # Files by rendition type.
    renditions: dict = field(default_factory=dict)
    # What the node's were when the next version came.
    categories: dict = field(default_factory=dict)


@dataclass(eq=False)
class Node:
    id: int
    type: Type
    name: str
    parent: "Node | None" = field(repr=False)
    created: str
    creator: Member
    modified: str
    modifier: Member
    owner: Member | None
    group: Member | None
    # Rights by "owner", "group", "public" or a Member. An entry that was removed is absent.
    acl: dict = field(repr=False)
    description: str = ""
    hidden: bool = False
    reserved_by: Member | None = None
    external: dict = field(default_factory=dict)
    # By name, as the server compares names.
    children: dict = field(default_factory=dict, repr=False)
    versions: list = field(default_factory=list, repr=False)
    last_version_number: int = 0
    # Major and minor versions: a document's own, or a folder's default for new documents.
    advanced: bool = False
    # By category id, values by keys such as "7_2" or "7_3_1_4".
    categories: dict = field(default_factory=dict)
    # Ids of the categories that new children do not get.
    uninherited: set = field(default_factory=set)
    # A category's own.
    attributes: tuple = ()
    original_id: int | None = None
    url: str | None = None
    # In a compound document, where 0 is the master.
    order: int | None = None
    classifications: list = field(default_factory=list)
    # Records management details, with class_id.
    record: dict = field(default_factory=dict)
    record_edits: int = 0
    # Comments by (type, id of the other node).
    xrefs: dict = field(default_factory=dict)
    # A physical item's details, with box and locator once it has them.
    physical: dict = field(default_factory=dict)

    @property
    def is_container(self):
        return self.type not in LEAVES

    @property
    def lineage(self):
        """From the volume down to this node."""
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def path(self):
        return "/" + "/".join(each.name for each in self.lineage[1:])

    @property
    def contents(self):
        return [version.file.content for version in self.versions]

    @property
    def labels(self):
        return [self.label(version) for version in self.versions]

    def label(self, version):
        return f"{version.major}.{version.minor}" if self.advanced else str(version.number)

    def walk(self):
        yield self
        for child in list(self.children.values()):
            yield from child.walk()

    def holder(self, key):
        """Whom an entry of the list is for. For public access, nobody in particular."""
        return {"owner": self.owner, "group": self.group, "public": None}.get(key, key)

    def rights_of(self, user):
        """A node has a list of its own: what its folders allow does not matter."""
        if user.is_admin:
            return ALL
        held = (r for key, r in self.acl.items() if (self.holder(key) or user).includes(user))
        return frozenset().union(*held)
