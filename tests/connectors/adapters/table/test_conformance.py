from contextlib import nullcontext

import pytest

from connectors.adapters.table import TableAdapter
from connectors.conformance import CHECKS, Status, Subject


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.jsonl"])
@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check, name, tmp_path):
    result = check.run(Subject(TableAdapter, lambda: nullcontext({"path": str(tmp_path / name)})))
    assert result.status != Status.FAILED, result.message
