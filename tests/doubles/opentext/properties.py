"""Nodes, versions and permissions as the API shows them."""

from pathlib import PurePosixPath

from tests.doubles.opentext.model import RIGHTS, VERSIONED
from tests.doubles.opentext.protocol import date, refuse

_NO_EXTERNAL = {
    "external_create_date": None,
    "external_modify_date": None,
    "external_identity": "",
    "external_identity_type": "",
    "external_source": "",
}
_SOURCES = """
    file_system mobile_device scanner fax ftp shared_drive removable_disk backup_media
    optical_disk onedrive cloud_storage camera email_server elink opentext_core edocs sap
    document_management exchange_mailbox notes_mailbox outlook_pst file_stream mailbox_other
"""
_IDENTITY_TYPES = """
    email_address domain_userid generic_userid name last_name windows_sid guid phone_number
    ldap_name exchange_mailboxid
"""


def external(arguments):
    """What a request says about the origin of a node or version. Its own dates cannot be set."""
    given = {name: arguments[name] for name in _NO_EXTERNAL if arguments.get(name)}
    if given.get("external_source") not in (None, *_SOURCES.split()):
        refuse(400, "External source not found")
    if given.get("external_identity_type") not in (None, *_IDENTITY_TYPES.split()):
        refuse(400, "Error getting identity type id")
    return {name: date(v, name) if name.endswith("_date") else v for name, v in given.items()}


def node_properties(node):
    file = node.versions[-1].file if node.versions else None
    optional = {"original_id": node.original_id, "url": node.url}
    return {
        "id": node.id,
        "type": node.type,
        "type_name": node.type.label,
        "name": node.name,
        "name_multilingual": {"en": node.name},
        "description": node.description,
        "description_multilingual": {"en": node.description},
        "parent_id": node.parent.id if node.parent else -1,
        "volume_id": -node.lineage[0].id,
        "container": node.is_container,
        "container_size": len(node.children),
        "size": len(file.content) if file else len(node.children),
        "mime_type": file and file.mime_type,
        "create_date": node.created,
        "create_user_id": node.creator.id,
        "modify_date": node.modified,
        "modify_user_id": node.modifier.id,
        "owner": node.owner and node.owner.name,
        "owner_user_id": node.owner and node.owner.id,
        "owner_group_id": node.group and node.group.id,
        "permissions_model": "advanced",
        "hidden": node.hidden,
        "reserved": bool(node.reserved_by),
        "reserved_user_id": node.reserved_by.id if node.reserved_by else 0,
        "versionable": node.type in VERSIONED,
        "advanced_versioning": node.advanced if node.type in VERSIONED else None,
        "versions_control_advanced": node.advanced,
        **_NO_EXTERNAL,
        **node.external,
        **{name: value for name, value in optional.items() if value is not None},
    }


def file_properties(file):
    return {
        "file_name": file.name,
        "file_size": len(file.content),
        "file_type": PurePosixPath(file.name).suffix[1:],
        "mime_type": file.mime_type,
    }


def version_properties(node, version):
    dates = ("create_date", "modify_date", "file_create_date", "file_modify_date")
    return {
        "id": node.id,
        "version_id": version.id,
        "version_number": version.number,
        "version_number_major": version.major,
        "version_number_minor": version.minor,
        "version_number_name": node.label(version),
        "name": version.file.name,
        "description": version.description,
        "owner_id": version.owner.id,
        "locked": False,
        **dict.fromkeys(dates, version.created),
        **file_properties(version.file),
        **_NO_EXTERNAL,
        **version.external,
    }


def entry_properties(node, key):
    holder = node.holder(key)
    return {
        "type": key if isinstance(key, str) else "custom",
        "right_id": holder and holder.id,
        "permissions": [right for right in RIGHTS if right in node.acl[key]],
    }
