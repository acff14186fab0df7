import logging
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from jobs.scripts.host import MOST_LOG_LINES, ScriptError
from jobs.scripts.process import Deadline
from tests.jobs.scripts.conftest import thing

LINUX = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits memory.")
# Prints what the script logs, and then the item's name.
PARENT = """
import os, signal, sys, time
from connectors.item import Item
from jobs.scripts.host import Host
from jobs.scripts.program import Program

signal.signal(signal.SIGINT, lambda *signalled: None)

def log(level, text):
    if text == "fork":
        if not os.fork():
            print("forked", flush=True)
            sys.stdin.read()
            os._exit(0)
    else:
        print(text, flush=True)

with Host(Program("test", "migration", sys.argv[1], 300), log) as host:
    print(host.migrate(Item("1", "thing", "One", ""), "live").name)
"""


@pytest.fixture
def parent():
    started = []

    def start(code):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        arguments = [sys.executable, "-c", PARENT, code]
        started.append(subprocess.Popen(arguments, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def wait_until_gone(*pids):
    for pid in pids:
        for _ in range(600):
            try:
                if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                    break
            except psutil.NoSuchProcess:
                break
            time.sleep(0.05)
        else:
            os.kill(int(pid), signal.SIGKILL)
            pytest.fail(f"Process {pid} lived on.")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", ", line 3: ZeroDivisionError: division by zero"),
        ("json.loads('')", ", line 3: JSONDecodeError: Expecting value"),
        ("(f := lambda: f())()", ", line 3: RecursionError"),
        ("raise KeyboardInterrupt", ", line 3: KeyboardInterrupt"),
        ("input()", ", line 3: EOFError"),
        ("logger.info('{}', 1)", ", line 3: TypeError"),
        ("sys.exit(0)", ", line 3: It called exit(0)."),
        ("os._exit(0)", ": It ended its process with status 0."),
        ("os.fork() and os._exit(3)", ": It ended its process with status 3."),
        ("os.closerange(3, 1000); time.sleep(99)", ": It closed its connection"),
        ("ctypes.string_at(0)", ", line 3: Its process died: Segmentation fault"),
        ("os.kill(os.getpid(), 9)", ": Its process died: Killed"),
        pytest.param(
            "[str(n) for n in range(10**9)]", ", line 3: It needs more than its 64 MB", marks=LINUX
        ),
    ],
)
def test_a_fault_fails_one_item_and_the_next_works(scripts, code, message):
    imports = "import ctypes, json, os, sys, time"
    host = scripts.host(f"{imports}\nif item.attributes:\n  {code}\nitem.name = 'x'", megabytes=64)
    with pytest.raises(ScriptError) as raised:
        host.migrate(thing(bad=True), "live")
    assert str(raised.value).startswith(f"Script 'test'{message}")
    assert host.migrate(thing(), "live").name == "x"


@pytest.mark.parametrize(
    "code", ["while True: pass", "while True: print(1)", "re.match('(a*)*b', 'a' * 99)"]
)
def test_the_deadline_names_the_line(scripts, code):
    host = scripts.host(f"import re\nif item.attributes:\n  {code}", seconds=1)
    with pytest.raises(ScriptError, match="line 3: It ran past its limit of 1 s"):
        host.migrate(thing(bad=True), "live")
    assert host.migrate(thing(), "live") == thing()


def test_a_syntax_error_fails_each_item_with_its_line(scripts):
    assert scripts.fault("pass\nif") == "line 2: SyntaxError: invalid syntax"


def test_the_process_is_kept_and_replaced_if_it_dies_while_idle(scripts):
    host = scripts.host("import os; item.name = str(os.getpid())")
    first, second = (int(host.migrate(thing(), "live").name) for _ in range(2))
    assert first == second
    os.kill(first, signal.SIGKILL)
    wait_until_gone(first)
    assert int(host.migrate(thing(), "live").name) != first


def test_all_output_goes_to_the_log(scripts):
    scripts.migrate(
        "import os, sys\n"
        "print('a', 'b'); print('c', file=sys.stderr); logger.debug('%s', 'd')\n"
        "os.system('echo e'); os.write(1, b'\\xff\\n'); print('f', end='')"
    )
    assert sorted(scripts.log) == [
        (logging.DEBUG, "d"),
        *((logging.INFO, text) for text in ("a b", "e", "f", "\ufffd")),
        (logging.WARNING, "c"),
    ]


def test_a_flood_of_output_is_cut_with_a_note(scripts):
    scripts.migrate("for n in range(5000): print(n)")
    assert len(scripts.lines) == MOST_LOG_LINES + 1
    assert "first 1,000 lines" in scripts.lines[-1]


def test_it_starts_without_motions_secrets_or_heavy_libraries(scripts, monkeypatch):
    for name in ("MOTION_SECRET_KEY", "DATABASE_URL", "BLOG_PASSWORD"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("MOTION_SCRIPT_REGION", "north")
    scripts.migrate(
        "import os, sys\n"
        "print('hunter2' in os.environ.values(), os.environ['MOTION_SCRIPT_REGION'])\n"
        "print({'django', 'lxml', 'sqlalchemy'} & set(sys.modules))"
    )
    assert scripts.lines == ["False north", "set()"]


def test_files_in_the_working_folder_do_not_shadow_libraries(scripts, monkeypatch, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    assert scripts.migrate("import json; item.name = json.dumps(1)").name == "1"


def test_closing_ends_the_process_and_its_children(scripts):
    host = scripts.host(
        "import os, subprocess as s; print(os.getpid(), s.Popen(['sleep', '99']).pid)"
    )
    host.migrate(thing(), "live")
    host.close()
    wait_until_gone(*scripts.lines[0].split())


def test_it_and_its_children_die_with_a_killed_parent_whose_fork_lives_on(parent):
    process = parent(
        "import os, re, subprocess\n"
        "print(os.getpid(), subprocess.Popen(['sleep', '99']).pid); print('fork')\n"
        "re.match('(a*)*b', 'a' * 99)"
    )
    pids = process.stdout.readline().split()
    assert process.stdout.readline() == "forked\n"
    process.kill()
    wait_until_gone(*pids)


def test_ctrl_c_does_not_fail_the_item(parent, tmp_path):
    process = parent(
        "import os, time; print('started')\n"
        f"while not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.01)\n"
        "item.name = 'Finished'"
    )
    assert process.stdout.readline() == "started\n"
    os.killpg(process.pid, signal.SIGINT)
    (tmp_path / "go").touch()
    assert process.stdout.read() == "Finished\n"


def test_time_spent_suspended_does_not_count(monkeypatch):
    monkeypatch.setattr(time, "monotonic", iter([0, 3600]).__next__)
    assert Deadline(30).next_wait() > 0


@LINUX
def test_a_body_too_large_to_parse_names_the_memory_limit(scripts):
    with pytest.raises(ScriptError, match="line 1: It needs more than its 64 MB"):
        scripts.host("data", megabytes=64).migrate(thing(f"<a>{'<b/>' * 10**6}</a>"), "live")
