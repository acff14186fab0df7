"""OpenText's own client gets from the stand-in what it expects of Content Server."""

import pytest

from tests.doubles.opentext import ALL, PASSWORD, READ, Attribute, Type
from tests.doubles.opentext.pyxecm_client import Pyxecm

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def pyxecm():
    with Pyxecm() as pyxecm:
        yield pyxecm


def names(results):
    return [each["data"]["properties"]["name"] for each in results]


def properties(answer):
    return answer["results"]["data"]["properties"]


def test_pyxecm_works_with_the_stand_in(pyxecm, server, tmp_path):
    """One test, so that only one worker waits for pyxecm to start."""
    check_sign_in(pyxecm, server)
    client = pyxecm.otcs(server)
    check_members(client, server)
    check_listing(client, server)
    check_nodes(client, server, pyxecm)
    check_versions(client, server, tmp_path)
    check_permissions(client, server, pyxecm)
    check_categories(client, server, pyxecm)
    check_records(client, server, pyxecm)
    check_recycle_bin(client, server, pyxecm)


def check_sign_in(pyxecm, server):
    def user(**credentials):
        client = pyxecm.otcs(server, **credentials)
        return client and client.get_current_user()["data"]["name"]

    assert user() == "motion"
    assert user(username="motion", password="wrong") is None

    otds = pyxecm.otds(server, username="motion", password=PASSWORD)
    assert user(otds_ticket=otds.authenticate()["OTDSTicket"]) == "motion"
    assert user(otds_ticket=otds.impersonate_user("guest")["ticket"]) == "guest"
    assert otds.impersonate_user("nobody") is None

    otds = pyxecm.otds(server, client_id="motion-client", client_secret=PASSWORD)
    assert user(otds_token=otds.authenticate()) == "motion"
    assert user(otds_token=otds.impersonate_user("guest")["access_token"]) == "guest"

    client = pyxecm.otcs(server)
    ticket = client.otcs_ticket()
    server.expire_tickets()
    assert client.get_server_version() == "25.4"
    assert client.otcs_ticket() != ticket


def check_members(client, server):
    logins = [f"clerk{n:02}" for n in range(22)]
    group = server.add_group("clerks", *logins)

    assert names(client.get_users_iterator(where_name="clerk")) == logins
    assert names(client.get_group("clerks")["results"]) == ["clerks"]
    assert (
        names(client.get_group_members(group.id, 0, where_name="clerk2")["results"]) == logins[20:]
    )
    assert properties(client.get_member(group.id))["type_name"] == "Group"


def check_listing(client, server):
    files = [server.add(f"/Many/{n:02}.txt", b"") for n in range(30)]
    many, near = server.at("/Many"), server.add("/Many/07.txt.old", hidden=True)

    listed = names(client.get_subnodes_iterator(many.id))
    assert listed == [each.name for each in files]
    found = client.get_subnodes(many.id, filter_name="07.txt", show_hidden=True)
    assert names(found["results"]) == ["07.txt", near.name]
    assert names(client.get_subnodes(many.id, -1, show_hidden=True)["results"]) == [near.name]
    found = client.get_node_by_volume_and_path(141, ["Many", "07.txt"])
    assert client.get_result_value(found, "id") == files[7].id
    assert client.check_node_name(many.id, "07.txt")["results"][0]["id"] == files[7].id
    assert client.check_node_name(many.id, "free")["results"] == []
    ancestors = client.get_node_ancestors(near.id)["ancestors"]
    assert [each["name"] for each in ancestors] == ["Enterprise", "Many", near.name]
    assert "Classifications" in names(client.get_volumes()["results"])


