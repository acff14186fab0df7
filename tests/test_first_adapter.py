from tests.tutorial import DOCS, Reader, blocks

PAGE = (DOCS / "first-adapter.md").read_text()
# The package goes into a folder, and not into the environment that all tests share.
COMMANDS = """
    pip() { "$PYTHON" -m pip "$@" --no-deps --no-index --no-build-isolation --target site; }
    pytest() { PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$PYTHON" -m pytest "$@" test_shelf.py; }
"""


def test_the_example_has_under_a_hundred_lines():
    assert "class ShelfAdapter" in (example := blocks(PAGE, "python")[0])
    assert len(example.splitlines()) < 100


def test_the_page_runs_as_written_and_its_adapter_syncs_verifies_and_undoes(motion):
    motion.env["PYTHONPATH"] = str(motion.cwd / "site")
    del motion.env["DJANGO_SETTINGS_MODULE"]
    Reader(motion, COMMANDS).follow(PAGE)

    (motion.cwd / "notes" / "2026" / "monday.txt").unlink()
    assert motion.json("run", "shelve")["counts"]["deleted"] == 1
    assert motion.json("undo", 3)["counts"] == {"imported": 1}
    assert motion.json("verify", 1)["counts"] == {"equal": 2}
