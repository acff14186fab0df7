"""docs/api.md, followed against a real server."""

import re
import subprocess
import sys
from pathlib import Path

from tests.motion.test_serve import Console

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "api.md"


def test_the_first_migration_runs_as_written(motion, tmp_path):
    (tmp_path / "share" / "notes").mkdir(parents=True)
    (tmp_path / "share" / "notes" / "a.txt").write_text("first")
    (tmp_path / "share" / "b.txt").write_text("second")
    server = Console(motion, "--workers", 1)
    token = motion("token", "admin").stdout.strip()

    script = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1]
    env = motion.env | {"MOTION_URL": server.url, "MOTION_TOKEN": token, "no_proxy": "127.0.0.1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=env, cwd=tmp_path, text=True, timeout=300
    )

    assert printed.splitlines() == [
        "completed {'imported': 3}",
        "imported notes/a.txt",
        "imported b.txt",
    ]
    assert (tmp_path / "library" / "notes" / "a.txt").read_text() == "first"
    assert server.stop() == ""
    files = [path for path in motion.home.rglob("*") if path.is_file()]
    assert not any(token.encode() in file.read_bytes() for file in files)
