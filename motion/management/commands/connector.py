import json
import re
import signal
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connections

from audit.commands import MotionCommand, named
from audit.errors import Refused
from connectors.adapters.remote.settings import is_loopback
from connectors.models import Connector
from connectors.remote import openapi, tokens
from connectors.remote.offer import Offer
from connectors.remote.records import MEGABYTE, Limits
from connectors.remote.service import Service
from motion.home import generated_key
from motion.serving.connector import Tls, serving
from motion.serving.options import add_address, number
from motion.serving.scripts import allowing_scripts
from motion.serving.supervisor import until_stopped


class Command(MotionCommand):
    help = "Serve one connector to an engine on another machine."

    def add_arguments(self, parser: CommandParser) -> None:
        add, usual = parser.add_argument, Limits()
        add("name", nargs="?", help="the connector")
        add_address(parser)
        parser.set_defaults(port=8700)
        add("--certificate", type=Path, metavar="FILE", help="for TLS, with its chain, as PEM")
        add("--key", type=Path, metavar="FILE", help="its private key, unless that file has it")
        add("--allow-clear-text", action="store_true", help="serve other machines without TLS")
        add(
            "--token-file",
            type=Path,
            metavar="FILE",
            help=f"holds the engines' token (default: ${tokens.VARIABLE}, or one that is made)",
        )
        add("--read-only", action="store_true", help="refuse every write")
        add("--allow-scripts", action="store_true", help="let engines run any code on this machine")
        add("--machine", default="", help="what links call this machine (default: its host name)")
        for option, default, least, most, unit, purpose in (
            ("--sessions", usual.sessions, 1, 500, "N", "how many may be open at once"),
            ("--time-to-live", usual.time_to_live, 1, 3600, "SECONDS", "of an abandoned session"),
            ("--message-size", usual.message // MEGABYTE, 1, 4000, "MB", "the largest message"),
        ):
            kind, said = number(option, least, most), f"{purpose} (default: %(default)s)"
            add(option, type=kind, default=default, metavar=unit, help=said)
        add("--openapi", action="store_true", help="only print the protocol's OpenAPI document")

    def handle(self, *, name: str | None, host: str, port: int, **options: Any) -> None:
        if options["openapi"]:
            self.stdout.write(json.dumps(openapi.document(), indent=1))
            return
        if not name:
            raise Refused("Name the connector to serve: motion connector NAME.")
        offer, tls = self._offer(named(Connector, name), options), self._tls(host, options)
        token, place = self._token(offer.connector, options["token_file"])
        connections.close_all()
        with until_stopped(), serving(Service(offer, token), host, port, tls) as url:
            self._welcome(offer, url, place, is_exposed=not (tls or is_loopback(host)))
            while True:
                signal.pause()

    def _offer(self, connector: Connector, options: dict[str, Any]) -> Offer:
        if not re.fullmatch(r"[\w.-]*", options["machine"]):
            raise Refused("--machine takes a name of letters, digits, dots and dashes.")
        size = options["message_size"] * MEGABYTE
        read_only, scripts = options["read_only"], options["allow_scripts"]
        return Offer(
            connector,
            read_only=read_only,
            extensions=allowing_scripts(connector, read_only=read_only) if scripts else None,
            machine=options["machine"],
            limits=Limits(options["sessions"], options["time_to_live"], size),
        )

    def _tls(self, host: str, options: dict[str, Any]) -> Tls | None:
        if options["certificate"]:
            return Tls(options["certificate"], options["key"])
        if options["key"]:
            raise Refused("--key needs --certificate.")
        if not (is_loopback(host) or options["allow_clear_text"]):
            raise Refused(
                f"On {host!r}, anybody on the network could read the token and the content. "
                "Give --certificate and --key, or accept that with --allow-clear-text."
            )
        return None

    def _token(self, connector: Connector, path: Path | None) -> tuple[str, str]:
        """With where its operator finds it. What is printed here may end up in a log."""
        given = tokens.from_environment()
        if given and not path:
            return given, f"${tokens.VARIABLE}"
        if not path:
            path = settings.MOTION_HOME / f"connector-{connector.pk}.token"
            generated_key(settings.MOTION_HOME, path.name)
        return tokens.from_file(path), str(path)

    def _welcome(self, offer: Offer, url: str, place: str, *, is_exposed: bool) -> None:
        about = offer.about
        access = "read-only" if about.traits.read_only else "for reading and writing"
        access = access if about.traits.capabilities else "as a source"
        self.say(f"Connector {about.name!r} is served {access} at {url} until you stop it.")
        if about.traits.scripts:
            self.say("Whoever has its token can run any code on this machine, as this account.")
        self.say(f"Its token is in {place}. In the engine's project file, write:")
        self.say("  connectors:")
        more = ", allow_clear_text: true" * is_exposed
        entry = f'adapter: remote, url: "{url}", token: "${{REMOTE_TOKEN}}"{more}'
        self.say(f"    {json.dumps(about.name, ensure_ascii=False)}: {{{entry}}}")
        self.say("and set REMOTE_TOKEN there to the token.")
        self.stdout.flush()
