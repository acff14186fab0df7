"""The state of the repository and its rules. Tests call it directly to act as another user.

Alfresco: ids are `node;label`, names ignore case, a working copy is listed beside its document,
there are no change tokens, removing one ACE removes all, and the log calls itself incomplete.
Nuxeo: the filed document is also the working copy, any edit checks it out, a name can repeat,
paths are made of short segments, and the log misses moves and ACLs without saying so.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import count

from tests.doubles.cmis.model import ASPECTS, DOCUMENT, FOLDER, NAME, TYPE, types_of

ACCOUNT, OTHER = "motion", "ann"


class Fault(Exception):
    """Its arguments are the name of a CMIS exception and a message."""


@dataclass
class State:
    """A folder, one version of a document, or a working copy."""

    id: str
    properties: dict
    modifier: str
    modified: int
    content: bytes | None = None
    stream: str | None = None
    mime_type: str | None = None
    file_name: str | None = None
    label: str | None = None
    comment: str | None = None


@dataclass(eq=False)
class Node:
    id: str
    parents: list
    # Oldest first.
    states: list
    segment: str = ""
    working: State | None = None
    # Sets of permissions by principal.
    aces: dict = field(default_factory=dict)
    inherits: bool = True
    # Principals that are denied, which CMIS cannot show.
    denied: list = field(default_factory=list)
    renditions: dict = field(default_factory=dict)
    readable: bool = True
    is_folder: bool = False


class Repository:
    def __init__(self, product):
        self.product, self.types = product, types_of(product)
        self.anyone = {"alfresco": "GROUP_EVERYONE", "nuxeo": "Everyone"}.get(product, "anyone")
        self.users, self.groups = {ACCOUNT, OTHER, "bob"}, {"Sales"}
        self.nodes, self.relationships, self.events = {}, {}, []
        # Tokens below this have expired.
        self.oldest_token = 0
        self._serial = count(1)
        self.root = self.create(None, {NAME: "Company Home", TYPE: FOLDER}, "system")
        self.root.aces[ACCOUNT] = {"cmis:all"}

    # Looking

    def shown(self, node):
        return (self.product == "nuxeo" and node.working) or node.states[-1]

    def name(self, node):
        return self.shown(node).properties[NAME]

    def children(self, folder):
        inside = [node for node in self.nodes.values() if folder in node.parents]
        return sorted(inside, key=self.name)

    def path(self, node):
        segment = node.segment or self.name(node)
        return f"{self.path(node.parents[0]).rstrip('/')}/{segment}" if node.parents else "/"

    def at(self, path):
        return self._descend(path, lambda node: node.segment) or self._descend(path, self.name)

    def _descend(self, path, spelling):
        node, fold = self.root, str.casefold if self.product == "alfresco" else str
        for name in filter(None, path.split("/")):
            inside = self.children(node) if node else ()
            node = next((each for each in inside if fold(spelling(each)) == fold(name)), None)
        return node

    def resolve(self, id):
        """The node, and the state that the id names."""
        node = self.nodes.get(re.split("[;.]", id or "")[0])
        if node and not node.readable:
            raise Fault("permissionDenied", "Access is denied.")
        if node and id == node.id:
            return node, self.shown(node)
        for state in (*node.states, node.working) if node else ():
            if state and state.id == id:
                return node, state
        raise Fault("objectNotFound", f"Object not found: {id}")

    def inherited(self, node):
        if not (node.parents and node.inherits):
            return {}
        above, own = self.inherited(node.parents[0]), node.parents[0].aces
        return {who: above.get(who, set()) | own.get(who, set()) for who in above | own}

    def readers(self, node):
        return {*node.aces, *self.inherited(node)}

    def histories(self):
        """The contents of each document, by the path of its names."""

        def spelt(node):
            return f"{spelt(node.parents[0])}/{self.name(node)}" if node.parents else ""

        documents = (node for node in self.nodes.values() if not node.is_folder)
        return {spelt(node): [state.content for state in node.states] for node in documents}

    # Acting as another user

    def add(self, path, *contents, **properties):
        """A folder, unless it has contents. Missing folders are made."""
        folder, _, name = path.rpartition("/")
        parent = self.at(folder) or self.add(folder)
        given = {NAME: name, TYPE: DOCUMENT if contents else FOLDER} | properties
        first = (contents[0], "text/plain", name) if contents else None
        node = self.create(parent, given, OTHER, first)
        self.revise(node, *contents[1:])
        return node

    def revise(self, node, *contents, major=True, comment=None):
        for content in contents:
            if not node.working:
                self.check_out(node, OTHER)
            self.check_in(node, {}, OTHER, (content, "text/plain", None), major, comment)

    # Changing

    def create(self, parent, properties, user, content=None, major=True):
        kind = self.types[properties[TYPE]]
        self._require_free(parent, properties.get(NAME))
        id = f"n{next(self._serial)}"
        node = Node(id, [parent] if parent else [], [], is_folder=kind["baseId"] == FOLDER)
        state = State(id, {}, user, self._now())
        self._set(state, properties, ("readwrite", "oncreate"))
        if self.product == "nuxeo":
            node.segment = f"{properties[NAME][:8]}.{id}"
        self._fill(state, content)
        if node.is_folder:
            node.states.append(state)
        else:
            self._freeze(node, state, major, None)
        self.nodes[id] = node
        self.log("created", node)
        if parent and self.product == "alfresco":
            parent.states[0].modified = self._now()
        return node

    def update(self, node, properties, user, content=None):
        if node.working and self.product != "nuxeo":
            raise Fault("versioning", "The document is checked out.")
        if NAME in properties:
            for parent in node.parents:
                self._require_free(parent, properties[NAME], node)
        state = replace(self.shown(node), modifier=user, modified=self._now())
        self._set(state, properties, ("readwrite",))
        self._fill(state, content)
        if self.product == "nuxeo" and self.is_versionable(node):
            node.working = replace(state, id=node.id, label=None)
        else:
            node.states[-1] = state
        self.log("updated", node)

    def is_versionable(self, node):
        return self.types[node.states[-1].properties[TYPE]].get("versionable")

    def check_out(self, node, user):
        if node.working or not self.is_versionable(node):
            raise Fault("constraint", "It is checked out already, or has no versions.")
        id = {"alfresco": f"{node.id};pwc", "nuxeo": node.id}.get(self.product, f"{node.id}.w")
        node.working = replace(node.states[-1], id=id, label=None, comment=None, modifier=user)

    def check_in(self, node, properties, user, content, major, comment):
        if NAME in properties:
            self._require_free(node.parents[0], properties[NAME], node)
        state = replace(node.working, modifier=user, modified=self._now())
        self._set(state, properties, ("readwrite", "whencheckedout"))
        self._fill(state, content)
        self._freeze(node, state, major, comment)
        node.working = None
        self.log("updated", node)

    def file(self, node, into=None, out_of=None):
        if out_of and out_of not in node.parents:
            raise Fault("invalidArgument", "It is not in that folder.")
        if not into and out_of is node.parents[0]:
            raise Fault("constraint", "Unfiling from the primary parent is not supported.")
        if into:
            self._require_free(into, self.name(node))
        moved = [into if each is out_of else each for each in node.parents]
        node.parents = [each for each in moved if each] if out_of else [*moved, into]
        if self.product != "nuxeo":
            self.log("updated", node)

    def apply_acl(self, node, add=(), remove=()):
        add, remove = dict(add), dict(remove)
        if self.product == "standard" and (unknown := {*add} - self._principals()):
            raise Fault("constraint", f"Unknown principal {min(unknown)}.")
        if self.product == "alfresco" and remove:
            node.aces, remove = {}, {}
        for who, permissions in add.items():
            node.aces[who] = node.aces.get(who, set()) | set(permissions)
        for who, permissions in remove.items():
            node.aces[who] = node.aces.get(who, set()) - set(permissions)
        node.aces = {who: held for who, held in node.aces.items() if held}
        if self.product != "nuxeo":
            self.log("security", node)

    def relate(self, source, target, type="R:cm:references"):
        id = f"assoc:{next(self._serial)}"
        self.relationships[id] = (type, source, target)
        self._log_relationship("created", id)
        return id

    def unrelate(self, id):
        del self.relationships[id]
        self._log_relationship("deleted", id)

    def delete(self, node, state=None):
        """With a state, just that version."""
        if node.working and self.product != "nuxeo":
            raise Fault("constraint", "Could not delete the checked out document.")
        if self.children(node):
            raise Fault("constraint", "Could not delete folder with at least one child!")
        self.log("deleted", node, state)
        if state and len(node.states) > 1:
            node.states.remove(state)
            return
        del self.nodes[node.id]
        self.relationships = {i: r for i, r in self.relationships.items() if node not in r}

    def delete_tree(self, node):
        """Only the top is logged."""
        logged = len(self.events)
        for child in self.children(node):
            self.delete_tree(child)
        del self.events[logged:]
        node.working = None
        self.delete(node)

    def log(self, change, node, state=None):
        id = node.id if self.product == "nuxeo" else (state or node.states[-1]).id
        self.events.append((change, id))

    def _log_relationship(self, change, id):
        if self.product == "standard":
            self.events.append((change, id))

    def _principals(self):
        return {*self.users, *self.groups, self.anyone}

    def _now(self):
        return 1_700_000_000_000 + next(self._serial)

    def _require_free(self, parent, name, itself=None):
        if not name or (self.product == "alfresco" and re.search(r'["*\\<>?/:|]|[. ]$', name)):
            raise Fault("constraint", f"Value '{name}' is not valid as a file name.")
        if parent and self.product != "nuxeo":
            taken = self.at(f"{self.path(parent)}/{name}")
            if taken and taken is not itself:
                alfresco = self.product == "alfresco"
                exception = "contentAlreadyExists" if alfresco else "nameConstraintViolation"
                raise Fault(exception, "An object with this name already exists!")

    def definitions(self, properties):
        types = (properties[TYPE], *(properties.get(ASPECTS) or ()))
        if unknown := [each for each in types if each not in self.types]:
            raise Fault("invalidArgument", f"Invalid type: {unknown[0]}")
        return {n: p for t in types for n, p in self.types[t]["propertyDefinitions"].items()}

    def _set(self, state, given, updatable):
        merged = state.properties | given
        if self.product == "alfresco":
            merged[ASPECTS] = sorted({*(merged.get(ASPECTS) or ()), "P:sys:localized"})
            # They are one property.
            for one, twin in (("cmis", "cm"), ("cm", "cmis")):
                if f"{one}:description" in given:
                    merged[f"{twin}:description"] = merged[f"{one}:description"]
        known = self.definitions(merged)
        for name, value in given.items():
            if name not in known:
                raise Fault("invalidArgument", f"{name} is unknown!")
            if known[name]["updatability"] not in updatable:
                raise Fault("invalidArgument", f"Property {name} is read-only!")
            if len(str(value)) > known[name].get("maxLength", float("inf")):
                raise Fault("constraint", f"The value of {name} is too long.")
            if name == "cm:taggable" and any("12345678-1234" in tag for tag in value or ()):
                raise Fault("constraint", f"Node does not exist: {value[0]}")
        for name, definition in known.items():
            if definition["required"] and merged.get(name) is None:
                raise Fault("constraint", f"Mandatory property not set: {name}")
        state.properties = {name: value for name, value in merged.items() if name in known}

    def _fill(self, state, content):
        if content:
            state.content, state.mime_type, name = content
            state.file_name, state.stream = name or state.file_name, f"s{next(self._serial)}"

    def _freeze(self, node, state, major, comment):
        high, low = map(int, (node.states[-1].label if node.states else "0.0").split("."))
        state.label, state.comment = f"{high + 1}.0" if major else f"{high}.{low + 1}", comment
        alfresco = self.product == "alfresco"
        state.id = f"{node.id};{state.label}" if alfresco else f"{node.id}.v{next(self._serial)}"
        node.states.append(state)
