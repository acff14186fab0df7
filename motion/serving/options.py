"""The options that `serve`, `worker` and `demo` share."""

from collections.abc import Callable

from django.core.management.base import CommandParser

from audit.errors import Refused


def add_workers(parser: CommandParser, *, least: int) -> None:
    parser.add_argument(
        "--workers",
        type=number("--workers", least, 64),
        default=2,
        metavar="N",
        help="how many processes work on queued executions (default: %(default)s)",
    )


def add_address(parser: CommandParser) -> None:
    parser.add_argument(
        "--host",
        type=lambda host: host.strip("[]"),
        default="127.0.0.1",
        help="the name or address to listen on (default: %(default)s)",
    )
    parser.add_argument(
        "--port",
        type=number("--port", 0, 65535),
        default=8000,
        help="0 takes any free one (default: %(default)s)",
    )


def number(option: str, least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if text.isdecimal() and len(text) < 10 and least <= int(text) <= most:
            return int(text)
        raise Refused(f"{option} takes a number from {least} to {most}, not {text!r}.")

    return read
