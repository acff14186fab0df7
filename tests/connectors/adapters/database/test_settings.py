import subprocess
import sys
from pathlib import Path

import pytest

from connectors.adapters.database import DatabaseAdapter, profiles
from connectors.errors import Refused, Stop

Settings = DatabaseAdapter.Settings
QUERY = {"url": "sqlite:////a.db", "items": "SELECT 1 AS systemid"}


@pytest.mark.parametrize(
    ("typed", "url", "password"),
    [
        ("postgresql://u:s%40cret@h:5/d", "postgresql://u@h:5/d", "s@cret"),
        ("postgresql://u:a@b/c?d@h/d", "postgresql://u@h/d", "a@b/c?d"),
        (
            "postgresql://h:5/d?password=a@b&sslmode=require",
            "postgresql://h:5/d?sslmode=require",
            "a@b",
        ),
        (
            "postgresql://u:pw@h/d?application_name=a@b",
            "postgresql://u@h/d?application_name=a@b",
            "pw",
        ),
        ("postgresql://h:5/d?user=a@b", "postgresql://h:5/d?user=a@b", None),
        ("postgresql://u:${PW}@h:${PORT}/d", "postgresql://u@h:${PORT}/d", "${PW}"),
        ("${DATABASE}", "${DATABASE}", None),
        ("sqlite:///shop.db", "sqlite:////base%3F/shop.db", None),
        ("sqlite:///${FOLDER}/shop.db", "sqlite:///${FOLDER}/shop.db", None),
    ],
)
def test_preparing_takes_out_the_password_and_anchors_the_path_once(typed, url, password):
    prepared = Settings.prepare({"url": typed}, Path("/base?"))

    assert (prepared["url"], prepared.get("password")) == (url, password)
    assert Settings.prepare(prepared, Path("/elsewhere")) == prepared


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "shop.db"}, "url: Expected a URL such as"),
        ({"url": "postgresql://u:hunter2@h:port/d"}, "url: Expected a URL such as"),
        ({"url": "postgresq://u:hunter2@h/d"}, "Did you mean 'postgresql'?"),
        ({"url": "sqlite://"}, "url: Expected the path of a file"),
        ({"url": "sqlite:////a.db?mode=ro"}, "takes no options"),
        ({"keys": "fresh"}, "keys: Expected keep or new, not 'fresh'."),
        ({"references": ["a"]}, "references: Expected names"),
        ({"references": {"a": "SELECT 1, 2"}}, "references: a: Expected {sql: …"),
        ({"references": {"a": {"strength": "weak"}}}, "references: a: sql: This field is required"),
        ({"references": {"a": {"sql": "x", "strenght": "weak"}}}, "Did you mean 'strength'?"),
        (
            {"references": {"a": {"sql": "x", "weak_on_cycle": "maybe"}}},
            "a: weak_on_cycle: Expected",
        ),
        ({"references": {"a": {"sql": "x"}}, "items": ""}, "references: This needs an `items`"),
        ({"attachments": {"a": {"blob": "x", "path": "y"}}}, "attachments: a: Name one column"),
        ({"attachments": {"a": {"path": "y"}}}, "attachment_root: Name the folder"),
        ({"helper_queries": {"a": {"sql": "x", "profiles": "b &&"}}}, "missing at the end"),
        ({"helper_queries": {"a": {"sql": "x", "profiles": "b & c"}}}, "expected && or ||"),
        ({"helper_queries": {"a b": {"sql": "x"}}}, "helper_queries: a b: name:"),
    ],
)
def test_a_mistake_is_named_with_its_place(settings, message):
    with pytest.raises(Refused) as refusal:
        Settings.read(QUERY | settings)

    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("cma && !(vcm74 || vcm75)", True),
        ("cda && oracle && (wem105 || wem160)", False),
        ("cma || cda && sqlserver", True),
        ("!cma || !!cda", False),
    ],
)
def test_profile_expressions_bind_not_then_and_then_or(expression, expected):
    assert profiles.holds(expression, {"cma", "oracle", "wem105"}) is expected


def test_copy_takes_database_urls_and_leaves_others():
    assert DatabaseAdapter.settings_for("sqlite:///a.db", Path("/base")) == {
        "url": "sqlite:////base/a.db",
        "create_tables": True,
    }
    assert DatabaseAdapter.settings_for("s3://bucket/a.db", Path("/base")) is None
    assert DatabaseAdapter.settings_for("a.db", Path("/base")) is None


def test_loading_the_adapter_imports_no_database_library():
    code = "import sys, connectors.adapters.database; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"sqlalchemy", "sqlglot", "psycopg"} & set(modules)


def test_a_missing_driver_comes_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)

    with pytest.raises(Stop, match=r"motion-migrate\[postgresql\]"):
        DatabaseAdapter(Settings.read({"url": "postgresql://127.0.0.1/shop"})).check()


def test_a_wrong_password_is_not_repeated(postgres):
    with pytest.raises(Stop, match="authentication failed") as stop:
        DatabaseAdapter(Settings.read({"url": postgres().url}) | {"password": "hunter2"}).check()

    assert "hunter2" not in str(stop.value)
