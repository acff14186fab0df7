from contextlib import nullcontext
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import pytest

from audit import limits
from connectors.adapters.wem_package import WemPackageAdapter
from connectors.conformance import Status, Subject, run
from connectors.errors import Stop
from connectors.item import Item
from tests.connectors.adapters.wem_package import packages as p
from tests.connectors.adapters.wem_package.packages import instance, value
from tests.trees import make_tree


class Reading:
    def __init__(self, path, **settings):
        settings = WemPackageAdapter.Settings.read({"path": str(path)} | settings)
        with WemPackageAdapter(settings) as source:
            self.scanned = {each.id: each for each in source.scan() if isinstance(each, Item)}
            results = dict(zip(self.scanned, source.read([*self.scanned.values()]), strict=True))
            self.items = {id: each for id, each in results.items() if isinstance(each, Item)}
            self.errors = {id: str(results[id]) for id in results.keys() - self.items.keys()}
            self.remarks = "\n".join(source.remarks())
            self.files = {
                id: b"".join(each.chunks())
                for id, item in self.items.items()
                for each in item.attachments
            }

    def references(self, id):
        return {f"{type} {to}" for type, to in self.items[id].references}


def test_a_folder_and_a_zip_conform_and_give_the_same(root, tmp_path):
    paths = make_tree(root, p.SITES), p.zipped(tmp_path / "sites.zip", p.SITES)
    for path in paths:
        results = run(Subject(WemPackageAdapter, partial(nullcontext, {"path": str(path)})))
        assert [each for each in results if each.status == Status.FAILED] == []
    one, other = map(Reading, paths)
    assert one.scanned == other.scanned
    assert one.files == other.files == {"Logo": b"logo", "Photo": b"photo"}
    assert one.items["Private"].path == "/SiteB/HomeB/Private"
    assert "<channel" not in one.items["SiteA"].body.text


def test_values_have_their_kinds_and_the_body_keeps_all(root):
    rows = [value("N", "Int", 1), f'<relation name="SUB">{value("T", "String", "x")}</relation>']
    inner = "".join(
        [
            value("TEXT", "CLOB", "<![CDATA[<p>é</p>]]>"),
            value("PRICE", "Decimal", "1.50"),
            value("ON", "Date", "2024-07-01T12:00:00"),
            value("FLAG", "Boolean", " "),
            value("DATA", "BLOB", "AAEC\n/w=="),
            value("acl", "String", "allow:everyone::read"),
            '<attribute name="NONE"><valueString isNull="true"/></attribute>',
            *(f'<relation name="ROWS">{row}</relation>' for row in rows),
            '<novelty a="1"><part/></novelty>',
        ]
    )
    own = {"locale": "pt_PT", "vcmStatus": "approved", "publishDate": "1498832115000"}
    p.folder(root, p.content_type("Article"), instance("A", inner, vcmLogicalPath="/News/", **own))
    found = Reading(root, timezone="Europe/Lisbon")
    item = found.items["A"]
    assert (item.type, item.path, item.locale) == ("Article", "/News", "pt_PT")
    assert item.attributes == {
        "publishDate": datetime(2017, 6, 30, 14, 15, 15, tzinfo=UTC),
        "contentTypeId": "Article",
        "TEXT": "<p>é</p>",
        "PRICE": Decimal("1.50"),
        "ON": datetime(2024, 7, 1, 11, tzinfo=UTC),
        "FLAG": None,
        "DATA": b"\0\1\2\xff",
        "attribute.acl": "allow:everyone::read",
        "NONE": None,
        "ROWS.N": [1, None],
        "ROWS.SUB.T": ["x"],
    }
    assert inner in item.body.text
    assert found.scanned["A"].deferred == ["DATA"]
    assert b"<p>" not in next(root.parent.glob("home/cache/wem/*/*.sqlite3")).read_bytes()


def test_a_time_in_doubt_fails_its_item_until_the_format_is_set(root):
    p.folder(root, instance("A"), instance("B", value("ON", "Date", "01/02/2024")))
    assert Reading(root).errors["B"].startswith("export.xml, line 4: ON must be an ISO 8601 time")
    item = Reading(root, date_format="%d/%m/%Y", type_names={"m-Article": "News"}).items["B"]
    assert (item.type, item.attributes["ON"].month) == ("News", 2)


