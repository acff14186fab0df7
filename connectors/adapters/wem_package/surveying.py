"""Go through a package once, and put its objects over those of earlier ones."""

import hashlib
import posixpath
from contextlib import closing

from connectors import secrets, text, values
from connectors.adapters.wem_package import elements
from connectors.adapters.wem_package.elements import Element, Pointer, children, field, name_of
from connectors.adapters.wem_package.objects import Object, Objects
from connectors.adapters.wem_package.packages import Package, beside
from connectors.adapters.wem_package.vocabulary import (
    CHANNEL,
    INSTANCE,
    PROJECT,
    SITE,
    STATIC_FILE,
    TYPES,
)
from connectors.errors import ItemError, Stop
from connectors.findings import Findings
from connectors.item import Attachment
from connectors.spool import open_spool

_TYPES = {name.lower(): type for name, type in TYPES.items()}


def project_path(path: str) -> str:
    return "/" + "/".join(filter(None, path.split("/")))


class Survey:
    def __init__(
        self, package: Package, number: int, objects: Objects, findings: Findings, largest: int
    ) -> None:
        self.package, self.number, self.largest = package, number, largest
        self.objects, self.findings = objects, findings
        # Of the ids of its objects, whatever the order of the files.
        self.fingerprint = 0

    def run(self) -> str:
        """Gives a fingerprint of the ids that it holds. Raises Stop for a package that cannot be
        read to its end, so that no object passes for a deleted one."""
        with closing(open_spool("CREATE TABLE files (name PRIMARY KEY, used, fault)")) as files:
            self.files = files
            names = ([text.escape(name)] for name, _ in self.package.files())
            files.executemany("INSERT INTO files VALUES (?, 0, NULL)", names)
            query = "SELECT name FROM files WHERE name LIKE '%.xml' ORDER BY name"
            if not sum(self._read(name) for (name,) in files.execute(query)):
                self._review_files()
                raise Stop(f"{self.package.path} has no XML file whose root is packageBody.")
            self._review_files()
        return f"{self.fingerprint:x}"

    def _review_files(self) -> None:
        for name, fault in self.files.execute("SELECT name, fault FROM files WHERE NOT used"):
            # macOS adds such files to a ZIP file.
            if posixpath.basename(name).startswith("._"):
                continue
            if fault:
                raise Stop(f"{self.package.path}, {name}, {fault}")
            self.findings.add("Files that no object names are left out", name)

    def _read(self, name: str) -> bool:
        try:
            if not elements.is_body(self.package.chunks(text.unescape(name))):
                return False
        except ItemError as error:
            # A static file may be anything.
            self.files.execute("UPDATE files SET fault = ? WHERE name = ?", [str(error), name])
            return False
        self._use(name)
        try:
            for each in elements.statements(self.package.chunks(text.unescape(name)), self.largest):
                self._take(each, name)
        except ItemError as error:
            raise Stop(f"{self.package.path}, {name}, {error}") from None
        return True

    def _use(self, name: str) -> bool:
        return bool(self.files.execute("UPDATE files SET used = 1 WHERE name = ?", [name]).rowcount)

    def _take(self, statement: Element, body: str) -> None:
        if name_of(statement) == "delete":
            return self._delete(statement)
        is_import = name_of(statement).startswith("import")
        for element in children(statement) if is_import else [statement]:
            name = name_of(element)
            if is_import and (type := _TYPES.get(name.lower())):
                self._add(element, type, body, statement)
            elif name != "contents" and not name.startswith("import"):
                self.findings.add("Elements that are no items are left out", name)
        return None

    def _delete(self, element: Element) -> None:
        id, type = element.get("id", ""), element.get("type", "")
        # A name counts only without an id, since another object may have it by now.
        pointer = Pointer(id, "" if id else element.get("name", ""))
        if found := self.objects.resolve(pointer, _TYPES.get(type.lower(), type)):
            self.objects.remove(found)
        else:
            finding = "Deletes that name no one object of an earlier package do nothing"
            self.findings.add(finding, f"{type} {pointer}")

    def _add(
        self, element: Element, type: str, body: str, statement: Element, site: str | None = None
    ) -> None:
        place = f"{body}, line {element.sourceline}"
        placement = posixpath.basename(field(element, "placementPath"))
        name = field(element, "name") or element.get("vcmName") or placement
        path = _path_of(element, type, name)
        id = element.get("vcmId", "").strip() or element.get("mgmtId", "").strip()
        if not id and name and type not in (INSTANCE, STATIC_FILE, CHANNEL):
            id = f"{type}:{path if type == PROJECT else name}"
        elif not id:
            id = f"{type}:#{values.fingerprint([site, elements.spell(element)])}"
            self.findings.add("Objects without an id become new items when they change", place)
        for channel in children(element, "channel") if type == SITE else ():
            self._add(channel, CHANNEL, body, statement, id)
            element.remove(channel)
        xml = elements.spell(element)
        name = name or (type == PROJECT and posixpath.basename(path or "")) or id
        new = Object(id, type, name, path, secrets.encrypt({"xml": xml}), self.number, place, site)
        if old := self.objects.get(id):
            new = new._replace(site=site or old.site)
            if old.package == self.number and old.xml.split() != xml.split():
                self.findings.add("Of objects that share an id, the last one counts", id)
        else:
            self.fingerprint ^= int.from_bytes(hashlib.sha256(id.encode()).digest()[:16])
        if type == STATIC_FILE:
            new = self._with_file(new, statement, body)
        self.objects.put(new, element.get("mgmtId", "").strip())

    def _with_file(self, object: Object, statement: Element, body: str) -> Object:
        named = (each.get("entry") or each.get("file") for each in children(statement, "contents"))
        try:
            if not (given := next(named, None)):
                raise ItemError("It has no <contents> that names its file.")
            if not self._use(name := beside(body, given)):
                raise ItemError(f"Its file {name} is not in the package.")
            content = Attachment(name, lambda: self.package.chunks(text.unescape(name)))
            sha256 = content.checksum()
        except ItemError as error:
            return object._replace(fault=text.escape(str(error)))
        return object._replace(file=name, size=content.size or 0, sha256=sha256)


def _path_of(element: Element, type: str, name: str) -> str | None:
    """A channel's is known only once all are there."""
    if type == SITE:
        return f"/{name}"
    given = element.get("vcmLogicalPath") or field(element, "projectPath")
    if type != PROJECT:
        return project_path(given) if given else None
    path = project_path(given)
    return path if posixpath.basename(path) == name else project_path(f"{path}/{name}")
