"""Filling the server and looking into it, without requests. Paths start in Enterprise."""

import mimetypes
from functools import reduce

from tests.doubles.opentext import definitions
from tests.doubles.opentext.model import File, Member, Type
from tests.doubles.opentext.repository import Repository

_DEFAULT_ENTRIES = ("owner", "group", "public")


class Seeding(Repository):
    def add_group(self, name, *members):
        """Its members are the names of users and groups. Unknown users are added."""
        group = Member(self.new_id(), name, is_group=True)
        group.members = [self._known(each) for each in members]
        return self.members.setdefault(group.id, group)

    def add(self, path, *contents, type=None, acl=None, volume=None, **details):
        """A folder, or a document with a version for each content, and the folders on the way."""
        *folders, name = path.strip("/").split("/")
        parent = volume or self.root
        for each in folders:
            parent = parent.children.get(self.fold(each)) or self.create(parent, Type.FOLDER, each)
        if type is None:
            type = Type.DOCUMENT if contents else Type.FOLDER
        node = self.create(parent, Type(type), name, **details)
        for content in contents:
            self.add_version(node, content)
        if acl is not None:
            self.set_acl(node, acl)
        return node

    def add_version(self, node, content, **details):
        """The content is bytes or a File."""
        if isinstance(content, bytes):
            content = File(content, mime_type=mimetypes.guess_type(node.name)[0] or File.mime_type)
        return self.append_version(node, content, **details)

    def set_acl(self, node, acl):
        """Rights by "owner", "group", "public" or a name, and no others. Adds unknown users."""
        keys = [key if key in _DEFAULT_ENTRIES else self._known(key) for key in acl]
        node.acl = dict(zip(keys, map(frozenset, acl.values()), strict=True))
        node.owner = (node.owner or self.admin) if "owner" in acl else None
        node.group = (node.group or self.root.group) if "group" in acl else None

    def acl(self, node):
        """As `set_acl` takes it."""
        return {getattr(key, "name", key): rights for key, rights in node.acl.items()}

    def add_category(self, path, *attributes):
        attributes = definitions.numbered(attributes)
        return self.add(
            path, type=Type.CATEGORY, volume=self.category_volume, attributes=attributes
        )

    def set_values(self, node, category, values):
        """Values by attribute name. A set's is a list of rows, each by name again."""
        held = node.categories.get(category.id) or definitions.defaults(category)
        node.categories[category.id] = held | definitions.by_key(category, values)
        self.touch(node)

    def values(self, node, version=None):
        """By category name, as `set_values` takes them. `version` is an earlier Version."""
        return {
            self.nodes[id].name: definitions.by_name(self.nodes[id], values)
            for id, values in (version or node).categories.items()
        }

    def add_classification(self, path, records=False):
        """The path starts with a tree. With `records`, it is one of records management."""
        type = Type.RM_CLASSIFICATION if records else Type.CLASSIFICATION
        node = self.classification_volume
        for name in path.strip("/").split("/"):
            kind = type if node.parent else Type.CLASSIFICATION_TREE
            node = node.children.get(self.fold(name)) or self.create(node, kind, name)
        return node

    def at(self, path):
        """The node, or None."""
        names = [self.fold(name) for name in path.split("/") if name]
        return reduce(lambda node, name: node and node.children.get(name), names, self.root)

    def tree(self, path="/"):
        """What is under a folder, by path: the contents of each node's versions."""
        top = self.at(path)
        return {node.path: node.contents for node in top.walk() if node is not top}

    def _known(self, name):
        return self.member(name) or self.add_user(name)
