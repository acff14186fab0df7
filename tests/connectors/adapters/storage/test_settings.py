from pathlib import Path

import pytest

from connectors.adapters.sftp import SftpAdapter
from connectors.adapters.storage.limits import Limits
from connectors.errors import Refused
from motion.copying import copy_job

Settings = SftpAdapter.Settings


def read(url):
    settings = Settings.read(Settings.prepare({"url": url}, Path()))
    return settings["url"], settings["user"], settings["password"]


def test_a_url_gives_up_its_account_and_gets_one_spelling():
    assert read("SFTP://me@corp:p@ss%2F:#@Host:22//a b/./c#1?/") == (
        "sftp://host:22/a%20b/c%231%3F",
        "me@corp",
        "p@ss/:#",
    )
    assert read("sftp://[::1]/a@b") == ("sftp://[::1]/a%40b", "", "")


@pytest.mark.parametrize("url", ["sftp://me:se/cret@host/a", "ftp://me:secret@host", "sftp:///a"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(Refused, match="Expected a URL such as") as caught:
        read(url)
    assert "cret" not in str(caught.value)


@pytest.mark.parametrize("address", ["me@host:/srv", r"\\host\share"])
def test_copy_does_not_take_a_servers_path_for_a_new_folder(db, tmp_path, address):
    with pytest.raises(Refused, match="needs a URL"):
        copy_job(str(tmp_path), address, {})


def test_limits_name_what_they_cannot_keep():
    limits = Limits(folds_case=True, forbidden=":\n", forbidden_last=".", longest_name=4)
    assert [limits.fault(id) for id in ("a/b", "a:b", "a./b", "a/ééé", "\udce9")] == [
        None,
        "a name with ':' in it",
        "a name that ends in '.'",
        "a name of more than 4 bytes",
        "a name that is not UTF-8",
    ]
    assert limits.fold("Straße") == limits.fold("STRAßE") != limits.fold("STRASSE")
    assert limits.losses(links=True) == [
        "The target cannot keep: modification times; symbolic links; names that differ only in "
        "case; names with any of :."
    ]
