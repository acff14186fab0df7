"""What a route anonymises reaches the target in no name, path or id."""

import sqlite3
from contextlib import closing

import pytest

from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set, rules
from tests.jobs.test_reshaping import files_in, write

ANONYMOUS = {"Patient": "Pseudonym(Patient)", "Mail": "Hash(Mail)"}
TARGETS = pytest.mark.parametrize("adapter", ["offline", "table", "database"])


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def aim(engine, out, adapter):
    settings = {
        "offline": {"path": out / "archive"},
        "table": {"path": out / "copy.csv"},
        "database": {"url": f"sqlite:///{out}/copy.db", "create_tables": True},
        "filesystem": {"path": out},
    }
    engine.connect("target", adapter, **settings[adapter])


def written(out):
    """The names and bytes of all that is there."""
    paths = list(out.rglob("*"))
    names = [path.name.encode() for path in paths]
    return b" ".join([*names, *(path.read_bytes() for path in paths if path.is_file())]).lower()


def patients(engine, out, **settings):
    (table := out.parent / "p.csv").write_text("Nr,Patient,Mail\n1,Ann Quill,ann@quill.org\n")
    engine.connect("source", "table", path=table, **settings)


@TARGETS
def test_the_name_follows_the_anonymised_value(engine, out, adapter):
    patients(engine, out, id="Nr", columns={"name": "Patient"})
    aim(engine, out, adapter)
    result = engine.run(rules=rules(**ANONYMOUS)).items.get(status="imported").result
    assert b"quill" not in written(out)
    assert result.columns["name"] == result.attributes["Patient"]


@TARGETS
def test_an_item_fails_whose_id_would_give_the_value_away(engine, out, adapter):
    patients(engine, out, id="Mail")
    aim(engine, out, adapter)
    item = engine.run(rules=rules(**ANONYMOUS)).items.get(status="failed")
    assert item.error.startswith("Mail is anonymised, but its id holds the real value")
    assert b"quill" not in written(out)


def test_a_table_can_be_given_an_anonymised_id(engine, out):
    patients(engine, out, id="Mail")
    aim(engine, out, "table")
    assert engine.run(rules=rules(**ANONYMOUS, systemid="Hash(systemid)")).counts == {"imported": 1}
    assert b"quill" not in written(out)


@pytest.fixture
def shop(engine, out):
    with closing(sqlite3.connect(out.parent / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE u (email TEXT PRIMARY KEY);"
            "CREATE TABLE c (id INTEGER PRIMARY KEY, email TEXT REFERENCES u);"
            "INSERT INTO u VALUES ('ann@quill.org'); INSERT INTO c VALUES (1, 'ann@quill.org');"
        )
    engine.connect("source", "database", url=f"sqlite:///{out.parent}/shop.db")


def test_rows_need_no_source_id_and_so_arrive_with_anonymised_keys(engine, out, shop):
    aim(engine, out, "database")
    assert engine.run(rules=rules(email="Hash(email)")).counts == {"imported": 2}
    assert b"quill" not in written(out)


def test_a_reference_does_not_give_the_value_away(engine, out, shop):
    aim(engine, out, "offline")
    execution = engine.run(rules=rules(email="Hash(email)"), root_ids=["c:1"], expand_strong=False)
    assert "the id that it refers to" in execution.items.get().error
    assert b"quill" not in written(out)


def test_a_files_name_follows_and_its_folder_needs_a_rule(engine, out, tmp_path):
    share, index = tmp_path / "share", tmp_path / "index.csv"
    write(share, "letters/ann_quill-2020.pdf", "Bo Quill/scan.pdf")
    index.write_text(
        "path,Patient\nletters/ann_quill-2020.pdf,Ann Quill\nBo Quill/scan.pdf,Bo Quill\n"
    )
    engine.connect("source", "filesystem", path=share, metadata={"path": str(index)})
    aim(engine, out, "filesystem")
    files = route(when="objecttypename = 'file'", attributes={"Patient": "Pseudonym(Patient)"})
    execution = engine.run(rules=rule_set(files))
    assert "Give `path` a rule" in by_id(execution, "error")["Bo Quill/scan.pdf"]
    alias = execution.items.get(status="imported").result.attributes["Patient"]
    assert files_in(out) == [f"letters/{alias}-2020.pdf"]


def test_names_that_become_one_do_not_replace_each_other(engine, out, tmp_path):
    share, index = tmp_path / "share", tmp_path / "index.csv"
    write(share, "ann_quill", "ann-quill")
    index.write_text("path,Patient\nann_quill,Ann Quill\nann-quill,Ann Quill\n")
    engine.connect("source", "filesystem", path=share, metadata={"path": str(index)})
    aim(engine, out, "filesystem")
    assert engine.run(rules=rules(Patient="Pseudonym(Patient)")).counts == {"conflict": 2}


@pytest.mark.parametrize("rule", [{"key": "Hash(Mail)"}, {"key": "Hash(systemid)"}])
def test_a_hash_beside_the_value_anonymises_nothing(engine, out, rule):
    patients(engine, out, id="Mail")
    aim(engine, out, "table")
    assert engine.run(rules=rules(**rule)).counts == {"imported": 1}


def test_a_short_number_is_in_an_id_only_by_chance(engine):
    engine.source.put("42", "42")
    assert engine.run(rules=rules(value="Hash(value)")).counts == {"imported": 1}
