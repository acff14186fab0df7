import json

import pytest
from django.contrib.auth.models import User
from django.test import Client

from audit import tokens
from audit.roles import Role, give_role
from connectors.item import Body
from jobs.models import Execution
from jobs.run import foreground
from tests.jobs.conftest import engine, folders  # noqa: F401 (fixtures)


class Api:
    """A user with a token. Each call checks the status, and gives the JSON if there is any."""

    def __init__(self, name, role):
        self.user = User.objects.create_user(name)
        if role:
            give_role(self.user, role)
        self.headers = {"Authorization": f"Bearer {tokens.issue(self.user)[0]}"}
        self.client = Client(headers=self.headers)

    def send(self, method, path, data=None, **options):
        url = path if path.startswith(("http", "/")) else f"/api/v1/{path}"
        text = data if isinstance(data, str | bytes) else "" if data is None else json.dumps(data)
        return self.client.generic(method, url, text, "application/json", **options)

    def __call__(self, method, path, data=None, status=200, **options):
        response = self.send(method, path, data, **options)
        content = response.getvalue()
        assert response.status_code == status, content
        return (
            json.loads(content) if response.get("Content-Type") == "application/json" else content
        )

    def get(self, path, status=200, /, **query):
        return self("GET", path, status=status, query_params=query)

    def post(self, path, status=200, **data):
        return self("POST", path, data, status)

    def patch(self, path, status=200, **data):
        return self("PATCH", path, data, status)

    def delete(self, path, status=204):
        return self("DELETE", path, status=status)

    def rows(self, path, **query):
        page = self.get(path, **query)
        yield from page["results"]
        while page["next"]:
            page = self.get(page["next"])
            yield from page["results"]

    def column(self, name, path, /, **query):
        return [row[name] for row in self.rows(path, **query)]

    def finish(self, queued):
        """Do the workers' part for an execution that the API has queued."""
        assert queued["status"] == "queued"
        foreground.run(Execution.objects.get(pk=queued["id"]))
        return self.get(queued["url"])

    def work(self, path, **order):
        return self.finish(self.post(path, 202, **order))

    def job(self, name="job", **keys):
        ends = {"source": "source", "target": "target"}
        return self.post("jobs/", 201, name=name, runners=1, **ends | keys)

    def run(self, job, **order):
        return self.work(f"{job['url']}launch/", **order)


@pytest.fixture
def api(db):
    return Api("ada", Role.ADMINISTRATOR)


@pytest.fixture
def sync(api, engine):  # noqa: F811
    """A sync of the items `a`, `b` and `c`, in batches of two, that has not run."""
    for id in "abc":
        engine.source.put(id, "1")
    return api.job(type="sync", batch_size=2)


@pytest.fixture
def pages(engine):  # noqa: F811
    """A source with a site, and a page that has a body and needs the site."""
    engine.source.put("site")
    engine.source.put("page", "Welcome", needs="site")
    engine.source.items["page"].body = Body("xml", "<p>Hello</p>")
    return engine
