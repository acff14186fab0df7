"""The Records Management module: classifications, record details and cross-references."""

from hashlib import sha256

from tests.doubles.opentext.model import Type
from tests.doubles.opentext.properties import node_properties
from tests.doubles.opentext.protocol import Arguments, api, date, refuse
from tests.doubles.opentext.repository import Repository

_NODE = "/v1/nodes/<int:id>"
_DATES = ("record_date", "status_date", "received_date", "last_review_date", "next_review_date")
_TEXTS = ("subject", "originator", "addressee", "sent_to", "establishment", "cycle_period")
_CODES = ("status", "essential", "storage", "accession", "rsi")


class Records(Repository):
    """None of these changes moves a node's modify_date."""

    def __init__(self, **habits):
        super().__init__(**habits)
        # What an administrator has set up. The first three have defaults, which come first.
        self.codes = {
            "status": ["ACTIVE", "CLOSED"],
            "essential": ["NR", "VITAL"],
            "storage": ["EL", "PAPER"],
            "accession": ["A1"],
            "rsi": ["7Y", "10Y"],
            "xref_type": ["Attachment", "SeeAlso"],
        }

    @api("GET", f"{_NODE}/classifications")
    def list_classifications(self, request, id):
        found = (self.nodes[each] for each in self.reach(id, missing=400).classifications)
        data = [{"id": each.id, "name": each.name, "type": each.type} for each in found]
        return {"data": data, "classVolumeID": self.classification_volume.id}

    @api("POST", f"{_NODE}/classifications")
    def classify(self, request, id):
        """Those that are not named are removed."""
        node = self._changeable(id)
        node.classifications = self.classification_ids(Arguments(request).integers("class_id"))
        return {}

    @api("DELETE", f"{_NODE}/classifications")
    @api("DELETE", f"{_NODE}/classifications/<int:class_id>")
    def unclassify(self, request, id, class_id=None):
        node = self._changeable(id)
        node.classifications = [
            each for each in node.classifications if class_id not in (None, each)
        ]
        return {}

    def classification_ids(self, ids, type=Type.CLASSIFICATION):
        for id in ids:
            if self.reach(id, missing=400).type != type:
                refuse(400, f"Node {id} is not of the type {type.label}")
        return list(dict.fromkeys(ids))

    @api("GET", f"{_NODE}/rmclassifications")
    def get_record(self, request, id):
        node = self.reach(id, missing=400)
        details = (
            dict.fromkeys((*_DATES, *_TEXTS, *_CODES, "class_id"))
            | {"official": False}
            | node.record
        )
        details["rmclassification_id"] = details.pop("class_id")
        details["file_status"] = details.pop("status")
        return {
            "data": [details],
            "classVolumeID": self.classification_volume.id,
            "rm_metadataToken": _token(node),
        }

    @api("POST PUT", f"{_NODE}/rmclassifications")
    def write_record(self, request, id):
        arguments, node = Arguments(request), self._changeable(id)
        # pyxecm classifies a node for the first time without a token.
        if node.record or "rm_metadataToken" in arguments:
            _check_token(node, arguments)
        if request.method == "PUT" and not node.record:
            refuse(400, "The item has no RM Classification.")
        today = date(self.stamp()[0][:10], "today")
        defaults = {name: self.codes[name][0] for name in _CODES[:3]}
        record = dict(node.record or defaults | {"record_date": today, "status_date": today})
        if request.method == "POST" or "class_id" in arguments:
            [record["class_id"]] = self.classification_ids(
                [arguments.integer("class_id")], Type.RM_CLASSIFICATION
            )
        if request.method == "PUT" and "file_status" in arguments:
            arguments["status"] = arguments["file_status"]
        if "official" in arguments:
            record["official"] = arguments.flag("official")
        for name in {*_DATES, *_TEXTS, *_CODES} & set(arguments):
            value = arguments[name] or None
            if value and name in _CODES:
                self.check_code(name, value)
            record[name] = date(value, name) if value and name in _DATES else value
        node.record, node.record_edits = record, node.record_edits + 1
        return {"rm_metadataToken": _token(node)}

    @api("DELETE", f"{_NODE}/rmclassifications/<int:class_id>")
    def remove_record(self, request, id, class_id):
        node = self._changeable(id)
        _check_token(node, Arguments(request))
        if node.record.get("class_id") != class_id:
            refuse(400, "The item does not have this RM Classification.")
        node.record, node.record_edits = {}, node.record_edits + 1
        return {}

    @api("GET", f"{_NODE}/xrefs")
    def list_xrefs(self, request, id):
        data = [
            node_properties(self.nodes[other])
            | {"xref_type": type, "xref_id": str(other), "comment": comment}
            for (type, other), comment in self.reach(id, missing=400).xrefs.items()
            if other in self.nodes and self.sees(self.nodes[other])
        ]
        return {"data": data}

    @api("POST", f"{_NODE}/xrefs")
    def add_xref(self, request, id):
        arguments, node = Arguments(request), self._changeable(id)
        self.check_code("xref_type", arguments["xref_type"])
        key = arguments["xref_type"], self.reach(arguments.integer("xref_id"), missing=400).id
        if key in node.xrefs:
            refuse(400, "Cross-Reference already exists.")
        node.xrefs[key] = arguments["comment"]
        return {}

    @api("DELETE", f"{_NODE}/xrefs/<type>/refnodes/<int:other>")
    def remove_xref(self, request, id, type, other):
        if self._changeable(id).xrefs.pop((type, other), None) is None:
            refuse(400, "Cross-Reference does not exist.")
        return {}

    def check_code(self, name, value):
        if value not in self.codes[name]:
            refuse(400, f"Incorrect {name} specified.")

    def _changeable(self, id):
        return self.reach(id, "edit_attributes", missing=400, denied=400)


def _token(node):
    return sha256(f"{node.id} {node.record_edits}".encode()).hexdigest()[:32]


def _check_token(node, arguments):
    if arguments["rm_metadataToken"] != _token(node):
        refuse(409, "Could not update metadata (edit conflict).")
