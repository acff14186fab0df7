"""Django settings. docs/operations.md lists the environment variables that they read."""

import re
from datetime import timedelta
from pathlib import Path

import environ

from audit import limits
from motion.home import generated_key, keep_days, prepare_home
from motion.sharing import chosen_storage, folder_storage, lease_seconds, originals_gigabytes

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent
# A wheel holds the templates inside this package, and a checkout beside it.
TEMPLATE_ROOT = (PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent) / "templates"

MOTION_HOME = prepare_home()
SECRET_KEY = env.str("MOTION_SECRET_KEY", "") or generated_key(MOTION_HOME)
# For Hash and Pseudonym. Without it, their key comes from the secret key.
MOTION_HASH_KEY = env.str("MOTION_HASH_KEY", "")
# For how long executions are kept. With 0, none is pruned.
MOTION_KEEP_DAYS = keep_days(env.str("MOTION_KEEP_DAYS", "") or "90")
DEBUG = env.bool("MOTION_DEBUG", False)
ALLOWED_HOSTS = env.list("MOTION_ALLOWED_HOSTS", default=["127.0.0.1", "localhost", "[::1]"])
MOTION_PUBLIC_METRICS = env.bool("MOTION_PUBLIC_METRICS", False)

INSTALLED_APPS = [
    "motion",
    "jobs",
    "connectors",
    "audit",
    "unfold",
    "unfold.contrib.filters",
    # The URLs load the admin modules, so that commands start without them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "simple_history",
]

MIDDLEWARE = [
    "audit.request_size.RequestSizeMiddleware",
    "motion.monitoring.health.HealthMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
    "audit.actors.ActorMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "motion.urls"
WSGI_APPLICATION = "motion.wsgi.application"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "audit.roles.RoleBackend"]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
CSRF_TRUSTED_ORIGINS = env.list("MOTION_TRUSTED_ORIGINS", default=[])

# By name and address together, so that a stranger's guesses elsewhere lock nobody out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False

if env.bool("MOTION_HTTPS", False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    AXES_CLIENT_IP_CALLABLE = "motion.serving.proxy.client_address"
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.REQUEST_FIELDS

UNFOLD = {
    "SITE_TITLE": "Motion",
    "SITE_HEADER": "Motion",
    "SITE_SYMBOL": "move_up",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/console/icon.svg"}],
    "SHOW_HISTORY": False,
    "STYLES": ["/static/console/console.css"],
    "SCRIPTS": ["/static/console/console.js"],
    "DASHBOARD_CALLBACK": "motion.dashboard.dashboard",
    "SIDEBAR": {"navigation": "motion.navigation.sidebar"},
}

REST_FRAMEWORK = {
    # No Basic authentication, which would be a way around the throttling of sign-in.
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "audit.api.access.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["audit.api.access.HasActionPermission"],
    "DEFAULT_PARSER_CLASSES": ["audit.api.parsers.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "audit.api.negotiation.IgnoreAccept",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "audit.api.paging.KeysetPagination",
    "DEFAULT_SCHEMA_CLASS": "audit.api.schema.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "audit.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
    # Only as an escape can JSON carry the surrogates of a file name that is not UTF-8.
    "UNICODE_JSON": False,
}
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Motion",
    "DESCRIPTION": "Set up, run, watch, repair and prove migrations.",
    "VERSION": None,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay in their fields. Many are called `type` or `status`, so names would clash.
    "POSTPROCESSING_HOOKS": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["audit.api.access.HasAnyRole"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_ROOT],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": MOTION_HOME / "motion.sqlite3"}
    }
if DATABASES["default"].get("ENGINE") == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        "timeout": 60,
        # An execution has more different statements than the 128 that are kept by default.
        "cached_statements": 512,
        "transaction_mode": "IMMEDIATE",
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=5000; PRAGMA cache_size=-16000"
        ),
    }
MOTION_LEASE_SECONDS = lease_seconds(env.str("MOTION_LEASE_SECONDS", "") or "60")
_POSTGRESQL = DATABASES["default"].get("ENGINE") == "django.db.backends.postgresql"
if _POSTGRESQL:
    DATABASES["default"]["OPTIONS"] = {
        # Without these, a process that is cut off would wait for hours.
        "connect_timeout": 10,
        "keepalives_idle": 20,
        "keepalives_interval": 10,
        "keepalives_count": 4,
        "tcp_user_timeout": 60_000,
        **DATABASES["default"].get("OPTIONS", {}),
        "application_name": "motion",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# For logs and saved originals.
MOTION_STORAGE = env.str("MOTION_STORAGE", "")
# How much of the database originals may take, where that is the storage.
MOTION_ORIGINALS_GB = originals_gigabytes(env.str("MOTION_ORIGINALS_GB", "") or "10")
_BUILT_IN = (
    {"BACKEND": "jobs.storage.database.DatabaseStorage"}
    if _POSTGRESQL
    else folder_storage(MOTION_HOME)
)
STORAGES = {
    "built-in": _BUILT_IN,
    "default": (
        chosen_storage(MOTION_STORAGE, env.str("MOTION_STORAGE_OPTIONS", ""))
        if MOTION_STORAGE
        else _BUILT_IN
    ),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# No default host, since Motion contacts only those that its settings name.
EMAIL_HOST = env.str("EMAIL_HOST", "")
EMAIL_HOST_USER = env.str("EMAIL_HOST_USER", "")
# Past django-environ, which would take a leading `$` for the name of another variable.
EMAIL_HOST_PASSWORD = env.ENVIRON.get("EMAIL_HOST_PASSWORD", "")
EMAIL_USE_TLS = env.bool("EMAIL_USE_TLS", False)
EMAIL_USE_SSL = env.bool("EMAIL_USE_SSL", False)
EMAIL_PORT = env.str("EMAIL_PORT", "") or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", "") or "Motion <motion@localhost>"
MOTION_SITE_URL = env.str("MOTION_SITE_URL", "").rstrip("/")
# A job only names a webhook, so whoever edits jobs can neither choose a host nor read a secret.
MOTION_WEBHOOKS = {
    match[1].lower(): {"url": url, "secret": env.str(f"MOTION_WEBHOOK_{match[1]}_SECRET", "")}
    for variable, url in env.ENVIRON.items()
    if (match := re.fullmatch(r"MOTION_WEBHOOK_(\w+)_URL", variable))
}

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # In place of Django's own handlers, which mail errors and print them only under DEBUG.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}

Q_CLUSTER = {
    "name": "motion",
    "orm": "default",
    "broker_class": "jobs.run.broker.Broker",
    # One scan or one file can take any time. A task that is delivered again does nothing.
    "timeout": -1,
    "retry": 3600,
    "ack_failures": True,
    "catch_up": False,
    "queue_limit": 1,
    "save_limit": -1,
}
