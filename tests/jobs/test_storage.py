import random
from io import StringIO

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import InMemoryStorage, default_storage, memory
from django.core.management import call_command

from audit.errors import Refused
from jobs.models import StoredChunk
from jobs.run import foreground
from jobs.run.log import read_log
from jobs.storage import database, sharing
from jobs.undo import operations, packs
from motion.sharing import chosen_storage, lease_seconds, originals_gigabytes
from tests.trees import contents, make_tree

DATABASE = {"BACKEND": "jobs.storage.database.DatabaseStorage"}


class Bucket(InMemoryStorage):
    """As an object store: no paths, and no way back in what it is given."""

    def path(self, name):
        raise NotImplementedError

    def _relative_path(self, name):
        return name

    def _save(self, name, content):
        node = self._resolve(name, create_if_missing=True, leaf_cls=memory.InMemoryFileNode)
        node.open("wb").write(content.read())
        return name


@pytest.fixture
def use(settings):
    """Sets MOTION_STORAGE, on a machine whose default is the database."""

    def use(place=""):
        chosen = chosen_storage(str(place), "") if place else DATABASE
        settings.MOTION_STORAGE = str(place)
        settings.STORAGES = settings.STORAGES | {"built-in": DATABASE, "default": chosen}

    use()
    return use


@pytest.fixture
def overwrite(engine, folders):
    def overwrite():
        make_tree(folders[0], {"a": "one" * 1000, "b": ""})
        engine.run()
        make_tree(folders[0], {"a": "edited", "b": "edited"})
        return engine.run()

    return overwrite


def assert_undone(execution, folders):
    assert "finish:" in "".join(read_log(execution))
    assert foreground.run(operations.undo(execution)).status == "completed"
    assert contents(folders[1]) == {"a": "one" * 1000, "b": ""}


def test_the_database_gives_back_any_part_of_a_file(db, use, monkeypatch):
    monkeypatch.setattr(database, "_CHUNK_SIZE", 1000)
    data = random.Random(1).randbytes(3500)
    for name, content in {"a/b/c": data, "a/empty": b"", "a%/other": b"x"}.items():
        default_storage.save(name, ContentFile(content))
        with default_storage.open(name) as file:
            assert (file.read(), file.size) == (content, len(content))
    with default_storage.open("a/b/c") as file:
        for start in (2990, 0, 1000, 3499):
            file.seek(start)
            assert file.read(1020) == data[start : start + 1020]
    assert default_storage.listdir("a") == (["b"], ["empty"])
    default_storage.delete("a/b/c")
    with pytest.raises(FileNotFoundError):
        default_storage.open("a/b/c")


@pytest.mark.parametrize("place", ["", f"{__name__}.Bucket"], ids=["database", "class"])
def test_logs_and_originals_need_no_folder(use, overwrite, folders, place):
    use(place)
    sharing.require_shared()
    execution = overwrite()
    assert_undone(execution, folders)
    pack = execution.originals.first().pack
    assert StoredChunk.objects.exists() == (not place)
    packs.deleter(execution)()
    assert not default_storage.exists(pack)


def test_originals_do_not_fill_the_database(use, overwrite, engine, folders, settings):
    settings.MOTION_ORIGINALS_GB = 2000 / 1024**3
    execution = overwrite()
    assert "MOTION_ORIGINALS_GB" in execution.items.get(status="failed").error
    assert contents(folders[1]) == {"a": "one" * 1000, "b": "edited"}
    assert 0 < packs.room_for_originals() < 2000
    call_command("plan", "job", stderr=(told := StringIO()))
    assert "MOTION_ORIGINALS_GB" in told.getvalue()
    settings.MOTION_ORIGINALS_GB = 1
    assert engine.run().status == "completed"


def test_a_machine_with_another_storage_is_refused(db, use, tmp_path):
    use(tmp_path / "shared")
    sharing.require_shared()
    for other in ("", tmp_path / "local"):
        use(other)
        with pytest.raises(Refused, match=f"keeps logs and originals in {tmp_path}/shared, not"):
            sharing.require_shared()
    (tmp_path / "shared").rename(tmp_path / "local")
    sharing.require_shared()


def test_nothing_is_overwritten_once_the_shared_folder_has_gone(use, engine, folders, tmp_path):
    use(tmp_path / "shared")
    sharing.require_shared()
    make_tree(folders[0], {"a": "one"})
    engine.run()
    (tmp_path / "shared").rename(tmp_path / "unmounted")
    make_tree(folders[0], {"a": "edited"})
    assert "Mount that one" in engine.run().error
    assert contents(folders[1]) == {"a": "one"}


def test_a_switch_takes_logs_and_originals_along(use, overwrite, folders, tmp_path):
    execution = overwrite()
    use(tmp_path / "shared")
    with pytest.raises(Refused, match="motion storage --switch"):
        sharing.require_shared()
    assert sharing.switch() > 0
    assert not StoredChunk.objects.exists()

    use()
    with pytest.raises(Refused, match="lacks 1 of the files"):
        sharing.switch()
    sharing.switch(str(tmp_path / "shared"))
    sharing.require_shared()
    assert_undone(execution, folders)


def test_a_log_that_the_storage_refuses_goes_to_standard_error(use, engine, tmp_path, caplog):
    (tmp_path / "logs").touch()
    use(tmp_path)
    assert engine.run().status == "completed"
    assert "completed: no items" in caplog.text


@pytest.mark.parametrize(
    ("place", "options"), [("shared", ""), ("s3://bucket", ""), ("/a", "{"), ("/a", "[]")]
)
def test_a_setting_that_names_no_storage_is_refused(place, options):
    with pytest.raises(Refused, match="MOTION_STORAGE"):
        chosen_storage(place, options)


@pytest.mark.parametrize("text", ["0", "soon", "nan", "1e9"])
def test_a_lease_has_a_sensible_length(text):
    with pytest.raises(Refused, match="MOTION_LEASE_SECONDS"):
        lease_seconds(text)


@pytest.mark.parametrize("text", ["0", "10 GB", "nan", "inf"])
def test_the_room_for_originals_is_a_number(text):
    with pytest.raises(Refused, match="MOTION_ORIGINALS_GB"):
        originals_gigabytes(text)


def test_commands_refuse_a_storage_that_cannot_be_used(motion, tmp_path):
    motion.env["MOTION_STORAGE"] = "no.such.Storage"
    assert "Cannot use the storage no.such.Storage" in motion("dump", status=2).stderr
