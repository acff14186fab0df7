"""How Content Server takes arguments, and how it shapes answers and errors."""

import json
import re
from datetime import UTC, datetime
from math import ceil

from werkzeug.exceptions import abort

from tests.doubles.server import json_reply, route

BASE = "/otcs/cs.exe"
API = f"{BASE}/api"
INACCESSIBLE = (
    "Sorry, the item you requested could not be accessed. Either it does not exist, "
    "or you do not have permission to access it."
)


def api(methods, path):
    return route(methods, API + path)


def refuse(status, error):
    abort(json_reply({"error": error}, status))


class Arguments(dict):
    """The query, the form, and the JSON in the form's `body`. A JSON request is not read."""

    def __init__(self, request):
        for values in request.args, request.form:
            self.update({key: v[0] if len(v) == 1 else v for key, v in values.lists()})
        try:
            self.update(json.loads(self.pop("body", "{}")))
        except (ValueError, TypeError):
            refuse(400, "Body parameter is invalid")

    def __missing__(self, name):
        refuse(400, f"Missing required parameter '{name}'")

    def integer(self, name, default=None):
        return integer(self[name] if default is None else self.get(name, default), name)

    def many(self, name):
        return self[name] if isinstance(self[name], list) else [self[name]]

    def integers(self, name):
        return [integer(each, name) for each in self.many(name)]

    def flag(self, name, default=False):
        return boolean(self.get(name, default), name)


def integer(value, name):
    if not re.fullmatch(r"-?\d+", str(value)):
        refuse(400, f"Invalid datatype specified for argument '{name}'")
    return int(value)


def boolean(value, name):
    if str(value).lower() not in ("true", "false"):
        refuse(400, f"Could not set feature {name}, value must be a Boolean")
    return str(value).lower() == "true"


def date(value, name):
    """Dates are kept to the second, and given back without a zone. The server's is UTC."""
    try:
        moment = datetime.fromisoformat(value)
    except (ValueError, TypeError):
        refuse(400, f"Could not set feature {name}, value must be a Date")
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return moment.replace(tzinfo=None).isoformat(timespec="seconds")


def results(request, found=None, **more):
    href = request.full_path.removeprefix(BASE).rstrip("?")
    link = {"body": "", "content_type": "", "href": href, "method": request.method, "name": ""}
    return {"links": {"data": {"self": link}}, "results": {} if found is None else found, **more}


def paged(request, entries, show, cap):
    arguments = Arguments(request)
    limit, page = min(arguments.integer("limit", cap), cap), arguments.integer("page", 1)
    if limit < 1 or page < 1:
        refuse(400, "One or more parameters are invalid")
    start = (page - 1) * limit
    shown = entries[start : start + limit]
    paging = {
        "limit": limit,
        "page": page,
        "page_total": ceil(len(entries) / limit),
        "range_min": start + 1,
        "range_max": start + len(shown),
        "total_count": len(entries),
    }
    return results(request, [show(each) for each in shown], collection={"paging": paging})


def selected(request, sections):
    """The sections that `fields` asks for, as in `versions{file_name}.element(0)`."""
    data = {}
    for field in request.args.getlist("fields") or ["properties"]:
        match = re.fullmatch(r"(\w+)(?:\{(.*)\})?(?:\.(element|limit)\((\d+)\))?", field)
        if not match:
            refuse(400, "One or more parameters are invalid")
        name, keys, cut, count = match.groups()
        if name not in sections:
            continue
        value = sections[name]()
        if keys:
            value = _narrowed(value, {key.strip() for key in keys.split(",")})
        if cut == "limit":
            value = value[: int(count)]
        elif cut and value:
            value = value[-1 - int(count)]
        data[name] = value
    return data


def _narrowed(value, keys):
    if isinstance(value, list):
        return [_narrowed(each, keys) for each in value]
    return {key: each for key, each in value.items() if key in keys}
