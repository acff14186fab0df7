"""OpenText's own client finds on the stand-in what Motion wrote there."""

import os
from datetime import UTC, datetime

import pytest

from tests.connectors.adapters.opentext.driving import errors_of, literal, ruled
from tests.doubles.opentext import PASSWORD, Attribute, Type
from tests.doubles.opentext.pyxecm_client import Pyxecm

pytestmark = pytest.mark.server


def test_pyxecm_reads_back_what_motion_wrote(migration, server):
    lines = (Attribute("Part"), Attribute("Count", "integer"))
    attributes = Attribute("Tags", most=3), Attribute("Lines", "set", 5, attributes=lines)
    order = server.add_category("Order", Attribute("Due", "date"), *attributes)
    plan = server.add_classification("File plan/Orders", records=True)
    server.add_classification("Topics/Tax"), server.add_group("Sales", "bob")
    migration.connect(classification_root=server.classification_volume.id, records_management=True)
    rules = {
        "Due": "'2020-01-02'",
        "Tags": literal("x", "y"),
        "Lines#Part": literal("a", "b"),
        "Lines#Count": literal("1", "2"),
        "Classifications": "'Topics/Tax'",
        "RMClassification": "'File plan/Orders'",
        "RSI": "'7Y'",
        "ACLs": literal("ACL#Sales#See|SeeContents"),
        "Shortcuts": "'/Links'",
    }
    categories = [f"Order-{order.id}", "opentext_rm_classification"]
    migration.route(ruled("日本.txt", "opentext_document", categories, **rules))
    contents = [b"\0first\r\n", os.urandom(2 * server.habits.part_size + 1)]
    for content in contents:
        migration.put("Größe/日本.txt", content)
        assert not errors_of(migration.run())
    moment = datetime(2011, 2, 3, 4, 5, 6, tzinfo=UTC).timestamp()
    os.utime(migration.put("Größe/public.txt"), (moment, moment))
    assert not errors_of(migration.run())

    with Pyxecm() as pyxecm:
        admin, bob, guest = (
            pyxecm.otcs(server, username=name, password=PASSWORD)
            for name in ("Admin", "bob", "guest")
        )

        def read(client, path, key):
            node = client.get_node_by_volume_and_path(
                int(Type.ENTERPRISE_WORKSPACE), path.split("/")
            )
            return client.get_result_value(node, key)

        id = read(admin, "Größe/日本.txt", "id")
        assert read(admin, "Links/日本.txt", "original_id") == id
        assert len(admin.get_document_versions(id)["results"]) == 2
        assert [bob.get_document_content(id, number) for number in (1, 2)] == contents
        assert guest.get_node(id) is None
        assert read(guest, "Größe/public.txt", "external_modify_date") == "2011-02-03T04:05:06"
        assert admin.get_node_category_as_dictionary(id, category_name="Order") == {
            "Due": "2020-01-02T00:00:00",
            "Tags": ["x", "y"],
            "Lines": [{"Part": "a", "Count": 1}, {"Part": "b", "Count": 2}],
        }
        assert [each["name"] for each in admin.get_node_classifications(id)["data"]] == ["Tax"]
        [record] = admin.get_node_records_details(id)["data"]
        assert (record["rmclassification_id"], record["rsi"]) == (plan.id, "7Y")
