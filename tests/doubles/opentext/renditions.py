"""Other forms of a version's content. Only the current version can be given a new one."""

from tests.doubles.opentext.properties import file_properties
from tests.doubles.opentext.protocol import Arguments, api, refuse, results
from tests.doubles.opentext.repository import Repository
from tests.doubles.opentext.uploads import file_part

_VERSIONS = "/v2/nodes/<int:id>/versions"


class Renditions(Repository):
    @api("GET", f"{_VERSIONS}/renditions")
    def all_renditions(self, request, id):
        versions = self.document(id, "see_contents").versions
        return results(request, {"data": {each.number: _listed(each) for each in versions}})

    @api("GET", f"{_VERSIONS}/latest/renditions")
    @api("GET", f"{_VERSIONS}/<int:number>/renditions")
    def list_renditions(self, request, id, number=None):
        node = self.document(id, "see_contents")
        version = node.versions[-1] if number is None else self.version(node, number)
        if "rendition_type" in request.args:
            return results(request, {"data": _shown(version, _held_type(request, version))})
        return results(request, {"data": _listed(version)})

    @api("GET", f"{_VERSIONS}/<int:number>/renditions/content")
    def rendition_content(self, request, id, number):
        version = self.version(self.document(id, "see_contents"), number, 500)
        return self.download(request, version.renditions[_held_type(request, version)])

    @api("POST", f"{_VERSIONS}/renditions")
    def add_rendition(self, request, id):
        version, type = (
            self.document(id, "reserve").versions[-1],
            Arguments(request)["rendition_type"],
        )
        if not type or type in version.renditions:
            refuse(400, f"Could not add Rendition '{type}' to version '{version.number}'")
        version.renditions[type] = file_part(request, "file")
        return results(request, {"data": _shown(version, type)})

    @api("PUT", f"{_VERSIONS}/<int:number>/renditions")
    def replace_rendition(self, request, id, number):
        version = self.version(self.document(id, "reserve"), number, 500)
        type = _held_type(request, version)
        version.renditions[type] = file_part(request, "file")
        return results(request, {"data": _shown(version, type)})

    @api("DELETE", f"{_VERSIONS}/<int:number>/renditions")
    def delete_rendition(self, request, id, number):
        version = self.version(self.document(id, "delete_versions"), number)
        del version.renditions[_held_type(request, version)]
        return results(request)


def _held_type(request, version):
    type = Arguments(request)["rendition_type"]
    return type if type in version.renditions else refuse(500, "Unable to get node rendition")


def _shown(version, type):
    properties = file_properties(version.renditions[type])
    return properties | {"rendition_type": type, "version_number": version.number}


def _listed(version):
    return [_shown(version, type) for type in version.renditions]
