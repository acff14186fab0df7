"""The Browser binding: selectors read, actions write, and errors name their exception."""

from werkzeug.datastructures import CombinedMultiDict

from tests.doubles.cmis import spelling
from tests.doubles.cmis.model import DOCUMENT, FOLDER, RELATIONSHIP, TYPE
from tests.doubles.cmis.repository import ACCOUNT, Fault, Repository
from tests.doubles.server import Double, Response, route

PASSWORD = "s3cret pass"
_SERVICES = {
    "alfresco": "/alfresco/api/-default-/public/cmis/versions/1.1/browser",
    "nuxeo": "/nuxeo/json/cmis",
    "standard": "/cmis/browser",
}
_STATUSES = {"invalidArgument": 400, "permissionDenied": 403, "objectNotFound": 404}
_STATUSES |= {"notSupported": 405, "runtime": 500}
_ACTIONS = ("canGetContentStream", "canGetObjectParents", "canCreateRelationship")


def _reply(data, status=200):
    return Response(spelling.dumps(data), status, content_type="application/json;charset=UTF-8")


class Cmis(Double):
    def __init__(self, product="standard", page=3):
        super().__init__()
        self.product, self.service = product, _SERVICES[product]
        self.repository = Repository(product)
        # The most that a page holds, whatever was asked for.
        self.page = page
        # The origin that the service document names, as a server behind a proxy does.
        self.advertised = None
        # The selector or action of each request, in lower case.
        self.calls = []

    @property
    def settings(self):
        return {"url": self.url + self.service, "username": ACCOUNT, "password": PASSWORD}

    def before(self, request):
        given = request.authorization
        if not given or (given.username, given.password) != (ACCOUNT, PASSWORD):
            return Response("Sign in.", 401, {"WWW-Authenticate": 'Basic realm="CMIS"'})
        return None

    @route("GET", "/alfresco/api/-default-/public/alfresco/versions/1/<kind>/<name>")
    @route("GET", "/nuxeo/api/v1/<kind>/<name>")
    def principal(self, request, kind, name):
        users, groups = self.repository.users, self.repository.groups
        known = {"people": users, "user": users, "group": groups}
        known["groups"] = {f"GROUP_{each}" for each in groups}
        return ({"id": name}, 200) if name in known.get(kind, ()) else ({}, 404)

    @route("GET POST", "/<path:path>")
    def serve(self, request, path):
        self.request = request
        given = CombinedMultiDict([request.args, request.form])
        self.given = {name.lower(): value for name, value in given.items()}
        call = self.given.get("cmisselector" if request.method == "GET" else "cmisaction", "")
        self.calls.append(call := call.lower())
        path = f"/{path}"
        if path == self.service:
            return _reply({"main": self._info()})
        if not path.startswith(f"{self.service}/main"):
            return Response("<html>Not found</html>", 404, content_type="text/html")
        try:
            handler = getattr(self, f"_{request.method.lower()}_{call}", None)
            if handler is None:
                raise Fault("notSupported", "Unknown operation")
            below = path.removeprefix(f"{self.service}/main")
            result = handler(*self._addressed(below.removeprefix("/root"))) if below else handler()
        except Fault as fault:
            exception, message = fault.args
            return _reply(
                {"exception": exception, "message": message}, _STATUSES.get(exception, 409)
            )
        if result is None or isinstance(result, Response):
            return result or Response()
        return _reply(result, 201 if call.startswith(("create", "check")) else 200)

    def _info(self):
        repository, product = self.repository, self.product
        url = f"{self.advertised or self.url}{self.service}/main"
        return {
            "repositoryId": "main",
            "repositoryName": "Main",
            "repositoryDescription": "",
            "vendorName": product.title(),
            "productName": f"{product.title()} double",
            "productVersion": "1",
            "cmisVersionSupported": "1.1",
            "repositoryUrl": url,
            "rootFolderUrl": f"{url}/root",
            "rootFolderId": repository.root.id,
            "capabilities": {
                "capabilityACL": "manage",
                "capabilityChanges": "objectidsonly",
                "capabilityMultifiling": product != "nuxeo",
                "capabilityRenditions": "read",
                "capabilityUnfiling": False,
            },
            "latestChangeLogToken": str(len(repository.events) - 1),
            "changesIncomplete": product == "alfresco",
            "changesOnType": [DOCUMENT, FOLDER, *[RELATIONSHIP] * (product == "standard")],
            "principalIdAnonymous": "guest",
            "principalIdAnyone": repository.anyone,
        }

    def _addressed(self, path):
        id = self.given.get("objectid")
        if id in self.repository.relationships:
            return id, None
        node = None if id else self.repository.at(path)
        return self.repository.resolve(id or (node and node.id))

    def _flag(self, name, default=False):
        return self.given.get(name, str(default)).lower() == "true"

    def _node(self, name):
        return self.repository.resolve(self.given.get(name))[0]

    def _wrapped(self, properties):
        return spelling.wrapped(self.repository, properties, self._flag("succinct"))

    def _paged(self, entries, key, spell):
        skip = int(self.given.get("skipcount", 0))
        end = skip + min(int(self.given.get("maxitems", self.page)), self.page)
        page = list(map(spell, entries[skip:end]))
        return {key: page, "hasMoreItems": end < len(entries), "numItems": len(entries)}

    def _related(self, node, direction):
        ends = {"source": [1], "target": [2], "none": []}.get(direction, [1, 2])
        held = self.repository.relationships
        return [id for id in held if any(held[id][end] is node for end in ends)]

    # Selectors

    def _get_typedefinition(self):
        if (id := self.given["typeid"]) not in self.repository.types:
            raise Fault("objectNotFound", f"Type {id} is unknown!")
        return self.repository.types[id]

    def _get_typedescendants(self):
        def below(parent):
            types = (t for t in self.repository.types.values() if t["parentId"] == parent)
            return [{"type": spelt(t), "children": below(t["id"])} for t in types]

        def spelt(kind):
            full = self._flag("includepropertydefinitions")
            return {k: v for k, v in kind.items() if full or k != "propertyDefinitions"}

        return below(self.given.get("typeid"))

    def _get_contentchanges(self):
        """A page starts with the event that its token names, so repeats the last of the former."""
        events, start = self.repository.events, int(self.given.get("changelogtoken", 0))
        if start < self.repository.oldest_token:
            raise Fault("constraint", "The change log token is no longer valid.")
        page = events[start : start + min(int(self.given.get("maxitems", self.page)), self.page)]
        return {
            "objects": [
                self._wrapped({"cmis:objectId": id})
                | {"changeEventInfo": {"changeType": change, "changeTime": 1_700_000_000_000}}
                for change, id in page
            ],
            "hasMoreItems": start + len(page) < len(events),
            "changeLogToken": str(start + max(len(page) - 1, 0)),
        }

    def _get_object(self, node, state=None):
        repository = self.repository
        if isinstance(node, str):
            return self._wrapped(spelling.relationship_of(repository, node))
        state = state or repository.shown(node)
        found = self._wrapped(spelling.properties_of(repository, node, state))
        if related := self._related(node, self.given.get("includerelationships", "none")):
            found["relationships"] = list(map(self._get_object, related))
        if node.renditions and self.given.get("renditionfilter", "cmis:none") != "cmis:none":
            found["renditions"] = self._get_renditions(node, state)
        if self._flag("includeacl"):
            found["acl"] = spelling.acl_of(repository, node, basic=False)
        if self._flag("includeallowableactions"):
            found["allowableActions"] = dict.fromkeys(_ACTIONS, True)
        return found

    def _get_children(self, node, state):
        entries = []
        for child in self.repository.children(node):
            entries += [(child, None)] * child.readable
            if child.working and self.product == "alfresco":
                entries.append((child, child.working))
        return self._paged(entries, "objects", lambda each: {"object": self._get_object(*each)})

    def _get_parents(self, node, state):
        segment = {"relativePathSegment": node.segment or self.repository.name(node)}
        return [{"object": self._get_object(each)} | segment for each in node.parents]

    def _get_versions(self, node, state):
        found = []
        for each in filter(None, [node.working, *node.states[::-1]]):
            properties = spelling.properties_of(self.repository, node, each)
            found.append(self._wrapped(properties | {"cmis:objectId": each.id}))
        return found

    def _get_content(self, node, state):
        stream = self.given.get("streamid")
        content = node.renditions.get(stream.removeprefix("r:")) if stream else state.content
        if content is None:
            raise Fault("constraint", "Document has no content!")
        return Response(content, content_type=state.mime_type)

    def _get_renditions(self, node, state):
        wanted = self.given.get("renditionfilter", "cmis:none").split(",")
        return [
            {"streamId": f"r:{kind}", "kind": kind, "title": kind, "length": -1}
            for kind in node.renditions
            if {"*", kind} & {*wanted}
        ]

    def _get_relationships(self, node, state):
        related = self._related(node, self.given.get("relationshipdirection", "source"))
        return self._paged(related, "objects", self._get_object)

    def _get_acl(self, node, state):
        return spelling.acl_of(self.repository, node, self._flag("onlybasicpermissions", True))

    # Actions

    def _properties(self):
        return spelling.typed(self.repository, self.request.form)

    def _content(self):
        file = self.request.files.get("content")
        return None if file is None else (file.read(), file.mimetype, file.filename)

    def _aces(self, verb):
        return spelling.indexed(self.request.form, f"{verb}ACEPrincipal", f"{verb}ACEPermission")

    def _create(self, parent, base):
        repository, properties = self.repository, self._properties()
        kind = repository.types.get(properties.get(TYPE), {})
        if kind.get("baseId") != base or not parent.is_folder:
            raise Fault("constraint", "This type cannot be created here.")
        versioning = self.given.get("versioningstate")
        if not kind.get("versionable") and versioning not in (None, "none"):
            raise Fault("constraint", "This document type is not versionable!")
        node = repository.create(
            parent, properties, ACCOUNT, self._content(), versioning != "minor"
        )
        # Nuxeo does not look at them.
        if self.product != "nuxeo" and (aces := self._aces("add")):
            try:
                repository.apply_acl(node, aces)
            except Fault:
                repository.delete(node)
                raise
        return self._get_object(node)

    def _post_createfolder(self, node, state):
        return self._create(node, FOLDER)

    def _post_createdocument(self, node, state):
        return self._create(node, DOCUMENT)

    def _post_createrelationship(self):
        given = self._properties()
        ends = [self.repository.resolve(given[f"cmis:{end}Id"])[0] for end in ("source", "target")]
        return self._get_object(self.repository.relate(*ends, given[TYPE]))

    def _require_current(self, node, state):
        if state is not self.repository.shown(node):
            raise Fault("invalidArgument", "Document is not the latest version!")
        if self.given.get("changetoken", str(state.modified)) != str(state.modified):
            raise Fault("updateConflict", "The object has changed.")

    def _post_update(self, node, state):
        self._require_current(node, state)
        self.repository.update(node, self._properties(), ACCOUNT)
        return self._get_object(node)

    def _post_setcontent(self, node, state):
        self._require_current(node, state)
        self.repository.update(node, {}, ACCOUNT, self._content())
        return self._get_object(node)

    def _post_checkout(self, node, state):
        self._require_current(node, state)
        self.repository.check_out(node, ACCOUNT)
        return self._get_object(node, node.working)

    def _post_cancelcheckout(self, node, state):
        if state is not node.working:
            raise Fault("versioning", "Object is not a PWC!")
        node.working = None

    def _post_checkin(self, node, state):
        if state is not node.working:
            raise Fault("versioning", "Object is not a PWC!")
        major, comment = self._flag("major", True), self.given.get("checkincomment") or None
        self.repository.check_in(node, self._properties(), ACCOUNT, self._content(), major, comment)
        return self._get_object(node)

    def _post_move(self, node, state):
        self.repository.file(node, self._node("targetfolderid"), self._node("sourcefolderid"))
        return self._get_object(node)

    def _post_addobjecttofolder(self, node, state):
        if self.product == "nuxeo":
            raise Fault("notSupported", "Multi-filing is not supported.")
        self.repository.file(node, into=self._node("folderid"))
        return self._get_object(node)

    def _post_removeobjectfromfolder(self, node, state):
        self.repository.file(node, out_of=self._node("folderid"))
        return self._get_object(node)

    def _post_applyacl(self, node, state):
        self.repository.apply_acl(node, self._aces("add"), self._aces("remove"))
        return spelling.acl_of(self.repository, node, basic=False)

    def _post_delete(self, node, state):
        if isinstance(node, str):
            return self.repository.unrelate(node)
        # Nuxeo goes by the id alone.
        whole = self._flag("allversions", True)
        whole = self.given["objectid"] == node.id if self.product == "nuxeo" else whole
        return self.repository.delete(node, None if whole else state)

    def _post_deletetree(self, node, state):
        self.repository.delete_tree(node)
