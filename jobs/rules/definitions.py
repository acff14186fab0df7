"""Rule sets, mapping lists and object types as they are stored, and as executions freeze them.

Each is stored as a JSON object with the keys of its class. A key may be left out for its default.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

# One rule, a list of steps, or a literal as `{"value": …}`.
RuleSpec: TypeAlias = str | list[str] | dict[str, Any]
DataType = Literal["boolean", "integer", "string", "id", "datetime", "double"]


@dataclass(frozen=True)
class Route:
    name: str
    description: str = ""
    enabled: bool = True
    # A clause. Without one, every item matches.
    when: str = ""
    # With neither of these, an item keeps its type.
    type: str = ""
    # Its first value is the type, and any others are categories.
    type_rule: RuleSpec = ""
    categories: list[str] = field(default_factory=list)
    # What becomes of the source's attributes that no rule is named after.
    unmapped: Literal["drop", "copy"] = "drop"
    # Whether body and attachments go along. Once a rule takes a rendition, only those taken do.
    content: Literal["keep", "drop"] = "keep"
    # Pairs of target attribute and rule, since PostgreSQL keeps no order in a JSON object.
    attributes: list[tuple[str, RuleSpec]] = field(default_factory=list)


@dataclass(frozen=True)
class Mappings:
    # Pairs of key and value, both text.
    entries: list[tuple[str, str]] = field(default_factory=list)
    exact: bool = True
    case_sensitive: bool = False
    missing_is_error: bool = False


@dataclass(frozen=True)
class AttributeType:
    """An object type is a list of these."""

    name: str
    type: DataType = "string"
    # In characters. 0 is no limit.
    min_length: int = 0
    max_length: int = 0
    repeating: bool = False
    required: bool = False
    # The whole value must match it.
    pattern: str = ""
    allowed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rulebook:
    """A rule set with all that it can name."""

    name: str = ""
    unmatched: Literal["skip", "copy", "fail"] = "copy"
    date_order: str = ""
    decimal_mark: str = ""
    routes: list[Route] = field(default_factory=list)
    lists: dict[str, Mappings] = field(default_factory=dict)
    types: dict[str, list[AttributeType]] = field(default_factory=dict)

    @property
    def moves_items(self) -> bool:
        rules = [pair for route in self.routes if route.enabled for pair in route.attributes]
        if not rules or any(name.casefold() in ("path", "name") for name, _ in rules):
            return bool(rules)
        # Imported here, since a plain copy needs no rule language.
        from jobs.rules.rule import Rule

        # A name follows a value that is anonymised.
        return any(Rule(spec).conceals for _, spec in rules)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        parts = {
            "routes": [Route(**route) for route in record["routes"]],
            "lists": {name: Mappings(**each) for name, each in record["lists"].items()},
            "types": {
                name: [AttributeType(**attribute) for attribute in attributes]
                for name, attributes in record["types"].items()
            },
        }
        return cls(**record | parts)
