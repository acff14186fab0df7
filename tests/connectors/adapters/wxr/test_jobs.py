"""An export as the source of jobs."""

from dataclasses import replace

import pytest

from connectors.errors import Refused
from tests.connectors.adapters.wxr.exports import element, medium, meta, named, post, term, xml
from tests.jobs.conftest import by_id
from tests.jobs.memory import MemoryAdapter
from tests.wxr_media import make_uploads

TERMS = term(1, "news"), term(2, "sport")


@pytest.fixture
def sync(engine, tmp_path, monkeypatch):
    """A function that syncs records as a new export, which has a name of its own."""
    write = MemoryAdapter._write

    def write_as_one_value(target, change):
        item = replace(change.item, attributes={"value": change.item.attributes})
        return write(target, replace(change, item=item))

    monkeypatch.setattr(MemoryAdapter, "_write", write_as_one_value)

    def sync(*records, **site):
        path = tmp_path / f"export-{len(list(tmp_path.iterdir()))}.xml"
        path.write_text(xml(*records, **site))
        engine.connect("source", "wxr", path=path)
        return engine.run(type="sync")

    return sync


def test_an_export_goes_to_an_archive_with_its_media(motion, public_data, tmp_path):
    export = public_data / "wxr/theme-unit-test-data.xml"
    files = make_uploads(export, tmp_path / "uploads")
    motion.apply(f"""
        connectors:
          export: {{adapter: wxr, path: "{export}", uploads: uploads}}
          archive: {{adapter: offline, path: archive, zip: false}}
        jobs:
          keep: {{source: export, target: archive}}
    """)
    assert "wpthemetestdata.wordpress.com, 409 items" in motion("describe", "export").stdout
    assert motion.json("run", "keep")["counts"] == {"imported": 409}
    kept = {file.read_bytes() for file in (tmp_path / "archive").rglob("*") if file.is_file()}
    assert kept >= {file.read_bytes() for file in files.values()}


def test_a_post_arrives_without_its_missing_medium(sync):
    execution = sync(medium(1, "a.jpg"), post(2, meta("_thumbnail_id", 1)))
    assert by_id(execution) == {"attachment:1": "failed", "post:2": "partially_imported"}
    assert "a.jpg is missing" in by_id(execution, "error")["attachment:1"]


def test_the_next_export_of_a_site_syncs_and_another_sites_is_refused(sync, engine):
    sync(*TERMS, post(3), post(4), post(5))
    execution = sync(*TERMS, post(3), post(4, title="Edited"), site="http://www.old.example/")
    assert by_id(execution, "action") == {"post:4": "update", "post:5": "delete"}
    with pytest.raises(Refused, match=r"old\.example, not an export of other\.example"):
        sync(*TERMS, post(3), site="https://other.example")


def test_a_part_of_a_site_deletes_only_what_the_same_part_had(sync):
    may = [post(n, named("news"), creator="ana") for n in (3, 4, 5)]
    june = post(6, creator="bo", date="2020-06-01 00:00:00")
    sync(*TERMS, *may, june)
    for part in ([TERMS[0], *may], [june], may):
        execution = sync(*part)
        assert "delete" not in by_id(execution, "action").values()
    assert by_id(sync(*may[:2]), "action") == {"post:5": "delete"}


def test_the_pieces_of_a_split_export_delete_nothing_of_each_other(sync):
    child = post(6, type="page", post_parent=5)
    errors = by_id(sync(*TERMS, child), "error")
    assert "page:5" in errors["page:6"]
    for piece in ([post(5, type="page")], [post(7)], [child]):
        execution = sync(*TERMS, *piece)
        assert "delete" not in by_id(execution, "action").values()
        assert not any(by_id(execution, "error").values())


def test_terms_and_authors_stay_as_they_are_through_an_export_that_only_names_them(sync):
    ana = element("wp:author", author_id=7, author_login="ana", author_email="a@example.invalid")
    local = term(9, "local", term_parent="news", term_description="Near")
    old, new = (post(n, named("local"), creator="ana") for n in (3, 4))
    sync(ana, *TERMS, local, old)
    sync(post(5, type="page"))
    actions = by_id(sync(old, new), "action")
    assert {id: action for id, action in actions.items() if action} == {"post:4": "create"}
