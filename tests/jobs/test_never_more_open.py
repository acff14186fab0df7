"""An item is not left more open than at its source, whatever goes wrong on its way."""

from contextlib import ExitStack

import pytest

from connectors.models import Connector
from tests.connectors.adapters.cmis.conftest import cmis
from tests.connectors.adapters.opentext.driving import settings_of
from tests.doubles.opentext import ALL, READ, ContentServer
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set

__all__ = ["cmis"]

ANN, BOTH = {"ann": ALL}, {"ann": ALL, "bob": READ}


@pytest.fixture
def otcs(engine, waits):
    with ExitStack() as stack:

        def start(name):
            server = stack.enter_context(ContentServer())
            for user in ("ann", "bob", "guest"):
                server.add_user(user)
            engine.connect(name, "opentext", **settings_of(server))
            return server

        yield start


@pytest.fixture
def share(engine, tmp_path):
    (folder := tmp_path / "share").mkdir(0o755)
    for name, mode in (("open", 0o644), ("closed", 0o600)):
        (folder / name).write_text(name)
        (folder / name).chmod(mode)
    engine.connect("source", "filesystem", path=folder)
    return folder


def archive(engine, tmp_path, title):
    engine.connect("target", "offline", path=tmp_path / "archive")
    rules = rule_set(route(type="letter", attributes={"title": title}))
    assert engine.run(rules=rules).status == "completed"


def test_an_archive_keeps_the_list_that_rules_drop(otcs, engine, tmp_path):
    otcs("source").add("/d", b"secret", acl=ANN)
    final = otcs("final")
    archive(engine, tmp_path, "'x'")
    assert engine.run(name="in", source="target", target="final").status == "completed"
    assert {"ann", "bob", "guest"} & {*final.ever_read(b"secret")} == {"ann"}


def test_an_anonymised_archive_says_only_that_an_item_is_restricted(otcs, engine, tmp_path):
    otcs("source").add("/d", b"secret", acl=ANN)
    final = otcs("final")
    archive(engine, tmp_path, "Hash(creator)")
    with Connector.objects.get(name="target").open() as adapter:
        assert [item.attributes["acl"] for item in adapter.scan()] == [["restricted"]]
    [error] = by_id(engine.run(name="in", source="target", target="final"), "error").values()
    assert "does not say to whom" in error
    assert final.tree() == {}


@pytest.mark.parametrize("title", ["'x'", "Hash(uid)"])
def test_a_private_file_stays_so_through_an_archive(otcs, share, engine, tmp_path, title):
    final = otcs("final")
    archive(engine, tmp_path, title)
    with Connector.objects.get(name="target").open() as adapter:
        assert {"uid" in item.attributes for item in adapter.scan()} == {title == "'x'"}
    errors = by_id(engine.run(name="in", source="target", target="final"), "error")
    assert "its mode is 600" in errors["closed"]
    assert list(final.tree()) == ["/open"]
    engine.connect("folder", "filesystem", path=(folder := tmp_path / "folder"))
    assert engine.run(name="back", source="target", target="folder").status == "completed"
    modes = {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()}
    assert modes == {"open": 0o644, "closed": 0o600}
