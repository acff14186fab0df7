"""Several files as one export."""

import pytest

from connectors.errors import Stop
from tests.connectors.adapters.wxr.exports import Scanned, medium, meta, opened, post, term, xml

HEADER = term(1, "news"), term(2, "sport")
FIRST = post(6, meta("_thumbnail_id", 8), type="page", post_parent=5), medium(9, "both.jpg")
SECOND = post(5, type="page"), medium(8, "a.jpg"), FIRST[1]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "blog [old]"
    folder.mkdir()
    (folder / "blog.0.xml").write_text(xml(*HEADER, *FIRST))
    (folder / "blog.1.XML").write_text(xml(*HEADER, *SECOND).replace("UTF-8", "UTF-16"), "utf-16")
    (folder / "notes.txt").write_text("No export")
    return folder


def test_a_folder_or_a_pattern_gives_what_one_file_would(folder, scan):
    whole = scan(*HEADER, *FIRST, *SECOND[:2])
    for path in (folder, folder / "blog.*"):
        split = Scanned(path)
        assert (split, split.remarks) == (whole, whole.remarks)
    assert "set `path` to its folder (2)" in Scanned(folder / "blog.0.xml").remarks


def test_a_file_that_is_added_is_read_unless_it_is_of_another_export(folder):
    others = {
        xml(post(7), site="https://other.example"): "blog.2.xml is of other.example",
        xml(post(5, type="page", content="Edited")): "different versions of page:5",
        xml(post(7)).replace("</item>", "</post>"): "blog.2.xml, line",
    }
    with opened(folder) as source:
        assert "6 items" in source.check()
        (folder / "blog.2.xml").write_text(xml(post(7)))
        assert "7 items" in source.check()
        for text, cause in others.items():
            (folder / "blog.2.xml").write_text(text)
            with pytest.raises(Stop, match=cause):
                source.check()