def check_nodes(client, server, pyxecm):
    client.get_node_by_volume_and_path(141, ["Made", "Größe 日本"], create_path=True)
    made, folder = server.at("/Made"), server.at("/Made/Größe 日本")
    client.create_item(made.id, 1, "Shortcut", original_id=folder.id)
    client.create_item(made.id, 140, "Address", url="https://example.org/")
    client.create_item(made.id, 136, "Book", "Bound")
    client.create_item(made.id, 751, "Mail", body=False)
    assert properties(client.get_node(server.at("/Made/Shortcut").id))["original_id"] == folder.id
    assert server.at("/Made/Address").url == "https://example.org/"
    assert server.at("/Made/Book").description == "Bound"
    assert server.at("/Made/Mail").type == Type.EMAIL_FOLDER

    assert client.create_item(made.id, 0, "Book") is None
    assert (pyxecm.statuses, pyxecm.causes) == ([500], ["ALREADY_EXISTS"])
    for name in "a:b", "a" * 249:
        assert (client.create_item(made.id, 0, name), pyxecm.statuses) == (None, [500])
    assert client.create_item(made.id, 0, client.cleanse_item_name("a:" * 300))

    long_ago = "2001-02-03T04:05:06"
    client.rename_node(folder.id, "Renamed", "Described")
    client.update_item(folder.id, 2000, external_modify_date=long_ago, create_date=long_ago)
    shown = properties(client.get_node(folder.id))
    assert (folder.path, shown["description"]) == ("/Renamed", "Described")
    assert shown["external_modify_date"] == long_ago < shown["create_date"]
    assert (client.get_node(1), pyxecm.statuses) == (None, [400])


def check_versions(client, server, folder):
    options = {"file_name": "a.txt", "external_create_date": "2001-02-03"}
    made = properties(client.upload_file_to_parent(2000, file_content=b"\0\xff\r\n", **options))
    id = made["id"]
    assert (made["size"], made["mime_type"]) == (4, "text/plain")
    assert made["external_create_date"] == "2001-02-03T00:00:00"
    client.add_document_version(id, file_name="b.txt", file_content="two", description="Second")
    client.upload_file_to_parent(2000, file_content="three", replace_existing=True, **options)

    second = client.get_document_version(id, 2)["results"]["data"]["versions"]
    assert (second["file_name"], second["description"]) == ("b.txt", "Second")
    assert client.get_document_content(id, 1) == b"\0\xff\r\n"
    assert client.get_document_content(id) == b"three"
    for number, content in (2, b"two"), ("", b"three"):
        assert client.download_document(id, str(folder / "file"), number)
        assert (folder / "file").read_bytes() == content

    client.purge_document_versions(id, 2)
    versions = client.get_document_versions(id)["results"]
    assert [each["data"]["versions"]["version_number"] for each in versions] == [2, 3]


def check_permissions(client, server, pyxecm):
    document = server.add("/Closed/a.txt", b"private")
    folder, clerks, clerk = document.parent, server.member("clerks"), server.member("clerk00")
    read = ["see", "see_contents"]

    client.assign_permission(folder.id, read, "custom", clerks.id, apply_to=2)
    client.assign_permission(folder.id, ["see"], "owner", clerk.id)
    client.delete_permission(folder.id, "public", apply_to=2)
    client.delete_permission(folder.id, "group", apply_to=2)
    assert server.acl(document) == {"owner": ALL, "motion": ALL, "clerks": READ}
    effective = client.get_permission(folder.id, clerk.id)
    assert client.get_result_value(effective, "permissions", property_name="permissions") == read
    assert client.assign_permission(folder.id, ["delete"], "public") is None

    client.create_item(folder.id, 0, "Inner")
    assert server.acl(server.at("/Closed/Inner")) == {
        "owner": {"see"},
        "motion": ALL,
        "clerks": READ,
    }
    assert pyxecm.otcs(server, username="guest", password=PASSWORD).get_node(document.id) is None
    reader = pyxecm.otcs(server, username=clerk.name, password=PASSWORD)
    assert reader.get_document_content(document.id) == b"private"
    assert (reader.rename_node(document.id, "b.txt"), pyxecm.statuses) == (None, [401])
    client.delete_permission(document.id, "custom", clerks.id)
    assert reader.get_document_content(document.id) is None


