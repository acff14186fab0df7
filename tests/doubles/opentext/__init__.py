"""A stand-in for OpenText Content Server's REST API, and for OTDS.

with ContentServer() as server:
    folder = server.add("/Plans", acl={"owner": ALL, "alice": READ})
    server.add("/Plans/a.txt", b"first", b"second")
    ...  # sign in at server.base_url as motion, with PASSWORD
    assert server.at("/Plans/a.txt").contents == [b"first", b"second"]
    assert "guest" not in server.ever_saw(folder)

It follows the vendor's OpenAPI files and pyxecm. Where they are silent, habits.py has a switch.
"""

from tests.doubles.opentext.categories import Categories
from tests.doubles.opentext.definitions import Attribute
from tests.doubles.opentext.exposure import Exposure
from tests.doubles.opentext.members import Members
from tests.doubles.opentext.model import ALL, PASSWORD, READ, WRITE, File, Type
from tests.doubles.opentext.nodes import Nodes
from tests.doubles.opentext.permissions import Permissions
from tests.doubles.opentext.physical import Physical
from tests.doubles.opentext.protocol import BASE
from tests.doubles.opentext.records import Records
from tests.doubles.opentext.recycle_bin import RecycleBin
from tests.doubles.opentext.renditions import Renditions
from tests.doubles.opentext.seeding import Seeding
from tests.doubles.opentext.sign_in import SignIn
from tests.doubles.opentext.uploads import Uploads
from tests.doubles.opentext.versions import Versions
from tests.doubles.server import route

__all__ = ["ALL", "PASSWORD", "READ", "WRITE", "Attribute", "ContentServer", "File", "Type"]


class ContentServer(
    Seeding,
    Exposure,
    SignIn,
    Members,
    Nodes,
    Versions,
    Renditions,
    Uploads,
    Permissions,
    Categories,
    Records,
    Physical,
    RecycleBin,
):
    def __init__(self, **habits):
        super().__init__(**habits)
        # Requests for endpoints that no source confirms. They fail the test when it ends.
        self.unknown = []

    @property
    def base_url(self):
        return self.url + BASE

    @property
    def otds_url(self):
        return f"{self.url}/otdsws"

    @route("GET POST PUT PATCH DELETE", "/<path:path>")
    def unmapped(self, request, path):
        self.unknown.append(f"{request.method} {request.path}")
        return {"error": "The REST API URL could not be found in the mappings registry"}, 404

    def __exit__(self, *error):
        super().__exit__(*error)
        assert not self.unknown, f"Content Server has no such endpoints: {self.unknown}"
