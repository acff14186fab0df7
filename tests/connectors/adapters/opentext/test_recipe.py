from django.core.management import call_command

from tests.doubles.opentext import PASSWORD
from tests.motion.recipes.conftest import run, start

__all__ = ["start"]


def test_the_recipe_imports_a_share(start, server, tmp_path, monkeypatch):
    (plans := tmp_path / "share" / "Plans").mkdir(parents=True)
    (plans / "10:30.txt").write_text("Minutes")
    (plans / "Thumbs.db").touch()
    monkeypatch.setenv("OPENTEXT_PASSWORD", PASSWORD)
    edits = {"/path/to/share": plans.parent, "https://otcs.example/otcs/cs.exe": server.base_url}
    start("file-share-to-opentext", edits)
    assert run("import-share").counts == {"imported": 2}
    assert server.tree() == {"/Plans": [], "/Plans/10-30.txt": [b"Minutes"]}
    call_command("verify", job="import-share")
