import pytest
from rest_framework.test import APIClient

from connectors.adapters.filesystem import FilesystemAdapter
from connectors.errors import ItemError, Refused, Stop
from connectors.models import Connector
from tests.console.conftest import console  # noqa: F401 (a fixture)
from tests.trees import make_tree


def share(root, **metadata):
    metadata = {"path": str(root / "index.csv"), "key": "File"} | metadata
    return FilesystemAdapter(
        FilesystemAdapter.Settings.read({"path": str(root), "metadata": metadata})
    )


def scan(root, **metadata):
    with share(root, **metadata) as adapter:
        return {item.id: item for item in adapter.scan()}, adapter.remarks()


@pytest.mark.parametrize(
    "key",
    [
        *("Docs/Café.txt", "/Docs/Café.txt", ".\\Docs\\Café.txt", " docs/CAFE\u0301.TXT "),
        *("\\\\SERVER\\share\\Docs\\Café.txt", "{root}/Docs/Café.txt"),
    ],
)
def test_a_row_finds_its_file_however_the_path_is_spelt(tmp_path, key):
    index = f"file,Title\n{key.format(root=tmp_path)},Menu\ndocs/,Folder\n"
    make_tree(tmp_path, {"Docs/Café.txt": "", "index.csv": index})
    found, remarks = scan(tmp_path, strip_prefix="//server/share/")
    assert found["Docs/Café.txt"].attributes["Title"] == "Menu"
    assert (found["Docs"].attributes["Title"], remarks) == ("Folder", [])
    with share(tmp_path, strip_prefix="//server/share/") as adapter:
        for item, full in zip(found.values(), adapter.read(list(found.values())), strict=True):
            assert (full.stamp, full.attributes) == (item.stamp, item.attributes)


def test_what_does_not_pair_up_is_reported_by_name(tmp_path):
    index = "File,Title,Owner\na,One,Jo\ngone,,\n/a,Two,Jo\nAB,,\nab,Low,\n,Lost,\n"
    make_tree(tmp_path, {"a": "", "ab": "", "Ab": "", "index.csv": index})
    found, remarks = scan(tmp_path)
    assert remarks == [
        "index.csv, rows 2 and 4: /a is repeated. They differ in Title, which it does not get.",
        "index.csv, row 3: gone has no file.",
        "index.csv, row 5: AB could be /Ab or /ab. Spell it exactly.",
        "index.csv, row 7: Its File names no file.",
        "/Ab has no row in index.csv.",
    ]
    assert (found["a"].attributes["Title"], found["a"].attributes["Owner"]) == (None, "Jo")


def test_an_edit_changes_only_the_items_whose_rows_changed(tmp_path):
    make_tree(tmp_path, {"a": "", "b": "", "c": "", "index.csv": "File,T\na,1\nb,2\nc,3\n"})
    before, _ = scan(tmp_path)
    (tmp_path / "index.csv").write_text("T;File\n9;b\n1;a\n")
    after, _ = scan(tmp_path)
    assert {id for id in after if after[id].stamp != before[id].stamp} == {"b", "c", "index.csv"}


def test_a_column_with_a_reserved_name_gets_another(tmp_path):
    make_tree(tmp_path, {"a": "12", "index.csv": "Path,Name,size\na,Plan,A4\n"})
    item = scan(tmp_path, key="path")[0]["a"]
    added = {"metadata_Path": "a", "metadata_Name": "Plan", "metadata_size": "A4"}
    assert (item.name, item.attributes["size"]) == ("a", 2)
    assert added.items() <= item.attributes.items()
    with share(tmp_path, key="path") as adapter:
        assert added.keys() <= {each.name for each in adapter.describe().item_types[0].attributes}


def test_a_cell_that_does_not_fit_its_type_fails_its_file(tmp_path):
    make_tree(tmp_path, {"a": "", "index.csv": "File,Due\na,03/04/2020\n"})
    with share(tmp_path, types={"Due": "date"}) as adapter:
        [result] = adapter.read([item for item in adapter.scan() if item.id == "a"])
    assert isinstance(result, ItemError)
    assert "index.csv, row 2, Due" in str(result)


def test_a_missing_index_or_a_wrong_setting_is_refused(tmp_path):
    with pytest.raises(Stop, match=r"Cannot read .*index\.csv"):
        scan(tmp_path)
    with pytest.raises(Refused, match=r"metadata: shet: Unknown setting. Did you mean 'sheet'"):
        share(tmp_path, shet="x")


def test_a_project_files_index_gives_attributes_and_does_not_hinder_a_target(motion, tmp_path):
    make_tree(tmp_path, {"p/share/a.txt": "x", "p/index.csv": "File,Title\na.txt,Plan\n"})
    (tmp_path / "p/project.yml").write_text("""
        connectors:
          a: {adapter: filesystem, path: share, metadata: {path: index.csv, key: File}}
          b: {adapter: filesystem, path: out, metadata: {path: absent.csv}}
        jobs:
          j: {type: migration, source: a, target: b}
    """)
    motion("apply", "p/project.yml")
    motion("run", "j")
    assert motion.items(1)["a.txt"]["attributes"]["Title"] == "Plan"
    assert motion.json("run", "j")["counts"] == {"unchanged": 1}


def test_the_console_and_the_api_take_the_setting_with_an_absolute_path(console, tmp_path):  # noqa: F811
    make_tree(tmp_path, {"index.csv": "File,Title\n"})
    typed = f"path: {tmp_path}/index.csv\nkey: File\nheader_row: 1"
    form = {"name": "a", "settings-path": str(tmp_path), "settings-metadata": typed}
    console.post("connectors_connector_add", data=form, query="?adapter=filesystem")
    connector = Connector.objects.get()
    assert connector.health.endswith("with metadata from index.csv")
    assert "key: File" in console.text("connectors_connector_edit", connector.pk)

    api = APIClient()
    api.force_authenticate(console.user)

    def post(path):
        settings = {"path": str(tmp_path), "metadata": {"path": path, "key": "File"}}
        data = {"name": "b", "adapter": "filesystem", "settings": settings}
        return api.post("/api/v1/connectors/", data, format="json")

    assert "must be an absolute path" in post("index.csv").text
    assert post(f"{tmp_path}/index.csv").status_code == 201