def test_references_go_by_either_id_or_by_name_and_dangling_ones_are_remarked(root):
    long_id = "e4fadde0f6c63310VgnVCM1000001a00000a____"
    adhoc = "<adhocReference><referentId>Page</referentId></adhocReference>"
    inner = "".join(
        [
            value("R", "GUID", '<getId objectName="Two" objectType="Channel"/>'),
            value("LOST", "GUID", "nowhere"),
            value("S", "String", long_id),
            p.in_channels("One"),
            f"<adhocReferences>{adhoc}</adhocReferences>",
            "<classification><path>/Topics/Art</path></classification>",
        ]
    )
    types = (
        "<contentTypeAssociation><contentTypeId>m-Article</contentTypeId></contentTypeAssociation>"
    )
    two = p.channel("Two", "Home", 10, "<pageRef>Page</pageRef>")
    p.folder(
        root,
        instance("A", inner, translationGroupId="g", vcmLogicalPath="/News"),
        instance(long_id, translationGroupId="g"),
        instance("Page", type='<getId objectName="Article"/>'),
        p.site("Site", p.channel("Home"), two, p.channel("One", "Home", 9)),
        p.project("News", "/News"),
        p.content_type("Article"),
        p.wrapped("siteContentType", f"<siteId>Site</siteId>{types}", vcmId="T"),
        "<importConfigNode><configNode/></importConfigNode>",
    )
    found = Reading(root)
    assert found.references("A") == {
        "itemObjectType Article",
        "strongAttributeReference Two",
        "weakAttributeReference Page",
        f"weakAttributeReference {long_id}",
        f"translation {long_id}",
        "contentChannel One",
        "contentProject News",
        "contentCategory vgnTaxonomyCategory:/Topics/Art",
    }
    assert found.references("Two") == {"parentChannel Home", "channelOrder One"}
    assert found.references("Page") == {"pageItem Two", "itemObjectType Article"}
    assert found.references("Site") == {"siteContentType Article"}
    assert found.items["vgnTaxonomyCategory:/Topics/Art"].references
    assert "A to nowhere" in found.remarks
    assert "configNode" in found.remarks


def test_access_is_inherited_and_what_is_unknown_opens_nothing(root):
    p.folder(
        root,
        p.project("Top", "/", p.acl("Guests", "revokes", "PEEK")),
        p.project("Inner", "/Top", p.acl("Editors", "grants", "EDIT")),
        instance("Inherits", vcmLogicalPath="/Top/Inner"),
        instance("Bare"),
    )
    denial = "deny:group:Guests:read,write,delete,manage,wem/VCM/PEEK"
    items = Reading(root).items
    assert items["Inherits"].attributes["acl"] == ["allow:group:Editors:wem/VCM/EDIT", denial]
    assert "acl" not in items["Bare"].attributes
    items = Reading(root, rights={"EDIT": "write"}, default_acl="allow:everyone::read").items
    assert items["Inherits"].attributes["acl"] == ["allow:group:Editors:write,wem/VCM/EDIT", denial]
    assert items["Bare"].attributes["acl"] == ["allow:everyone::read"]


def test_no_name_leads_outside_the_package(root, tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    names = {"Up": "../secret", "Whole": secret, "Gone": "gone", "Link": "link", "Fine": r"d\a.xml"}
    statements = [p.static_file(id, name, way="file") for id, name in names.items()]
    p.folder(root, *statements, files={"d/a.xml": "<broken", "stray": ""})
    (root / "link").symlink_to(secret)
    entries = {"export.xml": p.body(*statements), "d/a.xml": "<broken", "../secret": "inside"}
    for found in (Reading(root), Reading(p.zipped(tmp_path / "a.zip", entries))):
        assert found.files == {"Fine": b"<broken"}
        assert "outside the package" in found.errors["Up"]
        assert "outside the package" in found.errors["Whole"]
        assert "gone is not in the package" in found.errors["Gone"]
        assert "Files that no object names" in found.remarks


ENTITY = '<!DOCTYPE p [<!ENTITY e "x">]>\n<packageBody>&e;</packageBody>'


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.xml": p.body(), "b.xml": p.body(instance("A"))[:-9]}, "b.xml, line 4: It is not XML"),
        ({"a.xml": p.body(), "b.xml": "\n" + p.body()}, "b.xml, line 2: It is not XML"),
        ({"a.xml": ENTITY}, "no DOCTYPE"),
        ({"a.xml": "<other/>"}, "no XML file whose root is packageBody"),
        ({"a.xml": p.body(), "zeros": bytes(limits.UNPACKED_BYTES)}, "raise max_expansion"),
        ({"a.xml": p.body(instance("A", "x" * 1_200_000))}, "Raise max_item_mb"),
    ],
    ids=["cut", "blank line", "entity", "no body", "expansion", "large object"],
)
def test_a_package_that_cannot_be_read_whole_stops_the_scan(tmp_path, files, message):
    with pytest.raises(Stop, match=message):
        Reading(p.zipped(tmp_path / "a.zip", files), max_item_mb=1)


def test_a_stamp_follows_content_and_not_the_files_times(root):
    stamps = []
    for logo in ("logo", "logo", "LOGO"):
        found = Reading(make_tree(root, p.SITES | {"files/logo.png": logo}))
        stamps.append({(id, item.stamp) for id, item in found.items.items()})
    assert stamps[0] == stamps[1]
    assert [id for id, _ in stamps[2] - stamps[1]] == ["Logo"]


def test_objects_inside_a_project_import_and_without_ids_stay_apart(root):
    twins = (p.wrapped("contentInstance", value("T", "Int", n), vcmName="Same") for n in (1, 2))
    p.folder(
        root, f"<importProject><project><name>P</name></project>{''.join(twins)}</importProject>"
    )
    assert [item.name for item in Reading(root).items.values()] == ["Same", "Same", "P"]
