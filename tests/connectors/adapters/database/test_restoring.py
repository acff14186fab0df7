import pytest

from connectors import values
from connectors.errors import ItemError, Orphaned, Retry
from connectors.item import Attachment, Item
from connectors.writing import Change, Written
from tests.connectors.adapters.database.driving import scan

FAMILY = """
CREATE TABLE parent (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE child (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES parent ON DELETE CASCADE);
INSERT INTO parent VALUES (1, 'a'), (2, 'b');
INSERT INTO child VALUES (5, 1);
"""


def opened(database, **settings):
    with database.source() as source:
        return database.target(source.describe(), **settings)


def delete(target, *ids):
    found = target.find(ids)
    return target.delete([found[id] for id in ids])


def saved(target, ids):
    """Through the codec, as they are stored."""
    copies = []
    for item in target.originals(list(target.find(ids).values())):
        copies.append(Item.from_record(values.loads(values.dumps(item.record()))))
        copies[-1].attachments = [
            Attachment(a.name, list(a.chunks()).copy) for a in item.attachments
        ]
    return copies


def restore(target, originals):
    found = target.find([item.id for item in originals])
    return target.restore([Change(item, item.id, found.get(item.id)) for item in originals])


def round_trip(database, **settings):
    with database.source(**settings) as source:
        ids = list(scan(source))
    with opened(database, **settings) as target:
        originals = saved(target, ids)
        assert delete(target, *ids) == [None] * len(ids)
        assert target.commit() == {}
        assert not target.find(ids)
        assert [r for r in restore(target, originals) if not isinstance(r, Written)] == []
        assert target.commit() == {}


def test_sqlite_rows_come_back_with_their_keys_and_storage_classes(sqlite):
    database = sqlite(f"""{FAMILY}
        CREATE TABLE odd (a DATETIME, b NUMERIC, c, d BOOLEAN, e TEXT, f AS (d + 1));
        INSERT INTO odd VALUES ('2020-10-25 02:30:00', 1.1, 1.0, 1, CAST(x'ff' AS TEXT)),
            ('2020-01-01T00:00', 'n/a', '1', 7, zeroblob(70000)), (5, 1e300, 1, NULL, '007'),
            (5, 1e300, 1, NULL, '007');
    """)

    def dump():
        odd = "SELECT quote(a), quote(b), quote(c), quote(d), hex(e), typeof(e) FROM odd"
        return sorted(database.rows(odd)), database.rows("SELECT * FROM parent, child")

    before = dump()
    round_trip(database, keys="new", timezone="Europe/Berlin")
    assert dump() == before


def test_postgresql_rows_come_back_with_their_keys_and_values(postgres):
    database = postgres("""
        CREATE TABLE odd (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            twin int NOT NULL REFERENCES odd ON DELETE RESTRICT, a timestamp, b numeric, c json,
            d interval, e int[], f real, g int GENERATED ALWAYS AS (twin + 1) STORED,
            h int DEFAULT 7);
        INSERT INTO odd (twin, a, b, c, d, e, f, h) VALUES
            (2, '2020-10-25 02:30', 1.100, '{"a":  1.0}', '1 month', '{1,NULL}', 0.1, NULL),
            (1, 'infinity', 'NaN', 'null', '-1 second', '{}', 'NaN', 1);
    """)
    before = database.rows("SELECT odd::text FROM odd ORDER BY id")
    round_trip(database, keys="new", timezone="Europe/Berlin")
    assert database.rows("SELECT odd::text FROM odd ORDER BY id") == before


def test_a_row_whose_parent_is_missing_is_not_restored_without_it(database):
    with opened(database(FAMILY)) as target:
        originals = saved(target, ["child:5"])
        delete(target, "parent:1", "child:5")
        [result] = restore(target, originals)
    assert "requires parent:1" in str(result)


def test_a_cycle_stays_whole_while_one_of_its_rows_is_needed(database):
    held = database("""
        CREATE TABLE bird (id INTEGER PRIMARY KEY, mate INTEGER REFERENCES bird ON DELETE SET NULL);
        CREATE TABLE log (bird INTEGER REFERENCES bird ON DELETE CASCADE);
        INSERT INTO bird VALUES (1, 2), (2, 1), (3, 4), (4, 3); INSERT INTO log VALUES (1), (1);
    """)
    with held.source() as source:
        lines = [id for id in scan(source) if id.startswith("log")]
    with opened(held) as target:
        one, two, *others = delete(target, "bird:1", "bird:2", "bird:3", "bird:4")
        target.commit()
    assert (one.referrers, two.referrers, others) == ([*lines, "bird:2"], ["bird:1"], [None, None])
    assert held.rows("SELECT * FROM bird ORDER BY 1") == [(1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("statement", "stays"),
    [
        ("UPDATE other SET n = 1", True),
        ("DELETE FROM other", True),
        ("INSERT INTO other VALUES (1)", False),
    ],
)
def test_a_trigger_may_add_rows_but_not_alter_any(database, statement, stays):
    held = database(f"{FAMILY} CREATE TABLE other (n INTEGER); INSERT INTO other VALUES (0)")
    head = "CREATE TRIGGER t AFTER DELETE ON parent FOR EACH ROW"
    held.run(
        f"{head} BEGIN {statement}; END"
        if held.is_sqlite
        else f"""CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN {statement}; RETURN OLD; END $$; {head} EXECUTE FUNCTION f()"""
    )
    with opened(held) as target:
        parent, child = delete(target, "parent:2", "child:5")
        target.commit()
    assert (isinstance(parent, Orphaned), child) == (stays, None)
    assert held.rows("SELECT n FROM other ORDER BY 1") == ([(0,)] if stays else [(0,), (1,)])


def test_rows_of_another_schema_and_of_one_partitions_key_do_not_go_along(postgres):
    held = postgres(f"""{FAMILY}
        CREATE SCHEMA far;
        CREATE TABLE far.away (parent int REFERENCES parent ON DELETE CASCADE);
        CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF whole DEFAULT;
        CREATE TABLE leaf (id int REFERENCES part ON DELETE CASCADE);
        INSERT INTO far.away VALUES (2); INSERT INTO whole VALUES (1); INSERT INTO leaf VALUES (1);
    """)
    with opened(held) as target:
        far, partitioned = delete(target, "parent:2", "whole:1")
        target.commit()
    assert "1 of the rows of far.away" in str(far)
    assert isinstance(partitioned, Orphaned)
    assert held.rows("SELECT * FROM far.away, leaf") == [(2, 1)]


def test_a_failed_transaction_is_not_reported_as_committed(postgres):
    with opened(postgres(FAMILY)) as target:
        delete(target, "parent:2")
        with pytest.raises(ItemError):
            target._database.run("SELECT 1 / 0")
        with pytest.raises(Retry):
            target.commit()
