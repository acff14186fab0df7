import re
import sqlite3
from contextlib import closing
from pathlib import Path

import yaml
from standardwebhooks import Webhook

from tests.motion.test_worker import eventually
from tests.servers.receivers import MailServer, webhook_receiver
from tests.trees import make_tree

MANUAL = (Path(__file__).parents[2] / "docs/chains.md").read_text()
SECRET = "whsec_" + "c2VjcmV0" * 4


def test_a_chain_runs_from_its_schedule_on_a_cluster_and_is_reported(motion, tmp_path):
    project = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])
    project["jobs"]["find-deleted"] |= {
        "schedule": {"cron": "0 2 1 1 *", "timezone": "Europe/Lisbon"},
        "report": {"mail": "ops@example.org", "webhook": "ops"},
    }
    share, library = tmp_path / "share", tmp_path / "library"
    make_tree(share, {"kept": "1", "edited": "2", "deleted": "3"})

    with closing(MailServer().start()) as server, webhook_receiver() as hook:
        motion.env |= {
            "EMAIL_HOST": "127.0.0.1",
            "EMAIL_PORT": str(server.port),
            "MOTION_WEBHOOK_OPS_URL": hook.url,
            "MOTION_WEBHOOK_OPS_SECRET": SECRET,
            "no_proxy": "127.0.0.1",
        }
        motion.apply(yaml.safe_dump(project))
        motion("run", "find-deleted")
        assert len(server.messages) == len(hook.posts) == 1

        (share / "deleted").unlink()
        (share / "edited").write_text("22")
        # As if the job had been saved years ago, and no worker had run since.
        database = sqlite3.connect(motion.home / "motion.sqlite3", timeout=60)
        with closing(database), database:
            database.execute("UPDATE jobs_historicaljob SET history_date = '2020-01-02 00:00:00'")
        motion.start("worker", "--workers", 1)
        eventually(lambda: len(server.messages) == len(hook.posts) == 2)

    assert {file.name: file.read_text() for file in library.iterdir()} == {
        "kept": "1",
        "edited": "22",
    }
    mail = server.messages[1]
    assert mail["Subject"] == "[Motion] find-deleted succeeded"
    assert re.findall(r"Launched by \w+|Done: .*", mail.get_content()) == [
        *("Launched by schedule", "Done: 1 delete", "Done: 1 update")
    ]
    runs = Webhook(SECRET).verify(*hook.posts[1])["data"]["executions"]
    assert [run["job"] for run in runs] == list(project["jobs"])
