import subprocess
import sys

HEAVY = {"rest_framework.serializers", "sqlglot", "sqlalchemy", "networkx", "lxml", "httpx"}


def test_a_sync_of_folders_loads_no_heavy_library(motion, tmp_path):
    (tmp_path / "share").mkdir()
    motion.apply("""
        connectors:
          share: {adapter: filesystem, path: share}
          library: {adapter: filesystem, path: library}
        jobs:
          keep: {type: sync, source: share, target: library}
    """)
    code = "import sys, motion.cli; motion.cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "run", "keep"]
    output = subprocess.check_output(command, env=motion.env, text=True).split()
    assert "jobs.sync.phases" in output
    assert not HEAVY.intersection(output)
