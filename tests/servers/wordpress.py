"""Debian's WordPress on MariaDB and PHP's own web server, on loopback.

with WordPressHost() as host, host.site() as site:
    print(site.api.get("wp/v2/posts").json())
"""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.servers.mariadb import mariadb
from tests.servers.processes import free_port, running
from tests.servers.proxy import Proxy

DEBIAN = Path("/usr/share/wordpress")
OURS = Path(__file__).with_name("wordpress_site")
TEMPLATE_URL = "http://template.invalid"
INSTALL = """
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Test site', 'admin', 'admin@example.invalid', false, '', 'admin');
update_option('default_pingback_flag', 0);
$wp_rewrite->set_permalink_structure('/%postname%/');
delete_option('rewrite_rules');
echo WP_Application_Passwords::create_new_application_password(1, ['name' => 'Motion'])[0];
"""


class WordPress:
    """One site, as the installer leaves it. `admin` signs in to wp-admin with `admin`."""

    username = "admin"

    def __init__(self, host, name, url):
        self.url, self.password, self.proxy = url, host.password, None
        self.folder = host.folder / name
        self.uploads = self.folder / "wp-content/uploads"
        self.log = host.folder / f"{name}.log"
        self._host, self._name = host, name
        self._environment = os.environ | {
            "SITE_DATABASE": name,
            "SITE_SOCKET": str(host.database.socket),
            "SITE_URL": url,
        }
        self.uploads.mkdir(parents=True)
        (self.folder / "wp-content/mu-plugins").mkdir()
        (self.folder / "wp-content/mu-plugins/offline.php").symlink_to(OURS / "offline.php")
        (self.folder / "wp-content/themes").symlink_to(DEBIAN / "wp-content/themes")
        (self.folder / "wp-config.php").symlink_to(OURS / "wp-config.php")
        for path in DEBIAN.iterdir():
            if not (self.folder / path.name).exists():
                (self.folder / path.name).symlink_to(path)

    @property
    def settings(self):
        return {"url": self.url, "username": self.username, "password": self.password}

    def sql(self, query):
        """The rows that the statements select, as tuples of text."""
        return self._host.database.sql(query, self._name)

    def plugin(self, code):
        """Add PHP, without `<?php`, to every later request. Unlink the path to take it away."""
        folder = self.folder / "wp-content/mu-plugins"
        path = folder / f"plugin-{next(self._host.numbers):06}.php"
        path.write_text(f"<?php\n{code}")
        return path

    def php(self, code, before=""):
        """What PHP, without `<?php`, prints with WordPress loaded and nobody signed in."""
        script = f"""<?php
            define('ABSPATH', getcwd() . '/');
            $_SERVER['HTTP_HOST'] = '{self.url.removeprefix("http://")}';
            {before}
            require ABSPATH . 'wp-load.php';
            {code}
        """
        result = subprocess.run(
            [*self._host.php, "-d", "opcache.enable_cli=1", "-d", "opcache.file_cache_only=1"],
            input=script.encode(),
            cwd=self.folder,
            env=self._environment,
            capture_output=True,
        )
        if result.returncode:
            raise RuntimeError((result.stdout + result.stderr).decode())
        return result.stdout.decode()

    def _serve(self, address):
        return running(
            [*self._host.php, "-S", address, "-t", self.folder, OURS / "router.php"],
            self.log,
            lambda: ") started" in self.log.read_text(),
            env=self._environment | {"PHP_CLI_SERVER_WORKERS": "3"},
        )


class WordPressHost(ExitStack):
    """What sites share: MariaDB, an installed database to copy, and compiled PHP."""

    def __enter__(self):
        if not DEBIAN.is_dir():
            raise RuntimeError("WordPress is not installed. Run tests/servers/install.")
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wp-")))
            self.database = stack.enter_context(mariadb(self.folder / "mariadb"))
            self.numbers = itertools.count()
            (self.folder / "compiled").mkdir()
            self.php = [
                "php",
                f"-dopcache.file_cache={self.folder / 'compiled'}",
                "-dopcache.file_cache_consistency_checks=0",
                "-dmemory_limit=512M",
                "-dpost_max_size=256M",
                "-dupload_max_filesize=256M",
            ]
            self._install()
            self.push(stack.pop_all())
        return self

    def _install(self):
        self.password = None
        self.database.sql("CREATE DATABASE template")
        template = WordPress(self, "template", TEMPLATE_URL)
        self.password = template.php(INSTALL, before="define('WP_INSTALLING', true);")
        template.php("flush_rewrite_rules(false);")
        self._tables = [name for (name,) in template.sql("SHOW TABLES")]

    def _copy_template(self, name, url):
        statements = [f"CREATE DATABASE {name}", f"USE {name}", "SET sql_mode = ''"]
        for table in self._tables:
            statements.append(f"CREATE TABLE {table} LIKE template.{table}")
            statements.append(f"INSERT INTO {table} SELECT * FROM template.{table}")
        for table, column in [
            ("wp_options", "option_value"),
            ("wp_posts", "guid"),
            ("wp_posts", "post_content"),
            ("wp_users", "user_url"),
        ]:
            statements.append(
                f"UPDATE {table} SET {column} = REPLACE({column}, '{TEMPLATE_URL}', '{url}')"
                f" WHERE {column} NOT LIKE 'a:%'"  # serialized text holds its own length
            )
        self.database.sql(";".join(statements))

    @contextmanager
    def site(self, proxied=False):
        """A new site. If `proxied`, its address is that of `site.proxy`, which `api` avoids."""
        with ExitStack() as stack:
            name, address = f"site_{next(self.numbers)}", f"127.0.0.1:{free_port()}"
            direct = f"http://{address}"
            proxy = stack.enter_context(Proxy(direct)) if proxied else None
            site = WordPress(self, name, proxy.url if proxy else direct)
            site.proxy = proxy
            stack.callback(shutil.rmtree, site.folder)
            self._copy_template(name, site.url)
            stack.callback(self.database.sql, f"DROP DATABASE {name}")
            stack.enter_context(site._serve(address))
            site.api = stack.enter_context(
                httpx.Client(
                    base_url=f"{direct}/wp-json/",
                    auth=(site.username, site.password),
                    timeout=120,
                    trust_env=False,
                    verify=False,  # loading certificates takes longer than making the site
                )
            )
            yield site
