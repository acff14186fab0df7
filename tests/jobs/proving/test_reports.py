import hashlib
import json
import zipfile
from io import BytesIO, StringIO

import pytest
from django.core.management import call_command
from lxml import html
from openpyxl import load_workbook

from audit.actors import Actor, acting
from audit.errors import Refused
from connectors.errors import ItemError
from connectors.models import Connector
from jobs import housekeeping
from jobs.models import Job
from jobs.proving import checksums, reports
from jobs.proving.operations import reconcile
from tests.jobs.rulesets import rules
from tests.trees import make_tree, mode

NAMES = ["=1+1", "<script>alert(1)<", "tab\there", "caf\udce9"]


def page_of(execution):
    return "".join(reports.stream_page(execution))


def workbook_of(execution):
    reports.write_workbook(execution, file := BytesIO())
    return file


def sheets_of(execution):
    return {sheet.title: list(sheet.values) for sheet in load_workbook(workbook_of(execution))}


@pytest.fixture
def troubled(engine, tree, prove):
    with acting(lambda: Actor("maria", "console")):
        engine.run(rules=rules(note="'x'"))
    make_tree(tree[0], dict.fromkeys(NAMES, "new"))
    return prove()


def test_the_page_stands_alone_and_names_every_exception_as_text(troubled):
    page = html.fromstring(page_of(troubled.execution))
    assert page.xpath("//script | //link | //*[@src or @href]") == []
    listed = page.xpath("//table[@class='lines']//tr/td[1]/text()")
    assert sorted(listed) == ["<script>alert(1)<", "=1+1", r"caf\udce9", r"tab\there"]
    summary, text = troubled.summary, page.text_content()
    assert f"fingerprint{summary.rules_fingerprint}\n" in text
    for part in ("4 exceptions", "maria (console)", summary.proof.digest):
        assert part in text


def test_the_digest_can_be_worked_out_from_the_workbook_over_all_its_sheets(troubled, monkeypatch):
    monkeypatch.setattr("audit.exports.SHEET_ROWS", 5)
    sheets = sheets_of(troubled.execution)
    assert list(sheets) == ["Summary", "Exceptions", "Items", "Items 2", "Executions"]
    rows = sheets["Items"][1:] + sheets["Items 2"][1:]
    text = "".join("\t".join("" if c is None else str(c) for c in row[:7]) + "\n" for row in rows)
    digest = hashlib.sha256(text.encode()).hexdigest()
    summary = {row[0]: row[1] for row in sheets["Summary"] if row}
    assert digest == summary["Digest"] == troubled.summary.proof.digest
    assert (len(rows), summary["All source items"], len(sheets["Exceptions"])) == (8, 8, 5)


def test_no_cell_is_a_formula(troubled):
    cells = [c for s in load_workbook(workbook_of(troubled.execution)) for row in s for c in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_a_report_stays_the_same_whatever_happens_later(engine, troubled):
    execution = troubled.execution
    before = page_of(execution), sheets_of(execution)
    engine.run(rules=rules(note="'y'"))
    Job.objects.update(name="renamed")
    housekeeping.delete_executions(execution.job.executions.exclude(pk=execution.pk))
    execution.refresh_from_db()
    assert (page_of(execution), sheets_of(execution)) == before


def test_deleted_executions_are_listed_with_who_launched_them(troubled, prove):
    housekeeping.delete_executions(troubled.execution.job.executions.all())
    *_, first = sheets_of(prove().execution)["Executions"]
    assert first[1:5] == ("migration", "completed; since deleted", 1, "maria (console)")
    assert first[7:] == ("4 imported", "4 create")


def test_no_sensitive_value_is_shown_or_can_be_guessed_from_a_checksum(engine, prove):
    Connector.objects.filter(name="source").update(sensitive=["value"])
    for id in "ABC":
        engine.source.put(id, f"secret-of-{id}")
    engine.target.faults["B"].append(ItemError("Cannot keep secret-of-B."))
    engine.run()
    engine.target.put("C", "secret-of-other")
    proved = prove()
    assert proved.kinds == {"A": "verified", "B": "failed", "C": "target_changed"}
    with zipfile.ZipFile(workbook_of(proved.execution)) as book:
        text = page_of(proved.execution) + "".join(book.read(n).decode() for n in book.namelist())
    assert "Cannot keep (hidden)" in text
    assert "secret-of" not in text
    assert checksums.of_source(engine.source.items["A"]) not in text
    assert proved.findings["A"].source_checksum == proved.findings["A"].target_checksum


def test_a_later_mark_withholds_remarks(engine, prove):
    engine.source.put("A", "secret-of-A")
    engine.target.faults["A"].append(ItemError("Cannot keep secret-of-A."))
    engine.run()
    execution = prove().execution
    assert "secret-of" in page_of(execution)
    Connector.objects.filter(name="source").update(sensitive=["value"])
    engine.compute(name="scanning")
    assert "secret-of" not in page_of(execution)


def test_only_an_ended_reconciliation_has_a_report(engine, tree):
    written = engine.run()
    with pytest.raises(Refused, match="is a migration"):
        reports.stream_page(written)
    with pytest.raises(Refused, match="no report yet"):
        reports.download(reconcile(written.job), "xlsx")


def test_both_reports_download(troubled):
    page, book = (reports.download(troubled.execution, format) for format in reports.FORMATS)
    assert b"".join(page).decode() == page_of(troubled.execution)
    assert page["Content-Disposition"].startswith('attachment; filename="proof-job-')
    assert load_workbook(BytesIO(b"".join(book))).sheetnames[0] == "Summary"
    book.file_to_stream.close()


@pytest.mark.parametrize("output", ["report.pdf", "nowhere/report.html"])
def test_a_bad_output_is_refused_before_anything_is_read(engine, tree, tmp_path, output):
    job = engine.run().job
    with pytest.raises(Refused, match=r"report|nowhere"):
        call_command("verify", "--job", "job", "--output", tmp_path / output, stdout=StringIO())
    assert job.executions.count() == 1


def verify(*arguments):
    said = StringIO()
    try:
        call_command("verify", *arguments, stdout=said, stderr=StringIO())
    except SystemExit as exit:
        return exit.code, said.getvalue()
    return 0, said.getvalue()


def test_the_command_writes_private_reports_and_exits_by_the_verdict(
    engine, tree, tmp_path, settings
):
    settings.MOTION_HOME = tmp_path
    job = engine.run().job
    status, said = verify("--job", "job")
    clean, files = job.executions.first(), sorted((tmp_path / "reports").iterdir())
    assert status == 0
    assert [(path.suffix, mode(path), str(path) in said) for path in files] == [
        (".html", 0o600, True),
        (".xlsx", 0o600, True),
    ]
    make_tree(tmp_path, {"target/a.txt": "b", "proof.html": "an older, public file"})
    status, said = verify("--job", "job", "--output", output := tmp_path / "proof.html", "--json")
    result = json.loads(said)
    assert (status, result["counts"]["different"], result["proof"]["exceptions"]) == (1, 1, 1)
    assert (result["files"], mode(output)) == ([str(output)], 0o600)
    assert verify("--report", clean.pk, "--output", tmp_path)[0] == 0
    assert (tmp_path / files[0].name).read_bytes() == files[0].read_bytes()
