"""The CMIS double, as a client that we did not write sees it."""

from io import BytesIO

import pytest
from cmislib import CmisClient
from cmislib.browser.binding import BrowserBinding
from cmislib.exceptions import ObjectNotFoundException, UpdateConflictException

from tests.doubles.cmis import Cmis


def client_of(server):
    url, *account = server.settings.values()
    return CmisClient(url, *account, binding=BrowserBinding()).defaultRepository


@pytest.mark.parametrize("product", ["standard", "alfresco", "nuxeo"])
def test_cmislib_can_work_with_the_double(product):
    with Cmis(product) as server:
        repository = client_of(server)
        assert repository.getTypeDefinition("D:acme:invoice").properties["acme:number"].required
        assert "F:acme:case" in [kind.id for kind in repository.getTypeDescendants()]
        folder, other = (repository.rootFolder.createFolder(name) for name in ("café", "other"))
        given = {"cmis:objectTypeId": "D:acme:invoice", "acme:number": "7", "acme:tags": ["a", "b"]}
        first = folder.createDocument("a.txt", given, BytesIO(b"1"), "text/plain")
        working = first.checkout()
        assert first.isCheckedOut()
        with pytest.raises(UpdateConflictException):
            first.checkout()
        working.checkin("Second", BytesIO(b"2"), "text/plain", {"cmis:name": "a.txt"}, major="no")

        document = repository.getObjectByPath("/café/a.txt")
        assert (document.id == first.id) == (product == "nuxeo")
        assert [document.properties[f"acme:{name}"] for name in ("number", "tags")] == [
            7,
            ["a", "b"],
        ]
        assert [
            (each.properties["cmis:versionLabel"], each.getContentStream().read())
            for each in document.getAllVersions()
        ] == [("1.1", b"2"), ("1.0", b"1")]

        acl = folder.getACL()
        acl.addEntry("bob", "cmis:read")
        folder.applyACL(acl)
        assert not document.getACL().entries["bob"].direct
        document.createRelationship(other, "R:cm:references")
        assert [each.targetId for each in document.getRelationships()] == [other.id]
        document.move(folder, other)
        assert [each.name for each in document.getObjectParents()] == ["other"]

        for name in "bcde":
            folder.createFolder(name)
        page = folder.getChildren(maxItems=100)
        assert (len(page), page.hasNext()) == (3, True)
        changes = [repository.getContentChanges(changeLogToken=token) for token in ("0", "2")]
        assert changes[0][-1].objectId == changes[1][0].objectId == other.id
        document.delete()
        with pytest.raises(ObjectNotFoundException):
            repository.getObjectByPath("/other/a.txt")
