"""The system attributes, categories, and the kinds of node that only rules make."""

import base64
import hashlib
from dataclasses import replace

import pytest

from connectors.adapters.opentext.settings import Options
from connectors.errors import Refused
from jobs.authoring.loading import load_described
from jobs.models import ObjectType
from tests.connectors.adapters.opentext.driving import errors_of, literal, ruled
from tests.doubles.opentext import Attribute, File, Type
from tests.jobs.conftest import by_id


def test_categories_are_object_types_and_are_filled_and_inherited(migration, server):
    lines = (Attribute("Part"), Attribute("Count", "integer"))
    order = server.add_category(
        "Sales/Order",
        Attribute("Number", required=True, length=4),
        Attribute("State", choices=("Open", "Paid")),
        Attribute("Name"),
        Attribute("Tags", most=3),
        Attribute("Due", "date"),
        Attribute("Lines", "set", 5, attributes=lines),
    )
    site, secret = (server.add_category(name, Attribute("Town")) for name in ("Site", "Secret"))
    for category in (site, secret):
        server.set_values(server.root, category, {"Town": "Porto"})
    load_described(migration.connect(), [], tag="", replace=False)
    label = f"Order-{order.id}"
    described = {each["name"]: each for each in ObjectType.objects.get(name=label).attributes}
    assert list(described) == [
        *("Number", "State", f"{label}#Name", "Tags", "Due", "Lines#Part", "Lines#Count")
    ]
    assert described["Number"] == {"name": "Number", "max_length": 4, "required": True}

    rules = {"Number": "'17'", "Tags": literal("x", "y"), "Due": "'2020-01-02'", "Colour": "'red'"}
    rules |= {"Lines#Part": literal("a", "b"), "Lines#Count": literal("1", "2")}
    rules |= {f"{label}#Name": "'Ann'", "ParentFolder": "'/In%2Fout/2020'", "Name": "'Order 17'"}
    bad = ruled("bad.txt", "opentext_document", [label], State="'Lost'")
    migration.put("good.txt"), migration.put("bad.txt")
    migration.route(ruled("good.txt", "opentext_document", [label], **rules), bad)
    options = {"exclude_folder_categories": ["Secret"]}
    execution = migration.run(options)
    assert "Number: It is required" in errors_of(execution)["bad.txt"]
    assert "State: 'Lost' is not one of: Open, Paid" in errors_of(execution)["bad.txt"]
    assert any("no place for Colour" in note for note in execution.notes)
    node = server.root.children["in/out"].children["2020"].children["order 17"]
    assert server.values(node.parent) == {"Site": {"Town": "Porto"}}
    assert server.values(node) == {
        "Site": {"Town": "Porto"},
        "Order": {"Number": "17", "State": None, "Name": "Ann", "Tags": ["x", "y"]}
        | {"Due": "2020-01-02T00:00:00"}
        | {"Lines": [{"Part": "a", "Count": 1}, {"Part": "b", "Count": 2}]},
    }

    rules |= {"Lines#Part": "'c'", "Lines#Count": "3", "ParentFolder": "'/'"}
    migration.route(ruled("good.txt", "opentext_document", [label], **rules), bad)
    migration.put("plain.txt"), migration.put("far/away.txt")
    options |= {"inherit_document_categories": False, "auto_create_folders": False}
    execution = migration.run(options, roots="objecttypename = 'file'")
    assert (node.path, len(node.versions)) == ("/Order 17", 1)
    assert server.values(node)["Order"]["Lines"] == [
        *({"Part": "c", "Count": 3}, {"Part": None, "Count": None})
    ]
    assert server.values(server.at("/plain.txt")) == {}


def test_linear_and_advanced_versions_are_never_mixed(migration, server):
    def bring(content, control):
        migration.put("a.txt", content)
        migration.route(ruled("a.txt", VersionControl=control))
        return errors_of(migration.run())

    assert [bring(b"1", "2"), bring(b"2", "1"), bring(b"3", "2")] == [{}] * 3
    assert "cannot be mixed" in bring(b"4", "0")["a.txt"]
    assert server.at("/a.txt").labels == ["1.0", "1.1", "2.0"]


