import re
import signal
from pathlib import Path

import pytest
import yaml

from connectors.adapters.remote import RemoteAdapter
from connectors.conformance import file_samples
from connectors.errors import Refused
from connectors.remote import tokens
from connectors.writing import Change
from motion.management.commands.connector import Command
from tests.connectors.remote.conftest import transfer
from tests.servers.certificates import certificates
from tests.trees import contents, make_tree, mode


def test_a_first_run_makes_a_token_and_sigterm_rolls_back(motion, tmp_path):
    share, made = make_tree(tmp_path / "share", {"a": "one"}), certificates(tmp_path)
    motion.apply("connectors: {share: {adapter: filesystem, path: share}}")
    tls = ("--certificate", made.certificate, "--key", made.key)
    process = motion.start("connector", "share", "--port", 0, *tls)
    lines = [process.stdout.readline() for _ in range(5)]
    kept = Path(re.search(r"token is in (\S+)\.", lines[1])[1])
    assert mode(kept) == 0o600
    assert kept.read_text() not in "".join(lines)

    entry = yaml.safe_load("".join(lines[2:4]))["connectors"]["share"]
    settings = {"url": entry["url"], "token": kept.read_text(), "ca_file": str(made.ca_file)}
    with RemoteAdapter(RemoteAdapter.Settings.read(settings), transfer=transfer()) as target:
        target.write([Change(file_samples().edited, "b")])
        assert len(contents(share)) == 2
        process.send_signal(signal.SIGTERM)
        assert (process.wait(60), process.stderr.read()) == (0, "")
    assert contents(share) == {"a": "one"}


def test_clear_text_off_loopback_is_a_choice():
    options = {"certificate": None, "key": None, "allow_clear_text": False}
    for host in ("0.0.0.0", "::", "files.invalid", ""):
        with pytest.raises(Refused, match="--allow-clear-text"):
            Command()._tls(host, options)
        assert Command()._tls(host, options | {"allow_clear_text": True}) is None


def test_a_token_is_read_as_people_save_it_and_is_never_weak(tmp_path, monkeypatch):
    (path := tmp_path / "token").write_text(f"\ufeff{'t' * 20}\r\n")
    assert tokens.from_file(path) == "t" * 20
    for weak in ("", "secret"):
        monkeypatch.setenv(tokens.VARIABLE, weak)
        with pytest.raises(Refused, match="at least 20"):
            tokens.from_environment()
