import shutil
import signal
import subprocess
from urllib.parse import quote

import pytest

from connectors.errors import Away, Refused, Stop
from tests.connectors.adapters.sftp.conftest import opened
from tests.servers.openssh import PASSWORD, USER
from tests.trees import contents, make_tree


@pytest.fixture(autouse=True)
def ssh_folder(tmp_path, monkeypatch):
    """An empty ~/.ssh, and no agent."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return make_tree(tmp_path / ".ssh", {})


@pytest.fixture
def check(openssh, root):
    def check(**settings):
        with opened(openssh.settings(root, **settings)) as adapter:
            return adapter.check()

    return check


def refusal(check, **settings):
    with pytest.raises(Stop) as caught:
        check(**settings)
    assert not isinstance(caught.value, Away)
    return str(caught.value)


def keygen(*arguments):
    command = ["ssh-keygen", "-q", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_only_a_known_or_pinned_host_key_is_trusted(check, openssh, tmp_path):
    fingerprint = keygen("-lf", openssh.folder / "host.pub").split()[1]
    unknown = refusal(check, known_hosts="")
    assert f"is not in {tmp_path}/.ssh/known_hosts. It offers {fingerprint}." in unknown
    assert check(known_hosts="", host_key=fingerprint)
    assert check(known_hosts="", host_key=openssh.host_key)
    assert "is not the one in `host_key`" in refusal(check, host_key="SHA256:" + "A" * 43)

    other = (openssh.folder / "client.pub").read_text()
    (tmp_path / "old").write_text(f"[127.0.0.1]:{openssh.port} {other}")
    assert f"is not the one in {tmp_path}/old" in refusal(check, known_hosts=str(tmp_path / "old"))
    assert "Cannot read" in refusal(check, known_hosts=str(tmp_path / "absent"))


def test_it_signs_in_with_a_password_a_key_file_or_the_users_own_key(check, openssh, ssh_folder):
    assert check(key_file="", password=PASSWORD)
    assert "Give a `password` or a `key_file`" in refusal(check, key_file="")
    key = shutil.copy(openssh.key_file, ssh_folder / "id_ed25519")
    assert check(key_file="")
    wrong = refusal(check, key_file="", password="not this")
    assert wrong.endswith(f"does not let {USER} in. Check `user` and `password`.")

    keygen("-p", "-a", "1", "-N", "words", "-f", key)
    assert "`passphrase`" in refusal(check, key_file=str(key))
    assert check(key_file=str(key), passphrase="words")


def test_a_root_must_be_a_folder_and_may_start_at_home(check, openssh, root):
    make_tree(root, {"file": ""})
    assert "There is no folder" in refusal(check, url=openssh.url(root / "absent"))
    assert "is a file, not a folder" in refusal(check, url=openssh.url(root / "file"))
    assert check(url=openssh.url(f"/~/{root.name}/")) == check()
    with pytest.raises(Refused, match="Expected a URL such as sftp://"):
        check(url=openssh.url(root / ".."))


def test_a_frozen_server_is_away(openssh, root):
    with opened(openssh.settings(root, timeout=1)) as adapter:
        adapter.check()
        serving = openssh.process.children(recursive=True)
        try:
            for process in serving:
                process.send_signal(signal.SIGSTOP)
            with pytest.raises(Away, match="has been silent for 1 seconds"):
                adapter.check()
        finally:
            for process in serving:
                process.kill()


def test_copy_takes_a_url_with_a_password(motion, openssh, root, ssh_folder):
    shutil.copy(openssh.known_hosts, ssh_folder)
    motion.env |= {"HOME": str(ssh_folder.parent), "SSH_AUTH_SOCK": ""}
    make_tree(motion.cwd / "files", {"d/a.txt": "a", "d/b.tmp": "b"})
    url = openssh.url(root / "new").replace("//", f"//{USER}:{quote(PASSWORD)}@", 1)
    plan = motion("copy", "files", url, "--plan")
    assert "The target cannot keep: fractions of a second" in plan.stdout + plan.stderr
    assert contents(root) == {}
    done = motion("copy", "files", url, "--exclude", "*.tmp")
    shown = plan.stdout + plan.stderr + done.stdout + done.stderr
    assert contents(root / "new") == {"d": None, "d/a.txt": "a"}
    inside = motion("copy", url, f"{url}/d/below", status=2).stderr
    assert "overlaps the source" in inside
    assert "s3cret" not in shown + inside
