"""The tree of nodes, and the rules that hold however it is changed."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.doubles.opentext.habits import Habits
from tests.doubles.opentext.model import ALL, READ, Member, Node, Type, Version
from tests.doubles.opentext.protocol import INACCESSIBLE, refuse
from tests.doubles.server import Double


class Repository(Double):
    """At first there are Admin, `motion` with every right, and `guest` with public access."""

    def __init__(self, **habits):
        super().__init__()
        self.habits = Habits(**habits)
        self.nodes, self.members = {}, {}
        # Nodes that the request under way may have changed.
        self.handled = set()
        self._ids, self._clock = count(3000, 7), datetime.min.replace(tzinfo=UTC)
        everybody = self.members[1001] = Member(1001, "DefaultGroup", is_group=True)
        self.admin = self.members[1000] = Member(1000, "Admin", is_admin=True)
        # Who makes the request under way. Between requests, the test acts as Admin.
        self.user = self.admin
        motion = self.add_user("motion")
        everybody.members += [self.admin, motion, self.add_user("guest")]
        acl = {"owner": ALL, "group": READ, "public": READ, motion: ALL}
        self.root, self.category_volume, self.classification_volume = self.volumes = [
            Node(id, type, name, None, *self.stamp(), *self.stamp(), self.admin, everybody, {**acl})
            for id, type, name in [
                (2000, Type.ENTERPRISE_WORKSPACE, "Enterprise"),
                (2006, Type.CATEGORIES_VOLUME, "Content Server Categories"),
                (2048, Type.CLASSIFICATION_VOLUME, "Classifications"),
            ]
        ]
        self.nodes.update({volume.id: volume for volume in self.volumes})

    def new_id(self):
        return next(self._ids)

    def add_user(self, name, is_admin=False):
        user = Member(self.new_id(), name, is_admin=is_admin)
        return self.members.setdefault(user.id, user)

    def member(self, name):
        """A user or else a group, if there is one by that name."""
        named = (each for each in self.members.values() if each.name == name)
        return min(named, key=lambda each: each.is_group, default=None)

    def stamp(self):
        self._clock = max(datetime.now(UTC), self._clock + timedelta(seconds=self.habits.tick))
        return self._clock.strftime("%Y-%m-%dT%H:%M:%SZ"), self.user

    def touch(self, node):
        node.modified, node.modifier = self.stamp()
        self.handled.add(node)

    def sees(self, node):
        return "see" in node.rights_of(self.user)

    def reach(self, id, right="see", *, missing=500, denied=401):
        """A node that the user may not see is answered like one that does not exist."""
        node = self.nodes.get(id)
        if not (node and self.sees(node)):
            refuse(missing, INACCESSIBLE if missing == 500 else f"Could not get a node for {id}")
        if right not in node.rights_of(self.user):
            refuse(denied, "Insufficient permissions to perform that action")
        if right not in READ:
            if node.reserved_by not in (None, self.user):
                refuse(500, f"The item '{node.name}' is reserved by {node.reserved_by.name}.")
            self.handled.add(node)
        return node

    def fold(self, name):
        return name.lower() if self.habits.folds_case else name

    def free_name(self, parent, name, node=None):
        """The name as it will be kept."""
        name = str(name).strip()
        if not parent.is_container:
            refuse(500, f"Items cannot be added to '{parent.name}'.")
        if not 0 < len(name) <= 248:
            refuse(500, "Could not set feature Name, its length must be from 1 to 248")
        if ":" in name:
            refuse(500, f"The name '{name}' cannot contain a colon.")
        if parent.children.get(self.fold(name), node) is not node:
            refuse(500, f"An item with the name '{name}' already exists.")
        return name

    def inherited_categories(self, parent):
        return {
            id: deepcopy(v) for id, v in parent.categories.items() if id not in parent.uninherited
        }

    def create(self, parent, type, name, **details):
        """The new node starts with a copy of its parent's permissions, and is its maker's."""
        name, stamp = self.free_name(parent, name), self.stamp()
        owner = self.user if parent.owner else None
        details = {
            "advanced": parent.advanced,
            "categories": self.inherited_categories(parent),
        } | details
        node = Node(
            self.new_id(),
            type,
            name,
            None,
            *stamp,
            *stamp,
            owner,
            parent.group,
            {**parent.acl},
            **details,
        )
        self.attach(node, parent)
        return node

    def attach(self, node, parent):
        node.parent, node.order = parent, None
        if parent.type == Type.COMPOUND_DOCUMENT:
            node.order = max((each.order for each in parent.children.values()), default=0) + 1
        parent.children[self.fold(node.name)] = node
        self.nodes.update({each.id: each for each in node.walk()})
        self.handled.update(node.walk())
        self.touch(parent)

    def detach(self, node):
        del node.parent.children[self.fold(node.name)]
        for each in node.walk():
            del self.nodes[each.id]
        self.touch(node.parent)

    def move(self, node, parent, name=None):
        name = self.free_name(parent, node.name if name is None else name, node)
        if node in parent.lineage:
            refuse(500, "An item cannot be moved into itself.")
        if parent is node.parent:
            parent.children[self.fold(name)] = parent.children.pop(self.fold(node.name))
            node.name = name
        else:
            self.detach(node)
            node.name = name
            self.attach(node, parent)
            for each in node.walk() if self.habits.moves_inherit else ():
                each.group, each.acl = parent.group, {**parent.acl}
                each.owner = parent.owner and (each.owner or self.user)
        self.touch(node)

    def append_version(self, node, file, major=False, **details):
        last = node.versions[-1] if node.versions else None
        if last:
            last.categories = deepcopy(node.categories)
            if self.habits.reuses_version_numbers:
                node.last_version_number = last.number
        number = node.last_version_number = node.last_version_number + 1
        label = (0, number)
        if node.advanced:
            label = (last.major, last.minor) if last else (0, 0)
            label = (label[0] + 1, 0) if major else (label[0], label[1] + 1)
        self.touch(node)
        file = replace(file, name=file.name or node.name)
        version = Version(self.new_id(), number, *label, file, node.modified, self.user, **details)
        node.versions.append(version)
        return version
