import csv
import json

import pytest
from django.core.management import call_command
from openpyxl import load_workbook

from audit.errors import Refused
from jobs.linking.report import REMEDIES, Report
from jobs.run.unresolved import Reason

BODY = '<a href="/late/">, <a href="/files/lost.pdf">, <a href="https://old.example/2020/05/">'


def test_every_reason_has_a_remedy():
    assert list(REMEDIES) == list(Reason)


def test_the_report_is_of_all_that_the_job_holds_as_that_now_stands(move):
    page, late = move.old.add("page", BODY), move.old.add("late", '<a href="/files/theirs.pdf">')
    first = move.run(name="my site", root_ids=[page])
    assert first.closing_notes == [
        "Links in its items that are not resolved: 3. List them with: motion links 'my site'"
    ]
    assert [line[:8] for line in Report.of_job(first.job)] == [
        (page, "page", "page", "page:101", "content", *rest)
        for rest in [
            ("/late/", late, "waiting"),
            ("/files/lost.pdf", "", "unknown"),
            ("https://old.example/2020/05/", "", "rebased"),
        ]
    ]

    other = move.run(name="other", root_ids=[late])
    assert [total[:2] for total in Report.of_job(first.job).totals] == [
        ("unknown", 1),
        ("rebased", 1),
    ]
    assert [line.link for line in Report.of_job(other.job)] == ["/files/theirs.pdf"]

    move.old.edit(page, content="Mended")
    assert move.run(name="my site", root_ids=[page]).closing_notes == []
    assert list(Report.of_job(first.job)) == []


def test_a_sync_that_finds_no_change_keeps_the_report_and_does_not_repeat_its_note(move):
    move.old.add("page", BODY)
    assert move.run(type="sync").closing_notes
    unchanged = move.run(type="sync")
    assert (unchanged.closing_notes, len(Report.of_job(unchanged.job))) == ([], 3)


def test_the_command_filters_counts_and_writes_no_formula(move, tmp_path, capsys):
    move.old.add("=1+1", BODY)
    move.run()

    call_command("links", "job", "--reason", "unknown", "--format", "jsonl")
    printed = capsys.readouterr()
    [row] = map(json.loads, printed.out.splitlines())
    assert (row["name"], row["link"]) == ("=1+1", "/files/lost.pdf")
    assert row["remedy"].startswith("Correct or remove")
    assert [line.split(":")[0] for line in printed.err.splitlines()] == ["1 unknown", "2 rebased"]

    call_command("links", "job")
    assert capsys.readouterr().out.splitlines()[2].split()[-2:] == ["unknown", "/files/lost.pdf"]
    for name in ("links.csv", "links.xlsx"):
        call_command("links", "job", "--output", str(tmp_path / name))
    rows = csv.DictReader((tmp_path / "links.csv").read_text().splitlines())
    assert [row["name"] for row in rows] == ["'=1+1"] * 3
    cell = load_workbook(tmp_path / "links.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    with pytest.raises(Refused, match="Did you mean 'waiting'"):
        call_command("links", "job", "--reason", "wating")
