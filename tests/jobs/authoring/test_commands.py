import re

from tests.test_docs import page, run_commands


def test_the_manuals_example_runs_and_the_commands_work_on_it(motion, tmp_path):
    text = page("docs/rules.md")
    (tmp_path / "share").mkdir()
    for name in ("A.pdf", "b.txt"):
        (tmp_path / "share" / name).write_text(name)
    (tmp_path / "project.yml").write_text(re.search(r"```yaml\n(.*?)```", text, re.S)[1])
    run_commands(motion, text)
    assert (tmp_path / "library/Reports/a.pdf").read_text() == "A.pdf"

    motion("rules", "when", "tidy", "--and", "name", "contains", ".")
    assert motion.json("lists", "missing", "folders") == {"txt": 1}
    (tmp_path / "more.csv").write_text("txt;Notes")
    motion("lists", "import", "folders", "more.csv", "--add")
    assert "'/Notes/b.txt'" in motion("rules", "try", "tidy", "--item", "b.txt").stdout

    (tmp_path / "type.csv").write_text(re.search(r"```csv\n(.*?)```", text, re.S)[1])
    motion("types", "import", "report", "type.csv")
    assert motion("types", "export", "report").stdout.startswith("title,2,0,200,0,1\n")
    assert "'title' is required" in motion("rules", "check", "tidy").stdout

    motion("rules", "export", "tidy", "--output", "tidy.yml")
    motion("rules", "import", "tidy.yml", "--name", "again")
    assert motion("rules", "off", "again").stdout == "1. documents (off)\n"
