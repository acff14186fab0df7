"""A mail account on an IMAP server, as a source."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from connectors import values
from connectors.adapter import Adapter
from connectors.adapters.imap.settings import PORTS, ImapSettings
from connectors.description import Description, Store
from connectors.errors import ItemError
from connectors.extras import require
from connectors.item import Item, Unseen

if TYPE_CHECKING:
    from connectors.adapters.imap.account import Account


class ImapAdapter(Adapter):
    """The folders and messages of a mail account, read over IMAP."""

    Settings = ImapSettings
    logs_contents = True

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        if url.partition("://")[0] not in PORTS:
            return None
        # These need not be in the URL, where other users of the machine can read them.
        secrets = {name: os.getenv(f"IMAP_{name.upper()}", "") for name in ("password", "token")}
        return {"url": url} | secrets

    @cached_property
    def account(self) -> "Account":
        require("imap_tools", "imap")
        from connectors.adapters.imap.account import Account

        return Account(self.settings)

    def check(self) -> str:
        count = self.account.count_folders()
        name, url = self.settings["username"], self.settings["url"]
        return f"The mail of {name} at {url}, in {count} folder{'s' * (count != 1)}"

    def describe(self) -> Description:
        return self.account.describe()

    def store(self) -> Store:
        """Nothing in IMAP tells that an account was replaced. UIDVALIDITY is in the ids."""
        url = self.settings["url"]
        server = url.host if url.port in PORTS.values() else url
        location = "/".join([f"imap://{self.settings['username']}@{server}", *url.root])
        scope = [self.settings[name] for name in ("include", "exclude", "attachment_items")]
        # A folder that is no longer shared is not listed, just like one that was deleted.
        scope.append(self.account.shared_folders())
        return Store(location, "account", values.fingerprint(scope))

    def position(self) -> str:
        return self.account.position()

    def changed(self, since: str, until: str) -> Collection[str] | None:
        return self.account.changed(since, until)

    def scan(self) -> Iterator[Item | Unseen]:
        return self.account.scan()

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        return self.account.rescan(iter(ids))

    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        return self.account.read(items)

    def identity(self, item: Item) -> str | None:
        """A message's stamp starts with its key."""
        found = re.match(r"[0-9a-f]{32}(/\d+)?:", item.stamp)
        return found[0] if found else None

    def could_see(self, id: str) -> bool:
        """Rules can put a message anywhere, so its place on a target does not tell its folder."""
        return not (self.settings["include"] or self.settings["exclude"])

    def close(self) -> None:
        if account := self.__dict__.pop("account", None):
            account.session.close()
