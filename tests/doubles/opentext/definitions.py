"""A category's attributes: their keys, the values they take, and how the API describes them."""

from dataclasses import dataclass, replace
from itertools import count

from tests.doubles.opentext.protocol import boolean, date, integer, refuse

# By type: its number, its name, and its type and its field in a form.
_TYPES = {
    "text": (-1, "String", "string", "text"),
    "lookup": (-1, "String", "String", "tkl"),
    "integer": (2, "Integer", "integer", "integer"),
    "boolean": (5, "Boolean", "boolean", "checkbox"),
    "date": (-7, "Date", "string", "date"),
    "datetime": (-7, "Date", "string", "datetime"),
    "user": (2, "Integer", "otcs_user_picker", "otcs_user_picker"),
    "set": (-18, "Assoc", "object", "object"),
}


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str = "text"
    # The most values that it holds, or for a set the most rows.
    most: int = 1
    required: bool = False
    length: int = 254
    choices: tuple = ()
    default: object = None
    # A set's.
    attributes: tuple = ()
    id: int = 0

    @property
    def blank(self):
        return [self.default] if self.most > 1 else self.default


def numbered(attributes, ids=None):
    """The category itself is number 1, and those in sets are counted along."""
    ids = ids or count(2)
    return tuple(
        replace(each, id=next(ids), attributes=numbered(each.attributes, ids))
        for each in attributes
    )


def keys(category, row="x"):
    """Each attribute by its key, and those of sets for one row."""
    found = {}
    for each in category.attributes:
        key = f"{category.id}_{each.id}"
        found |= {key: each} | {f"{key}_{row}_{inner.id}": inner for inner in each.attributes}
    return found


def defaults(category):
    return {key: each.blank for key, each in keys(category, 1).items() if each.type != "set"}


def by_key(category, values):
    found, named = {}, {each.name: each for each in category.attributes}
    for name, value in values.items():
        key = f"{category.id}_{named[name].id}"
        if named[name].type != "set":
            found[key] = value
            continue
        for number, row in enumerate(value, 1):
            for inner in named[name].attributes:
                found[f"{key}_{number}_{inner.id}"] = row.get(inner.name, inner.blank)
    return found


def by_name(category, values):
    found = {}
    for each in category.attributes:
        key = f"{category.id}_{each.id}"
        if each.type != "set":
            found[each.name] = values[key]
            continue
        rows = [
            f"{key}_{n}" for n in range(1, each.most + 1) if f"{key}_{n}_{each.id + 1}" in values
        ]
        found[each.name] = [
            {a.name: values[f"{row}_{a.id}"] for a in each.attributes} for row in rows
        ]
    return found


def assign(category, values, key, value, members):
    """A value in a new row of a set brings the rows up to it into being. None is ever removed."""
    parts = key.split("_")
    row = int(parts[2]) if len(parts) == 4 and parts[2].isdigit() else 0
    attribute = keys(category, row).get(key)
    if not attribute or attribute.type == "set":
        refuse(500, f"Invalid attribute entry found: {key}")
    if len(parts) == 4:
        outer = keys(category)[prefix := "_".join(parts[:2])]
        if not 1 <= row <= outer.most:
            refuse(500, f"Invalid specification. '{outer.name}' has no row {row}.")
        for number in range(1, row + 1):
            for inner in outer.attributes:
                values.setdefault(f"{prefix}_{number}_{inner.id}", inner.blank)
    given = (value or [None]) if isinstance(value, list) else [value]
    if len(given) > attribute.most:
        refuse(500, f"Invalid specification. '{attribute.name}' has too many values.")
    kept = [_kept(attribute, each, members) for each in given]
    values[key] = kept if attribute.most > 1 else kept[0]


def check_required(category, values):
    for key, attribute in keys(category, 1).items():
        if attribute.required and values.get(key, True) in (None, [None]):
            refuse(500, f"The attribute '{attribute.name}' of '{category.name}' requires a value.")


def _kept(attribute, value, members):
    name, type = attribute.name, attribute.type
    if value in (None, ""):
        return None
    if type in ("text", "lookup"):
        value = str(value)
        if len(value) > attribute.length:
            refuse(500, f"Could not set feature {name}, its maximum length is {attribute.length}")
    elif type == "boolean":
        value = boolean(value, name)
    elif type == "date":
        value = date(value, name)[:10] + "T00:00:00"
    else:
        value = (date if type == "datetime" else integer)(value, name)
    allowed = members if type == "user" else attribute.choices
    if allowed and value not in allowed:
        refuse(500, f"Could not set feature {name}, '{value}' is not a valid value")
    return value


def metadata(category):
    whole = _described(str(category.id), Attribute(category.name, "set")) | {"persona": "category"}
    return {whole["key"]: whole} | {key: _described(key, a) for key, a in keys(category).items()}


def _described(key, attribute):
    type, type_name, *_ = _TYPES[attribute.type]
    described = {
        "key": key,
        "name": attribute.name,
        "type": type,
        "type_name": type_name,
        "persona": attribute.type if attribute.type in ("set", "user") else "",
        "required": attribute.required,
        "default_value": attribute.default,
        "multi_value": attribute.most > 1,
        "multi_value_length_max": attribute.most,
        "valid_values": attribute.choices,
    }
    if attribute.type == "text":
        described["max_length"] = attribute.length
    if type_name == "Date":
        described["include_time"] = attribute.type == "datetime"
    return described


def form(category, values):
    """For Alpaca. The keys in a set have "x" for the row, unless it can only have one."""
    own, named = f"{category.id}_1", by_name(category, values)
    data, fields = {own: {"metadata_token": ""}}, {own: {"hidden": True}}
    properties = {own: {"readonly": True, "required": False, "type": "object"}}
    for each in category.attributes:
        key = f"{category.id}_{each.id}"
        inner = {f"{key}_{'x' if each.most > 1 else 1}_{a.id}": a for a in each.attributes}
        properties[key], fields[key] = _control(each, inner)
        data[key] = named[each.name]
        if inner:
            rows = [{k: row[a.name] for k, a in inner.items()} for row in data[key]]
            data[key] = rows if each.most > 1 else rows[0]
        if inner and each.most > 1:
            data[f"{key}_1"], fields[f"{key}_1"] = None, {"hidden": True}
    schema = {"properties": properties, "type": "object"}
    return {"data": data, "options": {"fields": fields}, "schema": schema}


def _control(attribute, inner):
    *_, type, field = _TYPES[attribute.type]
    schema, options = {"type": type}, {"type": "select" if attribute.choices else field}
    if attribute.type == "text":
        schema["maxLength"] = attribute.length
    if attribute.choices or attribute.type == "lookup":
        schema["enum"] = attribute.choices
    if inner:
        controls = {key: _control(each, {}) for key, each in inner.items()}
        schema["properties"] = {key: each[0] for key, each in controls.items()}
        options["fields"] = {key: each[1] for key, each in controls.items()}
    if attribute.most > 1:
        schema = {"type": "array", "items": schema | {"minItems": 1, "maxItems": attribute.most}}
        options = {"fields": {"item": options}}
    schema |= {"title": attribute.name, "required": attribute.required, "readonly": False}
    return schema, options | {"label": attribute.name}
