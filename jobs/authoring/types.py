"""Object types in migration-center's CSV form, and from a system that describes itself."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from difflib import get_close_matches
from typing import Any, get_args
from unicodedata import normalize

from audit import exports, limits
from audit.errors import Refused, did_you_mean
from connectors.description import Attribute
from connectors.errors import Retry, refusing
from connectors.models import Connector
from connectors.operations import require_tag
from jobs.authoring.files import Line, Noted, counted, read_lines, skipped, titled
from jobs.models import ObjectType
from jobs.rules.definitions import AttributeType, DataType

# In the order of their numbers in a file.
_TYPES: tuple[DataType, ...] = get_args(DataType)
_SYNONYMS = {
    "boolean": "bool flag",
    "integer": "int long",
    "string": "text str",
    "id": "identifier",
    "datetime": "date dateandtime timestamp",
    "double": "float number decimal real",
}
_SPELLINGS = {
    word: name
    for number, name in enumerate(_TYPES)
    for word in (name, str(number), *_SYNONYMS[name].split())
}
# The columns in their order, each with what else a header may call it.
_COLUMNS = {
    "name": "attribute attributename",
    "type": "datatype",
    "min_length": "min minimum minimumlength",
    "max_length": "max maximum maximumlength length",
    "repeating": "repeatingflag isrepeating multiple multivalue multivalued",
    "required": "mandatory mandatoryflag ismandatory",
    "pattern": "regex regexp regularexpression",
    "allowed": "allowedvalues values",
}
_HEADINGS = {
    word: name
    for name, words in _COLUMNS.items()
    for word in (name.replace("_", ""), *words.split())
}
_KINDS: dict[str, DataType] = {
    "boolean": "boolean",
    "integer": "integer",
    "decimal": "double",
    "float": "double",
    "datetime": "datetime",
    "date": "datetime",
}
_GENERATED = re.compile(r"""([^,;\t"]+,[0-5],\d+,\d+,[01],[01])(?:,([^,"'].*?))?,*""")


def plain(name: str) -> str:
    """Without case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]", "", name.casefold())


def data_type(word: str) -> str:
    if word.startswith("-") or plain(word) not in _SPELLINGS:
        raise Refused(f"Unknown data type {word!r}. Choose from: {', '.join(_TYPES)}; or 0 to 5.")
    return _SPELLINGS[plain(word)]


def check_attribute(attribute: AttributeType) -> None:
    if attribute.min_length > attribute.max_length > 0:
        raise Refused("min_length is above max_length, so no value could pass.")
    if attribute.pattern:
        # Imported here, since loading the pattern engine would slow every command.
        from jobs.rules.patterns import check_pattern

        check_pattern(attribute.pattern)


def _stored(attribute: AttributeType) -> dict[str, Any]:
    defaults = asdict(AttributeType(""))
    return {key: value for key, value in asdict(attribute).items() if value != defaults[key]}


def read_csv(
    data: bytes, name: str, *, header: bool | None = None, **options: str
) -> Noted[dict[str, Any]]:
    """Attributes as they are stored. The options are `sheet`, `encoding` and `separator`."""
    lines = _as_generated(data, name, options) or read_lines(
        data, name, limits.ATTRIBUTES, **options
    )
    # A title has one cell.
    top = next((index for index, line in enumerate(lines) if len(line.cells) > 1), 0)
    headings = [_HEADINGS.get(plain(cell)) for cell in lines[top].cells]
    clear = "name" in headings and "type" in headings
    # Whoever says that there is a header may mean the title.
    told = header and not (top and _GENERATED.match(",".join(lines[top].cells)))
    start = top + 1 if told or (clear and header is None) else 0
    titles = lines[:top] if not start and header is not False else []
    columns = list(_COLUMNS)[: max(len(headings), 7) if start else 7]
    if start and clear:
        columns = _named_columns(lines[top].cells, f"{name}, row {lines[top].number}")
    attributes: dict[str, dict[str, Any]] = {}
    for number, cells in lines[start or len(titles) :]:
        try:
            attribute = _attribute(_by_column(cells, columns))
            if attribute.name in attributes:
                raise Refused(f"Attribute {attribute.name!r} is given twice. Remove one.")
        except Refused as refusal:
            hint = " If this row is a header or title, remove it." if number == lines[0][0] else ""
            raise Refused(f"{name}, row {number}: {refusal}{hint}") from None
        attributes[attribute.name] = _stored(attribute)
    if not attributes:
        raise Refused(f"{name} has a header and no attributes.")
    found = Noted(attributes.values())
    found.note = f"Read {counted(len(found), 'attribute')} from {name}."
    found.note += f" {skipped(lines[:start])}" if start else ""
    found.note += f" {titled(titles)}" if titles else ""
    found.note += f" {lines.note}" if lines.note else ""
    if unused := [
        c for c, column in zip(lines[top].cells, columns, strict=False) if c and not column
    ]:
        found.note += f" These columns do not count: {', '.join(unused)}."
    return found


def _as_generated(data: bytes, name: str, options: dict[str, str]) -> Noted[Line]:
    """The rows of a file in the strict form, which is not quite CSV, or else none.

    There all that follows the sixth comma is the pattern, with any commas and quotes in it.
    """
    lines: Noted[Line] = Noted()
    with suppress(Refused):
        unsplit = read_lines(data, name, limits.ATTRIBUTES, **options | {"separator": "none"})
        lines.note = unsplit.note
        for number, cells in unsplit:
            if row := _GENERATED.fullmatch(text := ",".join(cells)):
                lines.append(Line(number, [*row[1].split(","), row[2] or ""]))
            elif not (lines and lines[-1].cells[1:]) and not re.search("[,;\t]", text.rstrip(",")):
                lines.append(Line(number, [text.rstrip(",")]))
            else:
                return Noted()
    return lines if lines and lines[-1].cells[1:] else Noted()


def _named_columns(cells: list[str], place: str) -> list[str]:
    columns = []
    for cell in cells:
        column = _HEADINGS.get(plain(cell), "")
        # A misspelt `required` must not pass for a column of remarks.
        if not column and get_close_matches(plain(cell), _HEADINGS, cutoff=0.75):
            raise Refused(f"{place}: Unknown column {cell!r}. {did_you_mean(cell, _COLUMNS)}")
        if column and column in columns:
            raise Refused(f"{place}: Two columns give the {column}. Remove one.")
        columns.append(column)
    return columns


def _by_column(cells: list[str], columns: list[str]) -> dict[str, str]:
    last = len(columns) - 1
    if len(cells) > len(columns):
        if columns[last] != "pattern" or not cells[last].strip():
            raise Refused(
                f"It has {len(cells)} cells, not {len(columns)}. Put a value with commas in double "
                f"quotes. For allowed values, add the header row {','.join(_COLUMNS)}."
            )
        # The form leaves the commas of a pattern unquoted.
        cells = [*cells[:last], ",".join(cells[last:])]
    return {column: cell.strip() for column, cell in zip(columns, cells, strict=False)}


def _attribute(row: dict[str, str]) -> AttributeType:
    from connectors.tables.spelling import read_flag

    def whole(column: str) -> str:
        """Some programs write every number with a fraction."""
        return re.sub(r"(?<=[0-9])[.,]00?$", "", row.get(column) or "0")

    if not row.get("name") or not row.get("type"):
        raise Refused("Expected a name and a data type, as in title,2,0,0,0,0.")
    name = normalize("NFC", " ".join(row["name"].split()))
    if not name.isprintable():
        raise Refused(f"The name {name!r} has a character that cannot be seen. Remove it.")
    values: dict[str, Any] = {"name": name, "type": data_type(whole("type"))}
    for column in ("min_length", "max_length"):
        if not re.fullmatch("[0-9]{1,9}", whole(column)):
            raise Refused(f"{column} is {row[column]!r}. Write digits only, or 0 for no limit.")
        values[column] = int(whole(column))
    for column in ("repeating", "required"):
        try:
            values[column] = read_flag(whole(column))
        except ValueError:
            raise Refused(f"{column} is {row[column]!r}. Write 1 or 0.") from None
    attribute = AttributeType(
        **values, pattern=row.get("pattern", ""), allowed=_split(row.get("allowed", ""))
    )
    check_attribute(attribute)
    return attribute


def _split(cell: str) -> list[str]:
    """Values between bars, or a JSON list where one holds a bar itself."""
    with suppress(ValueError, RecursionError):
        values = json.loads(cell)
        if isinstance(values, list) and all(isinstance(value, str) for value in values):
            return values
    return [value.strip() for value in cell.split("|") if value.strip()]


def _join(values: list[str]) -> str:
    joined = "|".join(values)
    return joined if _split(joined) == values and joined.isprintable() else json.dumps(values)


def csv_lines(object_type: ObjectType) -> Iterator[str]:
    """Only a type with allowed values gets their column, and the header that announces it."""
    attributes = [AttributeType(**each) for each in object_type.attributes]
    extended = any(attribute.allowed for attribute in attributes)
    rows = []
    for each in attributes:
        # A reader trims each cell.
        pattern = each.pattern if each.pattern == each.pattern.strip() else f"(?:{each.pattern})"
        texts = [pattern, _join(each.allowed)] if extended else [pattern] if pattern else []
        facts = (_TYPES.index(each.type), each.min_length, each.max_length)
        rows.append([each.name, *facts, int(each.repeating), int(each.required), *texts])
    lines = exports.csv_lines(list(_COLUMNS), rows)
    if not extended:
        next(lines)
    return lines


def described_by(connector: Connector, tag: str = "") -> dict[str, list[dict[str, Any]]]:
    """The attributes of each of its item types, as they are stored."""
    connector.learn_traits()
    with refusing(Retry, "Try again later."), connector.open(tag) as adapter:
        adapter.check()
        require_tag(adapter)
        item_types = adapter.describe().item_types
    if not item_types:
        raise Refused(f"Connector {connector.name!r} describes no types. Import a CSV file.")
    return {
        # No data type stands for bytes or for a mix, so such attributes go unchecked.
        each.name: [_described(a) for a in each.attributes if a.kind not in ("bytes", "any")]
        for each in item_types
    }


def _described(attribute: Attribute) -> dict[str, Any]:
    return _stored(
        AttributeType(
            attribute.name,
            _KINDS.get(attribute.kind, "string"),
            max_length=attribute.max_length or 0,
            repeating=attribute.multiple,
            required=attribute.required,
            allowed=attribute.allowed,
        )
    )
