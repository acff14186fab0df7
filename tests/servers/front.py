"""nginx and Apache with a file of redirects, in front of a site that answers 200 to all else."""

import http.client
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers.processes import free_port, listens, running

_NGINX = """
daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/temp; proxy_temp_path {folder}/temp;
    fastcgi_temp_path {folder}/temp; uwsgi_temp_path {folder}/temp; scgi_temp_path {folder}/temp;
    include {folder}/rules;
    server {{
        listen 127.0.0.1:{port};
        {advised}
        root {folder}/site;
        location / {{ try_files $uri $uri/ /index.html$is_args$args; }}
    }}
}}
"""
_APACHE = """
ServerName localhost
Listen 127.0.0.1:{port}
DefaultRuntimeDir {folder}
PidFile {folder}/pid
ErrorLog {folder}/errors
User nobody
Group nogroup
DocumentRoot {folder}/site
<Directory {folder}/site>
    AllowOverride All
    FallbackResource /index.html
</Directory>
<VirtualHost *>
    {include}
</VirtualHost>
"""
# As WordPress has it.
_FRONT_CONTROLLER = """
RewriteCond %{REQUEST_FILENAME} !-f
RewriteCond %{REQUEST_FILENAME} !-d
RewriteRule . /index.html [L]
"""


@contextmanager
def front(kind, rules, subfolder=""):
    """`kind` is nginx, apache, or htaccess for rules in `subfolder`. Gives a function that takes
    a host and a raw path, and returns where that leads, or else the status."""
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        # Apache does not serve as root.
        folder.chmod(0o755)
        (folder / "site" / subfolder).mkdir(parents=True)
        for place in ("", subfolder):
            (folder / "site" / place / "index.html").write_text("The site")
        (folder / "rules").write_text(rules)
        if kind == "nginx":
            advised = next(line for line in rules.splitlines() if "return 301" in line).strip("#")
            text = _NGINX.format(folder=folder, port=port, advised=advised)
            command = ["/usr/sbin/nginx", "-e", "stderr", "-c"]
        else:
            include = f"Include {folder}/rules" * (kind == "apache")
            if not include:
                (folder / "site" / subfolder / ".htaccess").write_text(rules + _FRONT_CONTROLLER)
            text = "".join(
                f"LoadModule {module}_module /usr/lib/apache2/modules/mod_{module}.so\n"
                for module in ("mpm_prefork", "authz_core", "dir", "rewrite")
            ) + _APACHE.format(folder=folder, port=port, include=include)
            command = ["/usr/sbin/apache2", "-X", "-f"]
        (folder / "conf").write_text(text)
        with running([*command, folder / "conf"], folder / "log", lambda: listens(port)):
            yield lambda host, path: _ask(port, host, path)


def _ask(port, host, path):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
        reply = http.client.HTTPResponse(connection)
        with reply:
            reply.begin()
            return reply.headers["Location"] if reply.status == 301 else reply.status
