"""WebCenter Sites' REST API. Where the real server's habit is not known, it has the worse one:
an update drops what it is not sent, and a delete takes a shared asset off one site only."""

import json
from base64 import b64decode, b64encode
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from werkzeug.exceptions import abort

from tests.doubles.server import Response, json_reply, route
from tests.doubles.webcenter.definitions import ENABLED, STANDARD, TYPES
from tests.doubles.webcenter.tickets import ACCOUNT, Tickets, error

REST = "/sites/REST"
ASSET = f"{REST}/sites/<site>/types/<type>/assets/<int:number>"
KEYS = {"STRING": "string", "ASSET": "string", "ARRAY": "string", "INT": "integer", "DATE": "date"}
KEYS |= {"LONG": "long", "MONEY": "decimal", "BLOB": "blob", "URL": "blob"}
AT_THE_TOP = ("name", "description", "status", "createddate", "Publist")


def refuse(status, message):
    abort(json_reply(*error(status, message)))


def key_of(attribute):
    start = "struct" if attribute["name"] == "SegRating" else KEYS[attribute["type"]]
    return start + ("Value" if attribute["isMultiple"] == "SINGLE" else "List")


class Sites(Tickets):
    page_cap = 3
    # Whether a blob is given by its address, without its bytes.
    links_blobs = False
    # Whether the server itself refuses to delete what others refer to.
    guards_references = True

    def __init__(self):
        super().__init__()
        # By id. `values` has the attributes, and a blob is a file name and bytes.
        self.assets = {}
        # What Lucene knows. It lags until `reindex`.
        self.index = {}
        # In a cluster, a later asset can have a lower number.
        self._numbers = count(1328196047309, -1)
        start = datetime(2020, 1, 1, tzinfo=UTC)
        self._clock = (start + timedelta(milliseconds=7 * tick) for tick in count())

    @property
    def settings(self):
        where = {"sites": ["www", "partners"], "types": ["Document_C", "Media_C"]}
        return {"url": f"{self.url}/sites", **ACCOUNT, **where}

    def add(self, type, subtype, name, sites=("www",), **values):
        """As a contributor would."""
        id, now = f"{type}:{next(self._numbers)}", self._now()
        self.assets[id] = {
            "id": id,
            "name": name,
            "description": "",
            "subtype": subtype,
            "status": "PL",
            "createdby": "bill",
            "createddate": now,
            "updatedby": "bill",
            "updateddate": now,
            "publist": list(sites),
            "parent": [],
            "associations": {"association": []},
            "values": values | {"id": int(id.partition(":")[2]), "fw_uid": str(uuid4())},
        }
        return id

    def edit(self, id, **values):
        self.assets[id]["values"] |= values
        self.assets[id] |= {"status": "ED", "updatedby": "bill", "updateddate": self._now()}

    def living(self):
        return [asset for asset in self.assets.values() if asset["status"] != "VO"]

    def names(self):
        return sorted(asset["name"] for asset in self.living())

    def __getitem__(self, name):
        [asset] = (each for each in self.living() if each["name"] == name)
        return asset

    def reindex(self):
        self.index = deepcopy(self.assets)

    @route("GET", f"{REST}/types")
    def types(self, request):
        return {"type": [{"name": name, "subtypes": [*each]} for name, each in TYPES.items()]}

    @route("GET", f"{REST}/sites/<site>/types")
    def enabled_types(self, request, site):
        if site not in ENABLED:
            refuse(404, f"Site {site} does not exist.")
        return {"type": [{"name": name} for name in ENABLED[site]]}

    @route("GET", f"{REST}/types/<type>")
    @route("GET", f"{REST}/types/<type>/subtypes/<subtype>")
    def definition(self, request, type, subtype=None):
        own, parents = TYPES[type][subtype] if subtype else ([], [])
        return {
            "name": type,
            "attributes": STANDARD + own,
            "parents": [{"name": p} for p in parents],
        }

    @route("GET", f"{REST}/sites/<site>/types/<type>/search")
    def search(self, request, site, type):
        self._require_enabled(site, type)
        asked, by_database = request.args, request.args.get("searchengine") == "dbbasic"
        hits = [
            asset
            for id, asset in (self.assets if by_database else self.index).items()
            if id.startswith(f"{type}:") and site in asset["publist"] and asset["status"] != "VO"
        ]
        for parameter, value in asked.items():
            kind, name, how = [*parameter.split(":"), "", ""][:3]
            if kind == "sortfield":
                hits.sort(key=lambda asset: asset[name], reverse=how == "desc")
            elif kind == "field" and by_database and name not in AT_THE_TOP:
                refuse(500, f"Unknown column {name}.")
            elif kind == "field":
                test = {"equals": str.__eq__, "startswith": str.startswith}[how]
                texts = ((a, str((a | a["values"]).get(name)).lower()) for a in hits)
                hits = [asset for asset, text in texts if test(text, value.lower())]
        start = int(asked.get("startindex", 0))
        page = hits[start : start + min(int(asked.get("count", 50)), self.page_cap)]
        found = [{"id": each["id"], "fieldinfo": []} for each in page]
        return {"total": len(hits), "startindex": start, "count": len(page), "assetinfo": found}

    @route("GET", ASSET)
    def read(self, request, site, type, number):
        return self._bean(self._asset(site, type, number))

    @route("PUT", ASSET)
    def create(self, request, site, type, number):
        self._require_enabled(site, type)
        if number:
            refuse(500, "A new asset has the id 0.")
        taken = self._taken(type, bean := request.get_json())
        asset = self.assets[self.add(type, bean["subtype"], bean["name"])]
        return self._store(asset, taken | {"createdby": ACCOUNT["username"]})

    @route("POST", ASSET)
    def update(self, request, site, type, number):
        asset, bean = self._asset(site, type, number), request.get_json()
        if (bean.get("id"), bean["subtype"]) != (asset["id"], asset["subtype"]):
            refuse(500, "The id and the subtype cannot change.")
        return self._store(asset, self._taken(type, bean) | {"status": "ED"})

    @route("DELETE", ASSET)
    def delete(self, request, site, type, number):
        asset = self._asset(site, type, number)
        others = (repr(each) for each in self.living() if each is not asset)
        if self.guards_references and any(repr(asset["id"]) in each for each in others):
            refuse(500, "The asset is referenced by other assets.")
        if asset["publist"] == [site]:
            asset["status"] = "VO"
        else:
            asset["publist"].remove(site)
        return Response("", 204)

    @route("GET", "/sites/BlobServer")
    def blob(self, request):
        held = self.assets[request.args["asset"]]["values"][request.args["attribute"]]
        return Response((held if isinstance(held, list) else [held])[int(request.args["n"])][1])

    def _now(self):
        return next(self._clock).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _require_enabled(self, site, type):
        if type not in ENABLED.get(site, ()):
            refuse(404, f"Asset type {type} is not enabled on the site {site}.")

    def _asset(self, site, type, number):
        self._require_enabled(site, type)
        asset = self.assets.get(f"{type}:{number}")
        if asset is None or site not in asset["publist"]:
            refuse(404, f"Asset {number} does not exist in the site {site}.")
        return asset

    def _attributes(self, type, subtype):
        return [
            each for each in STANDARD + TYPES[type][subtype][0] if each["name"] not in AT_THE_TOP
        ]

    def _bean(self, asset):
        attributes = []
        for each in self._attributes(asset["id"].partition(":")[0], asset["subtype"]):
            name, key = each["name"], key_of(each)
            value = asset["values"].get(name)
            if value and key.startswith("blob"):
                files = enumerate(value if key == "blobList" else [value])
                blobs = [self._blob(asset, name, n, *file) for n, file in files]
                value = blobs if key == "blobList" else blobs[0]
            value = [] if value is None and key.endswith("List") else value
            attributes.append({"name": name, "data": {} if value is None else {key: value}})
        return {name: v for name, v in asset.items() if name != "values"} | {
            "attribute": attributes
        }

    def _blob(self, asset, attribute, n, name, content):
        href = f"{self.url}/sites/BlobServer?asset={asset['id']}&attribute={attribute}&n={n}"
        inline = {} if self.links_blobs else {"filedata": b64encode(content).decode()}
        return {"filename": name, "href": href, **inline}

    def _taken(self, type, bean):
        """What of a request would be stored."""
        if not (bean.get("name") and bean.get("publist")) or len(bean["name"]) > 64:
            refuse(500, "Error saving asset.")
        for site in bean["publist"]:
            self._require_enabled(site, type)
        given, values = {each["name"]: each["data"] for each in bean["attribute"]}, {}
        for each in self._attributes(type, bean["subtype"]):
            name, key = each["name"], key_of(each)
            value = given.get(name, {}).get(key)
            if value and key.startswith("blob"):
                blobs = value if key == "blobList" else [value]
                files = [
                    (b["filename"], b64decode(b["filedata"])) for b in blobs if "filedata" in b
                ]
                value = files if key == "blobList" else next(iter(files), None)
            elif value and key == "decimalValue":
                value = json.loads(str(value))
            elif value and each["isMultiple"] == "MULTI" and key == "stringList":
                value = sorted(value, reverse=True)
            if value not in (None, [], ""):
                values[name] = value
            elif each["isDataMandatory"] and name != "id":
                refuse(500, "Error saving asset.")
        defined = TYPES[type][bean["subtype"]][1]
        return {
            "name": bean["name"],
            "description": bean.get("description", ""),
            "publist": sorted(bean["publist"]),
            "parent": [each for each in bean.get("parent", ()) if each["parentDefName"] in defined],
            "associations": bean.get("associations", {"association": []}),
            "values": values,
        }

    def _store(self, asset, taken):
        taken["values"] |= {name: asset["values"][name] for name in ("id", "fw_uid")}
        asset |= taken | {"updatedby": ACCOUNT["username"], "updateddate": self._now()}
        return self._bean(asset)
