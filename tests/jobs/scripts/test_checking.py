import pytest

from audit import limits
from connectors.errors import Refused
from jobs.scripts.checking import check
from jobs.scripts.host import End
from jobs.scripts.program import Program
from jobs.scripts.variables import VARIABLES
from tests.jobs.scripts.conftest import MANUAL, thing


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("pass\nif x", "Line 2: expected ':'"),
        ("pass\n\nreturn", "Line 3: 'return' outside function"),
        ("x = '\udce9'", "not text"),
        ("x = " + "-" * 100_000 + "1", "nested too deeply"),
        ("#" * (limits.SCRIPT_CHARACTERS + 1), "at most 200,000 characters"),
    ],
    ids=range(5),
)
def test_code_that_cannot_run_is_refused(code, message):
    with pytest.raises(Refused, match=message):
        check(Program("", "migration", code))


def test_names_that_will_be_unknown_or_ignored_get_a_warning():
    code = "import os.path\ndef f(a):\n  return [os, a, len, sourceData]\nprint([b for b in f(1)])"
    assert check(Program("", "comparison", code)) == [
        "Line 3: Unknown name 'sourceData'. Did you mean 'source_data'?"
    ]
    assert "never assigns `trace`" in check(Program("", "trace", "traced = True"))[0]


@pytest.mark.parametrize("kind", VARIABLES)
def test_the_listed_variables_are_given_and_documented(scripts, kind):
    names = VARIABLES[kind].keys()
    host = scripts.host("; ".join(names - {"datasource"}) + "\nprint('All there')")
    item, end = thing(), End("filesystem", {}, "", {}, True)
    facts = {"job": {}, "step": "", "error": "", "attempt": 1, "source": end, "target": end}
    {
        "migration": lambda: host.migrate(item, ""),
        "comparison": lambda: host.compare(item, None, "", ""),
        "error_handling": lambda: host.handle_error(item, "", **facts),
        "job": lambda: host.run_job(item, end),
        "trace": lambda: host.traces(item, "", ""),
    }[kind]()
    assert scripts.lines == ["All there"]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
