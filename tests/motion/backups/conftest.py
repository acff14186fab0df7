from tests.jobs.conftest import engine  # noqa: F401
from tests.jobs.restored.conftest import backup  # noqa: F401
