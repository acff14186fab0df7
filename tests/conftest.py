import gc
import os
import shutil
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import settings

from tests.command import Motion
from tests.forking import Forker
from tests.servers.ceph import Ceph
from tests.servers.openssh import OpenSsh
from tests.servers.samba import Samba
from tests.servers.wagtail import WagtailHost
from tests.servers.wordpress import WordPressHost

pytest.register_assert_rewrite("tests.connectors.adapters.storage.suite")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"
SERVERS = {
    "ceph",
    "openssh",
    "apache",
    "samba",
    "dovecot",
    "new_postgres",
    "wagtail_host",
    "wordpress_host",
}

collect_ignore = ["servers/wagtail_site"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SERVERS.intersection(item.fixturenames):
            item.add_marker(pytest.mark.server)


def pytest_collection_finish():
    # As `motion` does. Otherwise the collector walks every module and test again and again.
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture
def public_data():
    """The folder of public data sets, which lies beside the checkout and is read in place."""
    if not (SHARED / "data").is_dir():
        pytest.skip("The public data sets are not in ../shared/data.")
    return SHARED / "data"


@pytest.fixture
def new_postgres():
    """A function that makes an empty PostgreSQL database and returns its URL."""
    import psycopg

    server = os.environ.get("MOTION_TEST_POSTGRES")
    if not server:
        pytest.fail("PostgreSQL is not running. Use `make test-all`, which starts it.")
    names = []
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:

        def create():
            names.append(f"test_{uuid.uuid4().hex}")
            connection.execute(f"CREATE DATABASE {names[-1]}")
            return f"{server}/{names[-1]}"

        yield create
        for name in names:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def ceph():
    with Ceph() as server:
        yield server


@pytest.fixture(scope="session")
def openssh():
    with OpenSsh() as server:
        yield server


def _sites(host):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(host.site(**options))


@pytest.fixture(scope="session")
def wordpress_host():
    with WordPressHost() as host:
        yield host


@pytest.fixture
def new_wordpress(wordpress_host):
    """A function that makes a WordPress site, which ends with the test."""
    yield from _sites(wordpress_host)


@pytest.fixture(scope="module")
def new_module_wordpress(wordpress_host):
    yield from _sites(wordpress_host)


@pytest.fixture(scope="session")
def wagtail_host():
    with WagtailHost() as host:
        yield host


@pytest.fixture
def new_wagtail(wagtail_host):
    """A function that makes a Wagtail site, which ends with the test."""
    yield from _sites(wagtail_host)


@pytest.fixture(scope="module")
def new_module_wagtail(wagtail_host):
    yield from _sites(wagtail_host)


@pytest.fixture(scope="session")
def apache():
    """A WebDAV server. `apache.share()` makes an empty folder on it."""
    from tests.servers.webdav import Apache

    with Apache() as server:
        yield server


@pytest.fixture(scope="session")
def dovecot():
    """A mail server. `dovecot.account()` makes an empty account on it."""
    from tests.servers.dovecot import Dovecot

    with Dovecot() as server:
        yield server


@pytest.fixture(scope="session")
def samba():
    with Samba() as server:
        yield server


@pytest.fixture(scope="session")
def prepared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    Motion(home, home)("dump")
    return home


@pytest.fixture(scope="session")
def forked_home(prepared_home, tmp_path_factory):
    """The place of each test's home in turn, and the forker whose settings name it."""
    folder = tmp_path_factory.mktemp("motion")
    home = shutil.copytree(prepared_home, folder / "home")
    with closing(Forker(Motion(home, folder).env, folder)) as forker:
        yield home, forker


@pytest.fixture
def motion(prepared_home, forked_home, tmp_path):
    """The `motion` command, run in `tmp_path` with a home that has its schema already."""
    home, forker = forked_home
    shutil.rmtree(home)
    shutil.copytree(prepared_home, home)
    command = Motion(home, tmp_path, forker)
    yield command
    command.end_processes()
