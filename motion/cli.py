"""The `motion` command, which is also `manage.py`."""

import gc
import os
import signal
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands, load_command_class
from django.db import OperationalError

from audit.commands import ATTENTION, REFUSED, printable
from audit.errors import Refused, did_you_mean

COMMANDS = (
    *("demo", "copy", "init", "apply", "dump"),
    *("describe", "selftest", "scan", "plan", "run", "resume", "retry"),
    *("eval", "rules", "lists", "types"),
    *("abort", "resolve", "undo", "reset", "verify", "items", "log"),
    *("links", "redirects", "sync", "schedules", "reports"),
    *("errors", "correct", "values", "exclude", "include", "duplicates", "reset-items"),
    *("try", "serve", "worker", "connector", "token"),
    *("backup", "restore", "prune", "storage"),
)
_NEED_NO_SCHEMA = {
    *("init", "help", "restore"),
    *("check", "makemigrations", "migrate", "showmigrations", "sqlmigrate"),
}


def main() -> None:
    # A batch makes many objects and no cycles. At the default, collecting takes a tenth of a run.
    gc.set_threshold(100_000)
    try:
        _dispatch(sys.argv[1:] or ["--help"])
        sys.stdout.flush()
    except Refused as refusal:
        print(f"motion: {printable(str(refusal))}", file=sys.stderr)
        sys.exit(REFUSED)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        os._exit(128 + signal.SIGPIPE)
    except (OSError, OperationalError, UnicodeError) as fault:
        # The machine's own trouble, such as a full disk. An execution is left as after a crash.
        print(f"motion: {printable(str(fault))}", file=sys.stderr)
        sys.exit(ATTENTION)


def _dispatch(arguments: list[str]) -> None:
    name = arguments[0]
    if name in ("--version", "version"):
        print(f"Motion {version('motion-migrate')}")
        return
    _set_up_django()
    if arguments in (["--help"], ["-h"], ["help"]):
        _print_help()
        return
    if name not in get_commands() and name != "help":
        raise Refused(f"Unknown command {name!r}. {did_you_mean(name, COMMANDS)}")
    if name not in _NEED_NO_SCHEMA and not {"-h", "--help"} & set(arguments):
        # Models can be imported only once Django is set up.
        from jobs.storage.sharing import require_shared
        from motion.startup import prepare_database

        prepare_database()
        if name != "storage":
            require_shared()
    # What is loaded by now stays, so neither the collector nor forked runners need touch it.
    gc.freeze()
    ManagementUtility(["motion", *arguments]).execute()


def _set_up_django() -> None:
    # Not `setdefault`: the shell may be set up for some other Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "motion.settings"
    try:
        django.setup()
    except OSError as error:
        raise Refused(
            f"Cannot use {error.filename}: {error.strerror}. Check MOTION_HOME."
        ) from None
    except ImproperlyConfigured as error:
        if "psycopg" in str(error):
            raise Refused(
                "DATABASE_URL names PostgreSQL. Install motion-migrate[postgresql]."
            ) from None
        raise Refused(f"{' '.join(str(error).split())} Check DATABASE_URL.") from None


def _print_help() -> None:
    print("usage: motion COMMAND [options]\n")
    for name in COMMANDS:
        print(f"  {name:13}{load_command_class(get_commands()[name], name).help}")
    print(
        "\n`motion COMMAND --help` tells more. Django's commands, such as changepassword, work too."
    )
