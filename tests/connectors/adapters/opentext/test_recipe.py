from django.core.management import call_command

from tests.doubles.opentext import PASSWORD
from tests.jobs.conftest import by_id
from tests.motion.recipes.conftest import run, start

__all__ = ["start"]


def test_the_recipe_imports_a_share(start, server, tmp_path, monkeypatch):
    (plans := tmp_path / "share" / "Plans").mkdir(parents=True)
    (plans / "10:30.txt").write_text("Minutes")
    (plans / "Thumbs.db").touch()
    (plans / "1%2F2%252F3%").write_text("Odd")
    monkeypatch.setenv("OPENTEXT_PASSWORD", PASSWORD)
    edits = {"/path/to/share": plans.parent, "https://otcs.example/otcs/cs.exe": server.base_url}
    start("file-share-to-opentext", edits)
    assert run("import-share").counts == {"imported": 3}
    assert server.tree() == {
        "/Plans": [],
        "/Plans/10-30.txt": [b"Minutes"],
        "/Plans/1%2F2%252F3%": [b"Odd"],
    }
    call_command("verify", job="import-share")


def test_a_name_that_a_rule_leaves_unescaped_is_noted(migration, server):
    migration.put("1%2F2")
    migration.route({"attributes": {"path": "path"}})
    assert "is a slash here" in by_id(migration.run(), "note")["1%2F2"]
    assert [node.name for node in server.root.children.values()] == ["1/2"]
