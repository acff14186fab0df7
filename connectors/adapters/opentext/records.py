"""Classifications, and the details of records management."""

from connectors.adapters.opentext import times, tree
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.vocabulary import RECORD, RECORD_DETAILS
from connectors.errors import ItemError
from connectors.values import Value


def classification_at(server: Server, path: Value) -> int:
    if not server.classifications.root:
        raise ItemError("To classify it, give the connector a `classification_root`.")
    if (names := tree.split(str(path))) and (id := server.classifications.at(names)):
        return id
    raise ItemError(f"There is no classification {path!r} below `classification_root`.")


def path_of(server: Server, id: int) -> str:
    """One that lies outside `classification_root` is known only by its id."""
    names = server.classifications.names_of(id)
    return tree.spell(names)[1:] if names else f"#{id}"


def details_from(server: Server, given: dict[str, Value]) -> Json:
    """Under the server's names. A `class_id` of None takes the item out of records management."""
    if not server.settings["records_management"]:
        raise ItemError(f"For {RECORD}, give the connector `records_management: true`.")
    details = {RECORD_DETAILS[name]: value for name, value in given.items()}
    if "class_id" not in details:
        raise ItemError(f"{RECORD} needs a rule for RMClassification.")
    if not details["class_id"]:
        return {"class_id": None}
    details["class_id"] = classification_at(server, details["class_id"])
    return {
        name: times.sent(value, server.zone) if hasattr(value, "isoformat") else value
        for name, value in details.items()
        if value not in (None, "")
    }


def attributes_of(server: Server, record: Json) -> dict[str, Value]:
    held = {name: record[key] for name, key in RECORD_DETAILS.items() if key in record}
    for name in held:
        if name.endswith("Date"):
            held[name] = times.received(held[name], server.zone).date()
    held["RMClassification"] = path_of(server, record["class_id"])
    return {f"{RECORD}#{name}": value for name, value in held.items()}


def differences(held: Json, wanted: Json) -> list[str]:
    def plain(key: str, value: Value) -> str:
        return str(value)[:10] if key.endswith("_date") else str(value).lower()

    return [
        name
        for name, key in RECORD_DETAILS.items()
        if key in wanted and plain(key, wanted[key]) != plain(key, held.get(key))
    ]


def classify(server: Server, node: Node, wanted: list[int]) -> bool:
    """Says whether there was anything to change, as `file` does."""
    if sorted(set(wanted)) == node.classifications:
        return False
    path = f"v1/nodes/{node.id}/classifications"
    if wanted:
        body = {"class_id": sorted(set(wanted)), "apply_to_sub_items": False}
        server.session.send("POST", path, body, repeatable=True)
    else:
        server.session.send("DELETE", path, repeatable=True)
    return True


def file(server: Server, node: Node, wanted: Json) -> bool:
    if not differences(node.record, wanted):
        return False
    held, token = server.nodes.record(node.id)
    path, proof = f"v1/nodes/{node.id}/rmclassifications", {"rm_metadataToken": token}
    if not wanted["class_id"]:
        server.session.request("DELETE", f"{path}/{held['class_id']}", params=proof)
    elif held.get("class_id") != wanted["class_id"]:
        server.session.send("POST", path, wanted | proof)
    else:
        # The vendor's schema and the vendor's client name it differently.
        status = {"file_status": wanted["status"]} if "status" in wanted else {}
        server.session.send("PUT", path, wanted | status | proof, repeatable=False)
    return True
