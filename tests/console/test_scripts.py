import pytest
from django.urls import reverse

from audit.roles import Role
from connectors import operations
from connectors.models import Connector
from jobs.models import Script
from tests.console.conftest import Console

DRAFT = {"kind": "migration", "seconds": 30, "megabytes": 512}
HTMX = {"headers": {"HX-Request": "true"}}


@pytest.fixture
def script(db):
    return Script.objects.create(name="shout", code="data.text = data.text.upper()")


@pytest.fixture
def page(pages):
    source = Connector.objects.get(name="source")
    operations.scan(source)
    return {"connector": source.pk, "item": "page"}


def test_the_editor_saves_only_sound_code(console):
    form = DRAFT | {"name": "tidy"}
    assert "Line 2: " in console.post("jobs_script_add", data=form | {"code": "\r\nif"})
    assert "Saved tidy" in console.post("jobs_script_add", data=form | {"code": "\r\npass\r\n"})
    saved = Script.objects.get()
    assert saved.code == "\npass\n"
    assert "created" in console.text("jobs_script_history", saved.pk)
    assert "tidy" in console.text("jobs_script_changelist", q="pass")


@pytest.mark.parametrize(
    ("code", "said"), [("pass", "syntax is sound"), ("if", "Line 1: "), ("itme", "Did you mean")]
)
def test_code_is_checked_as_it_is_typed(console, code, said):
    assert said in console.post("jobs_script_check", data=DRAFT | {"code": code}, **HTMX)


def test_a_try_out_shows_before_and_after(console, script, page):
    shown = console.post("jobs_script_try", script.pk, data=page, **HTMX)
    assert "-&lt;p&gt;Hello&lt;/p&gt;" in shown
    assert "+&lt;p&gt;HELLO&lt;/p&gt;" in shown


def test_unsaved_code_is_tried_and_its_text_stays_text(console, page):
    draft = DRAFT | page | {"code": "print('<i>')\r\nraise ValueError('<i>')"}
    shown = console.post("jobs_script_try_draft", data=draft, **HTMX)
    assert "Line 2: ValueError: &lt;i&gt;" in shown
    assert "<i>" not in shown
    assert not Script.objects.exists()


def test_ids_are_suggested_from_the_catalog(console, page):
    shown = console.text("jobs_script_items", **page | {"item": "AG"})
    assert shown.strip() == '<option value="page"></option>'


def test_a_script_is_copied_and_deleted_unless_a_job_uses_it(console, engine, script):
    engine.job(script=script)
    assert "Made Copy of shout" in console.post("jobs_script_copy", script.pk)
    assert "Change the job first" in console.post("jobs_script_delete", script.pk)
    console.post("jobs_script_delete", Script.objects.exclude(pk=script.pk).get().pk)
    assert list(Script.objects.all()) == [script]


def test_an_operator_reads_scripts_and_cannot_run_them(script, page):
    operator = Console("olga", Role.OPERATOR)
    shown = operator.text("jobs_script_change", script.pk)
    assert script.code in shown
    assert "Try it out" not in shown
    for name, *pk in (["try_draft"], ["add"], ["try", script.pk], ["edit", script.pk]):
        url = reverse(f"admin:jobs_script_{name}", args=pk)
        assert operator.client.post(url, DRAFT | page | {"code": "pass"}).status_code == 403
