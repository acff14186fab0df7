import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from audit.roles import Role, give_role
from jobs.models import Execution
from jobs.run import foreground
from tests.api.conftest import pages  # noqa: F401 (a fixture)
from tests.jobs.conftest import engine, folders  # noqa: F401 (fixtures)


class Console:
    """A signed-in user. Pages go by their names, such as `jobs_job_edit`."""

    def __init__(self, name, role):
        self.user = User.objects.create_user(name, is_staff=True)
        if role:
            give_role(self.user, role)
        self.client = Client()
        self.client.force_login(self.user, "audit.roles.RoleBackend")

    def get(self, page, *pk, headers=None, **query):
        return self.client.get(reverse(f"admin:{page}", args=pk), query, headers=headers)

    def text(self, page, *pk, **query):
        response = self.get(page, *pk, **query)
        assert response.status_code == 200
        return response.getvalue().decode()

    def post(self, page, *pk, data=None, query="", **options):
        url = reverse(f"admin:{page}", args=pk) + query
        return self.client.post(url, data or {}, follow=True, **options).content.decode()


def work():
    """Do the workers' part."""
    for execution in Execution.objects.filter(status="queued").order_by("pk"):
        foreground.run(execution)


@pytest.fixture
def console(db):
    return Console("ada", Role.ADMINISTRATOR)
