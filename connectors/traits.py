"""What Motion must know of a connector without asking its system.

Most adapters declare it. One that `relays` to another learns it, and its connector remembers.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from django import forms

from connectors.description import Capabilities
from connectors.settings import FlagField, SettingsForm, TextListField


@dataclass(frozen=True)
class Notation:
    """How to read a date or a number that the system has as text."""

    timezone: str = "UTC"
    date_order: str = ""
    decimal_mark: str = ""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{n: str(settings[n]) for n in cls.__annotations__ if settings.get(n)})

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


@dataclass(frozen=True)
class Option:
    """One of a job's options, as far as a form needs it. The adapter checks the value."""

    name: str
    kind: Literal["text", "flag", "list", "json"] = "text"
    required: bool = False
    default: Any = None
    help: str = ""

    @classmethod
    def of(cls, name: str, declared: forms.Field) -> Self:
        kind: Any = next((k for k, base in _FIELDS.items() if isinstance(declared, base)), "text")
        return cls(name, kind, declared.required, declared.initial, str(declared.help_text))

    def form_field(self) -> forms.Field:
        made = _FIELDS[self.kind](initial=self.default, help_text=self.help)
        made.required = self.required
        return made


_FIELDS: dict[str, type[forms.Field]] = {
    "flag": FlagField,
    "list": TextListField,
    "json": forms.JSONField,
    "text": forms.CharField,
}


@dataclass(frozen=True)
class Traits:
    # None for what can only be a source.
    capabilities: Capabilities | None = None
    default_tag: str = "default"
    options: list[Option] = field(default_factory=list)
    # It answers `select` and `look_up`.
    queries: bool = False
    # It has `faults` of its own.
    validates: bool = False
    # `find` knows the ids that its scans give.
    finds_ids: bool = False
    notation: Notation = Notation()
    # What its operator has decided, where it is served from elsewhere: that nothing is written,
    # and that job scripts may run there.
    read_only: bool = False
    scripts: bool = False

    @property
    def snapshots(self) -> bool:
        return bool(self.capabilities and self.capabilities.snapshots)

    def options_form(self) -> type[SettingsForm]:
        fields = {option.name: option.form_field() for option in self.options}
        return type("Options", (SettingsForm,), fields)

    def record(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """What the record leaves out has its default, and what a later version adds is ignored."""
        can = record.get("capabilities")
        parts = {
            "capabilities": None if can is None else _made(Capabilities, can),
            "options": [_made(Option, each) for each in record.get("options", ())],
            "notation": _made(Notation, record.get("notation", {})),
        }
        return _made(cls, {**record, **parts})


def _made(kind: Any, record: Mapping[str, Any]) -> Any:
    return kind(**{name: record[name] for name in kind.__dataclass_fields__ if name in record})
