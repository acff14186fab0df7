"""What pyxecm has no methods for, and what other tests count on the stand-in to notice."""

import json

import httpx
import pytest

from tests.doubles.opentext import ALL, PASSWORD, ContentServer, Type


@pytest.fixture
def send(server):
    """Makes a request as `motion`, with its keywords in the `body` field."""
    with httpx.Client(base_url=f"{server.base_url}/api", trust_env=False, verify=False) as client:
        answer = client.post("/v1/auth", data={"username": "motion", "password": PASSWORD})
        client.headers["OTCSTicket"] = answer.json()["ticket"]

        def send(line, files=None, **body):
            return client.request(*line.split(), data={"body": json.dumps(body)}, files=files)

        yield send


def test_an_endpoint_that_no_source_confirms_fails_the_test():
    def ask():
        with ContentServer() as server:
            answer = httpx.get(f"{server.otds_url}/rest/invented", trust_env=False, verify=False)
            assert answer.status_code == 404

    with pytest.raises(AssertionError, match=r"no such endpoints.*invented"):
        ask()


def test_a_moment_of_openness_is_remembered(server, send):
    closed = server.add("/Closed", acl={"motion": ALL})
    for parent, content in (server.root, b"leaked"), (closed, b"kept"):
        made = send("POST /v1/nodes", {"file": content}, type=144, parent_id=parent.id, name="a")
        for entry in "public", "group":
            send(f"DELETE /v2/nodes/{made.json()['id']}/permissions/{entry}")

    assert server.who_may("see", server.at("/a")) == {"motion"}
    assert server.ever_saw(server.at("/a")) == server.ever_read(b"leaked") == {"motion", "guest"}
    assert server.ever_saw(server.at("/Closed/a")) == server.ever_read(b"kept") == {"motion"}

    server.habits.moves_inherit = True
    send(f"PUT /v2/nodes/{closed.id}", parent_id=server.add("/Open").id)
    assert "guest" in server.ever_read(b"kept")


def test_advanced_versions_are_promoted_and_only_the_current_one_takes_a_rendition(server, send):
    node, linear = server.add("/a", b"1", advanced=True), server.add("/b", b"1")
    versions = f"/v2/nodes/{node.id}/versions"
    send(f"POST {versions}/1/promote")
    send(f"POST {versions}", {"file": b"2"})
    send(f"POST {versions}", {"file": b"3"}, add_major_version=True)
    send(f"POST {versions}/renditions", {"file": b"%PDF"}, rendition_type="pdf")

    assert node.labels == ["1.0", "1.1", "2.0"]
    assert send(f"POST /v2/nodes/{linear.id}/versions/1/promote").status_code == 500
    listed = send(f"GET {versions}/renditions").json()["results"]["data"]
    assert {number: len(each) for number, each in listed.items()} == {"1": 0, "2": 0, "3": 1}
    answer = send(f"GET {versions}/3/renditions/content?rendition_type=pdf")
    assert (answer.content, answer.headers["Content-Encoding"]) == (b"%PDF", "gzip")


def test_a_large_upload_takes_each_part_once(server, send):
    started = send("POST /v2/multipart", file_name="a", file_size=1025, mime_type="text/plain")
    key = started.json()["results"]["data"]["upload_key"]
    last = f"POST /v2/multipart/{key}/2", {"part_content": b"z"}

    assert [send(*last).status_code for _ in range(2)] == [200, 500]
    assert send(f"POST /v2/multipart/{key}").status_code == 500
    send(f"POST /v2/multipart/{key}/1", {"part_content": b"a" * 1024})
    send(f"POST /v2/multipart/{key}")
    send("POST /v2/nodes", type=144, parent_id=2000, name="a", upload_key=key)
    assert (server.tree(), server.uploads) == ({"/a": [b"a" * 1024 + b"z"]}, {})


def test_a_compound_document_keeps_its_parts_in_order(server, send):
    book = server.add("/Book", type=Type.COMPOUND_DOCUMENT)
    _, second = server.add("/Book/a", b""), server.add("/Book/b", b"")
    line = f"PUT /v2/nodes/{book.id}/order"

    assert send(line, order=[{"id": second.id, "order": 1}]).status_code == 400
    send(line, order=[{"id": second.id, "order": 0}])
    parts = send(f"GET /v2/nodes/{book.id}/nodes/all?fields=properties{{name,order}}").json()
    assert [each["data"]["properties"] for each in parts["results"]] == [
        {"name": "b", "order": 0},
        {"name": "a", "order": 1},
    ]


def test_physical_items_are_boxed_and_cross_referenced(server, send):
    ids = {}
    for each in send("GET /v1/pomediatypes?parentID=2000").json()["data"]:
        details = {"type": each["subtype"], "media_type_id": each["po_mediatype_id"]}
        details |= {"name": each["name"], "parent_id": 2000}
        assert send("POST /v1/nodes", default_location="Attic", **details).status_code == 400
        ids[each["name"]] = send("POST /v1/nodes", default_location="Office", **details).json()[
            "id"
        ]
    paper, binder, box = ids.values()

    send("POST /v1/pocirculation/assignbox", node_id=box, ids=f"{paper} {binder}")
    send(f"POST /v1/nodes/{box}/assign_locator", facility="Depot", area="North", box_locator="N-1")
    send("POST /v1/pocirculation/poproperties", ids=paper, Pages="12")
    send(f"POST /v1/nodes/{paper}/xrefs?xref_type=SeeAlso&xref_id={binder}&comment=")
    assert [server.nodes[id].physical.get("box") for id in ids.values()] == [box, box, None]
    assert server.nodes[paper].physical["Pages"] == "12"
    assert server.nodes[box].physical["locator"] == ("Depot", "North", "N-1")
    assert [each["name"] for each in send(f"GET /v1/nodes/{paper}/xrefs").json()["data"]] == [
        "Binder"
    ]
