import pytest

from audit.models import ItemRecord
from connectors.models import Connector
from jobs import operations
from jobs.run.log import read_log
from jobs.scripts.host import Host
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import script
from tests.jobs.scripts.conftest import example
from tests.trees import make_tree

OLDER = """
from sqlalchemy import text
if item.type_name == "person":
    datasource.execute(text("UPDATE person SET age = age + 1 WHERE id = :id"), item.attributes)
"""


def process(engine, code, **fields):
    return engine.run(type="script", script=script(code, "job"), **fields)


def test_it_runs_on_each_item_in_dependency_order_and_is_audited(engine):
    engine.source.put("a", needs="b")
    engine.source.put("b", needs="c")
    engine.source.put("c")
    engine.source.put("unselected")
    execution = process(engine, "print('Saw', item.name)", root_ids=["a"], batch_size=2)
    assert (execution.status, execution.counts) == ("completed", {"processed": 3})
    log = "".join(read_log(execution))
    assert log.index("Saw c") < log.index("Saw b") < log.index("Saw a")
    records = ItemRecord.objects.values_list("status", "script_name", "target")
    assert list(records) == [("processed", "job", "")] * 3


def test_the_manuals_script_deletes_through_its_connector(engine, folders):
    make_tree(folders[0], {"a.tmp": "", "b.tmp": "Text", "c.txt": ""})
    assert process(engine, example("Remove empty temporary files")).counts == {"processed": 3}
    assert sorted(path.name for path in folders[0].iterdir()) == ["b.tmp", "c.txt"]


def test_a_fault_holds_back_what_requires_the_item_until_a_retry(engine):
    engine.source.put("a", 1, needs="b")
    engine.source.put("b", 0)
    engine.source.put("c", 1)
    execution = process(engine, "print('Saw', item.name); 1 / item.attributes['value']")
    assert by_id(execution) == {"a": "failed_by_reference", "b": "failed", "c": "processed"}
    engine.source.put("b", 1)
    execution = engine.then(operations.retry, execution)
    assert execution.counts == {"processed": 3}
    assert "".join(read_log(execution)).count("Saw c") == 1


def test_a_handler_repairs_an_item_before_the_next_needs_it(engine):
    engine.source.put("a", 1, needs="b")
    engine.source.put("b", 0)
    code = "item.attributes['value'] = 1; status_info.status = Status.FAILED_RETRYABLE"
    handler = script(code, "error_handling")
    execution = process(engine, "1 / item.attributes['value']", error_script=handler)
    assert execution.counts == {"processed": 2}


def test_running_again_after_a_crash_repeats_no_processed_item(engine, databases, monkeypatch):
    run_job = Host.run_job

    def crash_at_the_last(host, item, connector):
        if item.id == "person:2":
            raise Crash
        run_job(host, item, connector)

    with monkeypatch.context() as patch:
        patch.setattr(Host, "run_job", crash_at_the_last)
        with pytest.raises(Crash):
            process(engine, OLDER)
    assert process(engine, OLDER).counts == {"processed": 4}
    assert databases[0].rows("SELECT age FROM person") == [(37,), (42,)]


def test_a_read_only_connector_is_not_written(engine, databases):
    Connector.objects.filter(name="source").update(read_only=True)
    assert process(engine, OLDER).counts == {"processed": 2, "failed": 2}
    assert databases[0].rows("SELECT age FROM person") == [(36,), (41,)]
