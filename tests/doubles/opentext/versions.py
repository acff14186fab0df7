"""A document's versions, and their content."""

import gzip
from copy import deepcopy

from tests.doubles.opentext.model import VERSIONED
from tests.doubles.opentext.properties import external, node_properties, version_properties
from tests.doubles.opentext.protocol import Arguments, api, paged, refuse, results
from tests.doubles.opentext.repository import Repository
from tests.doubles.server import Response


class Versions(Repository):
    @api("GET", "/v1/nodes/<int:id>/content")
    @api("GET", "/v2/nodes/<int:id>/content")
    def content(self, request, id):
        """The latest published version: who may not reserve does not get minor ones."""
        node = self.document(id, "see_contents")
        drafts = not node.advanced or "reserve" in node.rights_of(self.user)
        published = [each for each in node.versions if drafts or not each.minor]
        if not published:
            refuse(500, "The version is not found")
        return self.download(request, published[-1].file)

    @api("GET", "/v1/nodes/<int:id>/versions/<int:number>/content")
    @api("GET", "/v2/nodes/<int:id>/versions/<int:number>/content")
    def version_content(self, request, id, number):
        return self.download(
            request, self.version(self.document(id, "see_contents"), number, 500).file
        )

    @api("GET", "/v2/nodes/<int:id>/versions")
    def list_versions(self, request, id):
        node = self.reach(id, "see_contents", missing=400)
        versions = node.versions[:: -1 if request.args.get("order") == "desc" else 1]
        if {"page", "limit"} & set(request.args):
            return paged(request, versions, lambda each: _shown(node, each), self.habits.page_cap)
        return results(request, [_shown(node, each) for each in versions])

    @api("GET", "/v1/nodes/<int:id>/versions/latest")
    def latest_version(self, request, id):
        node = self.document(id, "see_contents")
        return {"data": version_properties(node, node.versions[-1])}

    @api("GET", "/v2/nodes/<int:id>/versions/<int:number>")
    def get_version(self, request, id, number):
        node = self.document(id, "see_contents")
        return results(request, _shown(node, self.version(node, number)))

    @api("POST", "/v2/nodes/<int:id>/versions")
    def post_version(self, request, id):
        arguments, node = Arguments(request), self.document(id, "reserve")
        major = arguments.flag("add_major_version")
        if major and node.advanced:
            self.reach(id, "add_major_version")
        given = arguments.get("roles", {}).get("categories", {})
        categories = self.with_values(node.categories, given, node.type)
        details = {"description": _description(arguments), "external": external(arguments)}
        version = self.append_version(node, self.uploaded(request, arguments), major, **details)
        node.categories = categories
        data = {"properties": node_properties(node), "versions": version_properties(node, version)}
        return results(request, {"data": data})

    @api("PUT", "/v2/nodes/<int:id>/versions/<int:number>")
    def describe_version(self, request, id, number):
        node = self.document(id, "modify")
        version = self.version(node, number)
        version.description = _description(Arguments(request))
        return results(request, _shown(node, version))

    @api("POST", "/v2/nodes/<int:id>/versions/<int:number>/promote")
    def promote_version(self, request, id, number):
        node = self.document(id, "add_major_version")
        version = self.version(node, number, 500)
        if not node.advanced:
            refuse(
                500,
                f"You cannot promote a version for {node.name} which is using standard versioning",
            )
        if not version.minor:
            refuse(500, "The version is a major version already")
        description = _description(Arguments(request)) or version.description
        if self.habits.promotion_copies or version is not node.versions[-1]:
            version = self.append_version(node, version.file, major=True, external=version.external)
        else:
            version.major, version.minor = version.major + 1, 0
            self.touch(node)
        version.description = description
        return results(request, _shown(node, version))

    @api("DELETE", "/v2/nodes/<int:id>/versions/<int:number>")
    def delete_version(self, request, id, number):
        node = self.document(id, "delete_versions")
        version = self.version(node, number)
        if len(node.versions) == 1:
            refuse(500, "The only version of a document cannot be deleted.")
        if version is node.versions[-1]:
            node.categories = deepcopy(node.versions[-2].categories)
        node.versions.remove(version)
        self.touch(node)
        return results(request)

    @api("DELETE", "/v2/nodes/<int:id>/versions")
    def purge_versions(self, request, id):
        node, keep = (
            self.document(id, "delete_versions"),
            Arguments(request).integer("number_to_keep", 1),
        )
        if keep < 1:
            refuse(500, "Invalid value for NumberToKeep")
        for version in [each for each in node.versions if each.minor][:-keep]:
            node.versions.remove(version)
        return results(request)

    def document(self, id, right):
        node = self.reach(id, right)
        if node.type not in VERSIONED:
            refuse(
                500, f"Could not process object, type '{node.type.label}' has no role 'versions'"
            )
        return node

    def version(self, node, number, missing=400):
        found = (each for each in node.versions if each.number == number)
        return next(found, None) or refuse(missing, "Error getting version for node")

    def download(self, request, file):
        if self.habits.gzip and "gzip" in request.accept_encodings:
            body, headers = gzip.compress(file.content, 1), {"Content-Encoding": "gzip"}
            return Response(body, headers=headers, content_type=file.mime_type)
        return Response(file.content, content_type=file.mime_type)


def _shown(node, version):
    return {"data": {"versions": version_properties(node, version)}}


def _description(arguments):
    description = arguments.get("description") or ""
    if len(description) > 255:
        refuse(500, "Could not set feature Description, its maximum length is 255")
    return description
