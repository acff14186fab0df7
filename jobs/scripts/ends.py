"""A connector, in a form that a script's process can open."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from connectors.variables import expand
from connectors.writing import Transfer

if TYPE_CHECKING:
    from connectors.sensitive import Sensitive


class End(NamedTuple):
    adapter: str
    settings: dict[str, Any]
    tag: str
    options: dict[str, Any]
    read_only: bool
    transfer: Transfer | None = None
    name: str = ""
    # In a try-out, a deletion is only logged, and what `sensitive` marks is hidden.
    trial: bool = False
    sensitive: tuple["Sensitive", ...] = ()

    @classmethod
    def of(
        cls,
        connector: Any,
        tag: str = "",
        options: Mapping[str, Any] | None = None,
        transfer: Transfer | None = None,
    ) -> Self:
        tag = connector.tag_or_default(tag)
        settings = connector.settings | connector.secrets
        read_only = connector.read_only or tag in connector.read_only_tags
        read_only = read_only or connector.traits.read_only
        options = dict(options or {})
        return cls(connector.adapter, settings, tag, options, read_only, transfer, connector.name)

    def expanded(self) -> Self:
        """With `${NAME}` filled in, since the script's process lacks Motion's environment."""
        return self._replace(settings=expand(self.settings))