def test_content_and_renditions_come_only_from_below_the_content_folder(migration, server):
    (store := migration.folder / "store").mkdir()
    for name in ("real.pdf", "small.png", "../outside"):
        (store / name).write_text(name)
    (store / "link").symlink_to("../outside")
    routes = [
        ruled(
            "a",
            mc_content_location="'real.pdf'",
            ContentName="'Report.pdf'",
            RenditionTypes=literal("png", "png", "tiff"),
            RenditionPaths=literal(str(store / "small.png"), "real.pdf"),
        ),
        ruled("b", mc_content_location="'../outside'"),
        ruled("c", RenditionTypes="'pdf'", RenditionPaths="'link'"),
    ]
    for name in "abc":
        migration.put(name)
    migration.route(*routes)
    assert all("a `content_folder`" in error for error in errors_of(migration.run()).values())
    migration.connect(content_folder=str(store))
    errors = errors_of(migration.run())
    assert "lacks the rendition tiff" in errors.pop("a")
    assert [error.endswith("below `content_folder`.") for error in errors.values()] == [True] * 2
    assert list(server.tree()) == ["/a"]
    [version] = server.at("/a").versions
    assert version.file == File(b"real.pdf", "Report.pdf", "application/pdf")
    assert version.renditions == {"png": File(b"small.png", "small.png", "image/png")}


def test_content_is_read_back_in_the_chosen_hash_and_encoding(migration, server):
    def damage(request):
        if node := server.at("/damaged"):
            node.versions[0].file = replace(node.versions[0].file, content=b"DAMAGED")

    checksum = base64.b64encode(hashlib.sha1(b"good").digest()).decode()
    for name in ("good", "stale", "damaged"):
        migration.put(name)
    migration.route(*(ruled(name, ContentHash=repr(checksum)) for name in ("good", "stale")))
    server.watchers.append(damage)
    options = {
        "check_content_integrity": True,
        "hash_algorithm": "SHA-1",
        "hash_encoding": "Base64",
    }
    execution = migration.run(options)
    assert f"sha1 {checksum}" in by_id(execution, "note")["good"]
    assert "does not have this checksum" in errors_of(execution)["stale"]
    assert "has another checksum" in errors_of(execution)["damaged"]
    assert list(server.tree()) == ["/good"]
    with pytest.raises(Refused, match="cannot compute MD2"):
        Options.read({"hash_algorithm": "MD2"})


def test_a_shortcut_that_cannot_be_made_fails_a_document_and_not_a_folder(migration, server):
    for path in ("fine.txt", "blocked.txt", "folder/inside.txt"):
        migration.put(path)
    server.add("/Taken/blocked.txt", b"theirs"), server.add("/Taken/folder")
    both = literal("/New/Links", "/Taken")
    migration.route(*(ruled(n, Shortcuts=both) for n in ("fine.txt", "blocked.txt", "folder")))
    execution = migration.run()
    assert by_id(execution) == {
        "fine.txt": "imported",
        "blocked.txt": "failed",
        "folder": "partially_imported",
        "folder/inside.txt": "imported",
    }
    assert "Its shortcut in /Taken cannot be made" in errors_of(execution)["folder"]
    assert server.at("/Taken/fine.txt").original_id == server.at("/fine.txt").id
    assert sorted(server.tree("/New/Links")) == ["/New/Links/fine.txt", "/New/Links/folder"]
    assert not server.at("/blocked.txt")
    assert migration.undo(execution).status == "completed"
    assert sorted(server.tree()) == ["/Taken", "/Taken/blocked.txt", "/Taken/folder"]


