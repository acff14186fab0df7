"""Motion's settings, with a home that is thrown away. MOTION_TEST_DATABASE_URL picks PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["MOTION_HOME"] = tempfile.mkdtemp(prefix="motion-test-")
os.environ["DATABASE_URL"] = os.environ.get("MOTION_TEST_DATABASE_URL", "")
os.environ.pop("MOTION_SECRET_KEY", None)
os.environ.pop("MOTION_STORAGE", None)
atexit.register(shutil.rmtree, os.environ["MOTION_HOME"], ignore_errors=True)

from motion.settings import *  # noqa: E402, F403
from motion.settings import DATABASES, MOTION_HOME  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, since heartbeat threads open connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": str(MOTION_HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