def check_categories(client, server, pyxecm):
    rows = Attribute(
        "Parties", "set", most=3, attributes=(Attribute("Name"), Attribute("Share", "integer"))
    )
    category = server.add_category(
        "Legal/Contract",
        Attribute("Title", required=True),
        Attribute("Tags", most=3),
        Attribute("Due", "date"),
        rows,
    )
    id, folder = category.id, server.add("/Contracts")
    found = client.get_node_by_volume_and_path(133, ["Legal", "Contract"])
    assert client.get_result_value(found, "id") == id
    form = client.get_node_category_form(folder.id, id, "create")["forms"][0]
    assert form["schema"]["properties"][f"{id}_2"]["title"] == "Title"

    assert not client.assign_category(folder.id, id)
    assert client.assign_category(folder.id, id, True, attribute_values={f"{id}_2": "Lease"})
    values = {f"{id}_3": ["a", "b"], f"{id}_4": "2030-01-02", f"{id}_5_1_6": "Ann"}
    made = client.upload_file_to_parent(
        folder.id, file_name="a.txt", file_content="a", category_data=values
    )
    document = properties(made)["id"]
    client.set_category_value(document, 40, id, 7, set_id=5, set_row=2)
    expected = {
        "Title": "Lease",
        "Tags": ["a", "b"],
        "Due": "2030-01-02T00:00:00",
        "Parties": [{"Name": "Ann", "Share": None}, {"Name": None, "Share": 40}],
    }
    assert client.get_node_category_as_dictionary(document, category_name="Contract") == expected
    assert server.values(server.nodes[document]) == {"Contract": expected}
    assert client.get_category_value_by_name(document, "Contract", "Share", "Parties", 2) == 40
    extracted = client.extract_category_data(client.get_node(document, "categories", metadata=True))
    assert extracted["Contract"]["Parties"] == [
        {"Name": "Ann", "Share": ""},
        {"Name": "", "Share": 40},
    ]
    assert client.get_node_category_form(document)["forms"][0]["data"][f"{id}_3"] == ["a", "b"]
    assert (client.set_category_value(document, "many", id, 7, 5), pyxecm.statuses) == (None, [400])

    client.set_category_inheritance(folder.id, id, enable=False)
    plain = properties(client.create_item(folder.id, 0, "Plain"))["id"]
    assert (client.get_node_category_ids(plain), client.get_node_category_ids(document)) == (
        [],
        [id],
    )


def check_records(client, server, pyxecm):
    first, second = (server.add_classification(f"Topics/{name}").id for name in "AB")
    kept = server.add_classification("Plan/Kept", records=True).id
    id = properties(client.create_item(2000, 0, "Record", classifications=[first]))["id"]
    client.assign_classifications(id, [second])
    assert {each["name"] for each in client.get_node_classifications(id)["data"]} == {"A", "B"}
    client.assign_classifications(id, [second], remove_existing=True)
    assert server.nodes[id].classifications == [second]

    client.assign_rm_classification(id, kept)
    token = client.get_node_records_details(id)["rm_metadataToken"]
    client.set_node_records_details(id, token, rsi="7Y", status="CLOSED", official=True)
    assert (client.set_node_records_details(id, token, rsi="10Y"), pyxecm.statuses) == (None, [409])
    [details] = client.get_node_records_details(id)["data"]
    expected = {"rmclassification_id": kept, "rsi": "7Y", "file_status": "CLOSED", "official": True}
    assert details.items() >= expected.items()


def check_recycle_bin(client, server, pyxecm):
    document = server.add("/Old/a.txt", b"old")
    client.delete_node(document.parent.id)
    assert (client.get_subnodes(document.parent.id), pyxecm.statuses) == (None, [500])
    assert client.get_node(document.id) is None
    client.restore_node(document.parent.id)
    assert client.get_document_content(document.id) == b"old"
    client.delete_node(document.id, purge=True)
    assert client.restore_node(document.id)["results"]["failure"]["ids"] == [document.id]
    assert server.tree("/Old") == {}