@pytest.mark.parametrize("moves", [False, True])
def test_a_compound_document_holds_its_content_and_then_its_children(migration, server, moves):
    def compound(name, *children):
        references = ", ".join(f"ReferenceTo('{each}')" for each in children)
        return ruled(name, "opentext_compound", Children=f"Values({references})")

    def parts(name):
        children = sorted(server.at(name).children.values(), key=lambda node: node.order)
        return [(node.name, node.type == Type.SHORTCUT) for node in children]

    for name in ("book", "one", "two", "second book"):
        migration.put(name)
    migration.route(compound("book", "two", "one"), compound("second book", "one", "book"))
    options = {"move_documents_to_compound": moves}
    first = migration.run(options)
    assert first.counts == {"imported": 4}
    book = "/second book/book" if moves else "/book"
    # The compound that is written first takes the child that both have.
    one = next(path for path in server.tree() if server.at(path).contents == [b"one"])
    shortcuts = one != f"{book}/one", one != "/second book/one"
    assert sum(shortcuts) == (1 if moves else 2)
    assert parts(book) == [("book", False), ("two", not moves), ("one", shortcuts[0])]
    assert parts("/second book") == [
        ("second book", False),
        ("one", shortcuts[1]),
        ("book", not moves),
    ]

    migration.put("one", b"revised")
    second = migration.run(options)
    assert second.counts == {"imported": 1, "unchanged": 3}
    assert server.at(one).contents == [b"one", b"revised"]
    assert migration.undo(second).status == migration.undo(first).status == "completed"
    assert server.tree() == {}


def test_classifications_and_records_are_set_changed_and_removed(migration, server):
    law, tax = (server.add_classification(f"Topics/{name}") for name in ("Law", "Tax"))
    plan = server.add_classification("File plan/Contracts", records=True)
    migration.put("a.txt")

    def bring(**rules):
        categories = ["opentext_rm_classification"]
        migration.route(ruled("a.txt", "opentext_document", categories, **rules))
        return migration.run()

    rules = {"RMClassification": "'File plan/Contracts'", "RSI": "'7Y'", "Official": "'true'"}
    rules |= {"Classifications": literal("Topics/Law", "Topics/Tax"), "RecordDate": "'2020-01-02'"}
    assert "`records_management: true`" in errors_of(bring(**rules))["a.txt"]
    migration.connect(classification_root=server.classification_volume.id, records_management=True)
    assert "Incorrect status" in errors_of(bring(**rules, Status="'LOST'"))["a.txt"]
    assert server.tree() == {}
    assert bring(**rules).counts == {"imported": 1}
    node = server.at("/a.txt")
    assert node.classifications == [law.id, tax.id]
    wanted = {"class_id": plan.id, "rsi": "7Y", "official": True}
    assert (wanted | {"record_date": "2020-01-02T00:00:00"}).items() <= node.record.items()

    bring(**rules | {"Status": "'CLOSED'", "Classifications": "'Topics/Tax'"})
    assert (node.record["status"], node.classifications) == ("CLOSED", [tax.id])
    removal = bring(RMClassification="null", Classifications="null")
    assert (node.record, node.classifications) == ({}, [])
    migration.undo(removal)
    assert (node.record["status"], node.classifications) == ("CLOSED", [tax.id])


def test_physical_items_go_into_boxes_and_follow_changes(migration, server):
    def bring(home, pages):
        paper = {"PhysicalItemType": "'Paper'", "HomeLocation": repr(home), "Client": "'guest'"}
        paper |= {"Keywords": literal("a", "b"), "UniqueId": "'P-1'", "Property#Pages": pages}
        box = {"PhysicalItemType": "'Box'", "HomeLocation": "'Archive'"}
        shelf = {"Facility": "'Depot'", "Area": "'North'", "Locator": "'N-1'"}
        migration.route(
            ruled("box", "opentext_physical_box", **box, **shelf),
            ruled("paper", "opentext_physical_item_deed", **paper, PhysicalBoxPath="'/box'"),
            ruled("wrong", "opentext_physical_item", **box),
        )
        return migration.run()

    migration.put("paper"), migration.put("wrong"), (migration.share / "box").mkdir()
    execution = bring("Archive", "3")
    assert list(errors_of(execution)) == ["wrong"]
    assert "no place for attachment content" in by_id(execution, "note")["paper"]
    box, paper = server.at("/box"), server.at("/paper")
    assert (box.type, box.physical["locator"]) == (424, ("Depot", "North", "N-1"))
    wanted = {"box": box.id, "keywords": "a, b", "unique_id": "P-1", "Pages": 3}
    assert (wanted | {"client_id": server.member("guest").id}).items() <= paper.physical.items()
    bring("Office", "4")
    assert (paper.physical["default_location"], paper.physical["Pages"]) == ("Office", 4)
