"""For `check_wheel`: an adapter that lacks its extra says which, and its pages still work."""

import socket

from django.contrib.auth.models import User
from django.test import Client

from connectors.registry import adapter_names

closed = socket.socket()
closed.bind(("127.0.0.1", 0))
host, account = "{}:{}".format(*closed.getsockname()), {"user": "ann", "password": "secret"}
BY_EXTRA = {
    "imap": ("imap", {"url": f"imaps://{host}", "username": "ann", "password": "secret"}),
    "postgresql": ("database", {"url": f"postgresql://{host}/shop"}),
    "s3": ("s3", {"url": "s3://bucket", "endpoint": f"http://{host}", "anonymous": True}),
    "sftp": ("sftp", {"url": f"sftp://{host}/files"} | account),
    "smb": ("smb", {"url": f"smb://{host}/share"} | account),
}

client = Client(headers={"Host": "localhost"})
client.force_login(User.objects.get(), "audit.roles.RoleBackend")
pages = ["/admin/", "/api/v1/adapters/", "/api/schema/", "/metrics"]
pages += [f"/admin/connectors/connector/{page}" for page in ("", "add/")]
pages += [f"/admin/connectors/connector/add/?adapter={name}" for name in adapter_names()]
for extra, (adapter, settings) in BY_EXTRA.items():
    fields = {"name": extra, "adapter": adapter, "settings": settings}
    made = client.post("/api/v1/connectors/", fields, "application/json")
    assert made.status_code == 201, made.content
    own = f"/admin/connectors/connector/{made.json()['id']}"
    assert f"motion-migrate[{extra}]" in client.post(f"{own}/refresh/", follow=True).text, extra
    pages += [f"{own}/{page}/" for page in ("change", "edit", "metadata", "catalog")]
for page in pages:
    assert client.get(page).status_code == 200, page
