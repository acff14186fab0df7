"""The deployment page's own files: its settings and proxy on Debian's nginx, and its units."""

import json
import re
import shlex
import ssl
from urllib.parse import urlsplit

import httpx
import pytest
from django.core.management import load_command_class

from tests.motion.test_serve import Console
from tests.servers.certificates import certificates
from tests.servers.processes import free_port, listens, running
from tests.test_docs import page
from tests.trees import make_tree

PAGE = page("docs/deployment.md")
NGINX = """
daemon off; master_process off; pid pid; events {}
http {
    access_log off; client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    include motion.conf;
}
"""


def block(start):
    """Of the page, for a machine whose name is 127.0.0.1."""
    text = re.search(f"```{start}\n(.*?)```", PAGE, re.S)[1]
    return text.replace("motion.example", "127.0.0.1")


def test_each_unit_starts_a_command_with_options_that_it_has():
    lines = re.findall(r"^ExecStart=\S+ (.*)", PAGE.replace("\\\n", ""), re.M)
    assert [line.split()[0] for line in lines] == ["serve", "worker", "connector"]
    for name, *arguments in map(shlex.split, lines):
        load_command_class("motion", name).create_parser("motion", name).parse_args(arguments)


@pytest.fixture
def proxied(motion, tmp_path):
    """A client for the proxy, the console behind it, and the proxy's address for plain HTTP."""
    settings = dict(line.split("=") for line in block("sh\n# /etc/motion.env").splitlines())
    motion.env = motion.env | settings | {"MOTION_HOME": str(motion.home)}
    console, tls = Console(motion), certificates(tmp_path / "tls")
    plain, secure = free_port(), free_port()
    (tmp_path / "nginx.conf").write_text(NGINX)
    (tmp_path / "motion.conf").write_text(
        block("nginx")
        .replace("listen 80", f"listen 127.0.0.1:{plain}")
        .replace("listen 443", f"listen 127.0.0.1:{secure}")
        .replace("127.0.0.1:8000", urlsplit(console.url).netloc)
        .replace("/etc/ssl/motion", str(tls.key.parent))
    )
    nginx = ["/usr/sbin/nginx", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]
    url, trust = f"https://127.0.0.1:{secure}", ssl.create_default_context(cafile=tls.ca_file)
    options = {"verify": trust, "trust_env": False, "timeout": 120}
    with (
        running(nginx, tmp_path / "nginx.log", lambda: listens(secure)),
        httpx.Client(base_url=url, headers={"Origin": url}, **options) as client,
    ):
        yield client, console, f"http://127.0.0.1:{plain}"


@pytest.mark.server
def test_the_console_works_through_the_proxy(motion, proxied, tmp_path):
    client, console, plain = proxied
    assert "no issues" in motion("check", "--deploy").stdout
    assert client.get(f"{plain}/admin/").headers["Location"] == "https://127.0.0.1/admin/"
    assert client.get(f"{console.url}admin/").headers["Location"].startswith("https://")
    assert client.get(f"{console.url}health").text == client.get("/health").text == "ok\n"

    def post(path, files=None, **form):
        form["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
        return client.post(path, data=form, files=files, follow_redirects=True)

    sign_in = client.get("/", follow_redirects=True)
    styles = re.findall(r'href="([^"]+\.css)"', sign_in.text)
    assert {client.get(style).headers["Content-Type"][:8] for style in styles} == {"text/css"}
    password = re.search(r"Password: (\S+)", console.greeting)[1]
    assert post(sign_in.url, username="admin", password=password).url.path == "/admin/"
    assert all(cookie.secure for cookie in client.cookies.jar)

    # Larger than what nginx takes by default.
    rules = f"# {'x' * 2_000_000}\n" + json.dumps({"rule_sets": {"tidy": {"routes": []}}})
    post("/admin/jobs/ruleset/import/", {"file": ("tidy.yaml", rules)})
    [imported] = client.get("/api/v1/rule-sets/").json()["results"]
    assert imported["url"].startswith(str(client.base_url))

    make_tree(tmp_path / "source", {str(number): "" for number in range(50)})
    motion("copy", "source", "target")
    export = client.get("/api/v1/executions/1/items/", params={"export": "csv"})
    assert export.headers["Transfer-Encoding"] == "chunked"
    assert export.text.count("imported") == 50
