from io import BytesIO

import pytest
from openpyxl import load_workbook


@pytest.fixture
def proof(api, engine, sync):
    api.run(sync)
    engine.target.put("b", "edited")
    return api.work(f"{sync['url']}reconcile/")["url"]


def test_there_is_no_proof_before_a_run_or_before_the_reconciliation_ends(api, sync):
    assert "has not run" in api.post(f"{sync['url']}reconcile/", 409)["detail"]
    run = api.run(sync)
    queued = api.post(f"{sync['url']}reconcile/", 202)
    for part in ("proof", "report", "findings"):
        assert "no such report" in api.get(f"{run['url']}{part}/", 400)["detail"]
        assert "no report yet" in api.get(f"{queued['url']}{part}/", 400)["detail"]


def test_the_summary_accounts_for_every_item(api, proof):
    summary = api.get(f"{proof}proof/")
    assert summary["verdict"] == "Not reconciled: 1 exception. 2 of 3 source items verified."
    classes = {each["kind"]: each["items"] for each in summary["classes"] if each["items"]}
    assert classes == {"verified": 2, "target_changed": 1}
    assert summary["facts"]["Launched by"] == "ada (api)"


def test_findings_are_filtered_paged_and_exported(api, proof):
    findings = f"{proof}findings/"
    assert api.column("is_exception", findings, page_size=1) == [False, True, False]
    assert api.column("source_id", findings, is_exception=True) == ["b"]
    assert api.column("source_id", findings, kind="verified", sort="-source_id") == ["c", "a"]
    text = api.get(findings, is_exception=False, export="csv", columns="source_id")
    assert text.splitlines()[1:] == [b"a", b"c"]
    assert "no times" in api.get(findings, 400, since="2020-01-01")["detail"]


def test_both_reports_are_downloads_that_carry_the_digest(api, proof):
    digest, page = api.get(f"{proof}proof/")["digest"], api.send("GET", f"{proof}report/")
    assert page["Content-Disposition"].startswith("attachment")
    assert digest.encode() in page.getvalue()
    sheet = load_workbook(BytesIO(api.get(f"{proof}report/", format="xlsx"))).active
    assert any(digest in row for row in sheet.values)
    api.get(f"{proof}report/", 400, format="pdf")
