"""WebCenter Content's services: all text, positional rows, and failures inside a 200."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from mimetypes import guess_type
from operator import eq, ge, gt
from zoneinfo import ZoneInfo

from tests.doubles.server import Double, Response, route

CUSTOM = {
    "xComments": "Memo",
    "xSync": "Text",
    "xKeywords": "BigText",
    "xPages": "Int",
    "xPrice": "Decimal",
    "xReviewed": "Date",
    "xClbraUserList": "Memo",
}
# The index holds only some of the fields.
INDEXED = ("dID", "dDocName", "dDocTitle", "dDocType", "dInDate", "dOutDate", "xSync")
RELEASED = datetime(2009, 8, 18, 21, 14, tzinfo=UTC)
_TERM = re.compile(r"(\w+) (<matches>|<substring>|>=|>) `([^`]*)`")
_OPERATORS = {"<matches>": eq, "<substring>": lambda a, b: b in a, ">=": ge, ">": gt}


@dataclass
class Revision:
    fields: dict
    # By rendition.
    files: dict


def failure(code, message):
    return {"LocalData": {"StatusCode": str(code), "StatusMessage": message}, "ResultSets": {}}


class Content(Double):
    page_cap = 3
    zone = ZoneInfo("America/Chicago")

    def __init__(self):
        super().__init__()
        # By name, the latest released revision.
        self.released = {}
        # What the search sees in place of `released`, while it lags.
        self.index = None
        self._revisions, self._ids = {}, count(1)

    @property
    def settings(self):
        account = {"username": "weblogic", "password": "welcome-content"}
        return {"url": f"{self.url}/cs", "timezone": self.zone.key, **account}

    def check_in(self, name, content=b"text", file="report.docx", renditions=None, **fields):
        """A new revision, which takes over the metadata of the one before."""
        before = self.released[name].fields if name in self.released else {"dRevisionID": 0}
        renditions = {"Web": b"%PDF " + content} if renditions is None else renditions
        defaults = dict.fromkeys([*CUSTOM, "dDocAccount", "dOutDate"], "") | {
            "dDocTitle": f"Title of {name}",
            "dDocType": "Document",
            "dDocAuthor": "ann",
            "dSecurityGroup": "Public",
            "xSync": "TRUE",
        }
        own = {
            "dID": next(self._ids),
            "dDocName": name,
            "dRevisionID": before["dRevisionID"] + 1,
            "dRevLabel": before["dRevisionID"] + 1,
            "dStatus": "RELEASED",
            "dCreateDate": RELEASED,
            "dInDate": RELEASED,
            "dOriginalName": file,
            "dFormat": guess_type(file)[0] or "application/octet-stream",
            "dExtension": file.rpartition(".")[2],
            "dWebExtension": "pdf" if "Web" in renditions else "",
            "dFileSize": len(content),
            "dRendition1": "T",
            "dRendition2": "Z" if renditions.keys() - {"Web"} else "",
        }
        revision = Revision(defaults | before | own | fields, {"Primary": content, **renditions})
        self.released[name] = self._revisions[str(own["dID"])] = revision
        return revision

    def update(self, name, **fields):
        self.released[name].fields = self.released[name].fields | fields

    def freeze_index(self):
        self.index = [each.fields for each in self.released.values()]

    def spell(self, value):
        if not isinstance(value, datetime):
            return str(value)
        time = value.astimezone(self.zone)
        return f"{time.month}/{time.day}/{time:%y} {time.hour % 12 or 12}:{time:%M %p}"

    def before(self, request):
        given = request.authorization
        if not given or (given.username, given.password) != ("weblogic", "welcome-content"):
            return Response("<html>Error 401--Unauthorized</html>", 401, content_type="text/html")
        return None

    @route("GET", "/cs/idcplg")
    def serve(self, request):
        asked = request.args
        service = getattr(self, f"service_{asked['IdcService'].lower()}", None)
        if not asked.get("IsJson"):
            return Response("<html>Content Server</html>", content_type="text/html")
        return service(asked) if service else failure(-1, "No service is defined.")

    def service_get_doc_metadata_info(self, asked):
        rows = [{"dName": name, "dCaption": name[1:], "dType": t} for name, t in CUSTOM.items()]
        return self._reply("DocMetaDefinition", rows)

    def service_get_search_results(self, asked):
        rows = (
            [each.fields for each in self.released.values()] if self.index is None else self.index
        )
        rows = [row for row in rows if row["dStatus"] == "RELEASED"]
        for term in filter(None, asked["QueryText"].split(" <AND> ")):
            if not (match := _TERM.fullmatch(term.strip("()"))) or match[1] not in INDEXED:
                return failure(-32, "Unable to retrieve search results. Unable to parse the query.")
            name, operator, value = match.groups()
            rows = [r for r in rows if _OPERATORS[operator](r[name], type(r[name])(value))]
        order = asked.get("SortField", "dInDate")
        rows.sort(key=lambda row: row[order], reverse=asked.get("SortOrder") != "ASC")
        start = int(asked.get("StartRow", 1)) - 1
        page = rows[start : start + min(int(asked.get("ResultCount", 25)), self.page_cap)]
        shown = [{name: row[name] for name in INDEXED} for row in page]
        return self._reply("SearchResults", shown, TotalRows=str(len(rows)))

    def service_doc_info_latestrelease(self, asked):
        revision = self.released.get(asked["dDocName"])
        if revision is None or revision.fields["dStatus"] != "RELEASED":
            return failure(-1, f"There is no released revision of '{asked['dDocName']}'.")
        return self._reply("DOC_INFO", [revision.fields])

    def service_rendition_info(self, asked):
        names = self._revisions[asked["dID"]].files.keys() - {"Primary", "Web"}
        rows = [{"extRenditionName": n, "extRenditionFileType": "image/png"} for n in sorted(names)]
        return self._reply("manifest", rows)

    def service_get_file(self, asked):
        content = self._revisions[asked["dID"]].files.get(asked.get("Rendition", "Primary"))
        if content is None:
            return failure(-16, "Unable to download. The file could not be found.")
        return Response(content, content_type="application/octet-stream")

    def _reply(self, name, rows, **facts):
        """Success has no status code here, and the columns come in no useful order."""
        names = sorted(rows[0], key=lambda each: each[::-1]) if rows else []
        table = {
            "fields": [{"name": each} for each in names],
            "rows": [[self.spell(row[each]) for each in names] for row in rows],
        }
        return {"LocalData": {"dUser": "weblogic", **facts}, "ResultSets": {name: table}}
