import shutil

import pytest

from connectors.adapters.alfresco_bulk import AlfrescoBulkAdapter
from connectors.item import Item
from tests.jobs.conftest import engine  # noqa: F401

SIDECAR = ".metadata.properties.xml"


def sidecar(entries):
    """Its first entry is on line 4."""
    lines = "".join(f'<entry key="{key}">{text}</entry>\n' for key, text in entries.items())
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">\n'
        f"<properties>\n{lines}</properties>\n"
    )


class Reading:
    """A scan and a read of a folder: full `items` and their `texts`, `errors` and `remarks`."""

    def __init__(self, root, **settings):
        settings = AlfrescoBulkAdapter.Settings.read({"path": str(root)} | settings)
        with AlfrescoBulkAdapter(settings) as source:
            found = list(source.scan())
            scanned = [each for each in found if isinstance(each, Item)]
            self.unseen = [each for each in found if not isinstance(each, Item)]
            self.remarks = source.remarks()
            results = dict(zip((item.id for item in scanned), source.read(scanned), strict=True))
            self.items = {id: each for id, each in results.items() if isinstance(each, Item)}
            self.errors = {id: str(results[id]) for id in results.keys() - self.items.keys()}
            self.texts = {
                id: b"".join(item.attachments[0].chunks()).decode("latin-1")
                for id, item in self.items.items()
                if item.attachments
            }


def lay_over(source, root):
    shutil.copytree(source, root, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for folder in (root, *(path for path in root.rglob("*") if path.is_dir())):
        folder.chmod(0o755)


@pytest.fixture(autouse=True)
def _no_flush(monkeypatch):
    """It would wait for all that other tests have written to the disk."""
    monkeypatch.setattr("connectors.adapters.filesystem.staging.Staging.flush", lambda self: None)


@pytest.fixture
def data(public_data):
    return public_data / "alfresco"


@pytest.fixture
def ends(engine, tmp_path):  # noqa: F811
    """The paths of two bulk import folders, as `source` and `target`."""
    for name in ("source", "target"):
        engine.connect(name, "alfresco-bulk", path=tmp_path / name)
    (tmp_path / "source").mkdir(0o755)
    return tmp_path / "source", tmp_path / "target"
