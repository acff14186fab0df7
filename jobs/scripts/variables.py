"""What each kind of script is for, and the variables that it is given."""

PURPOSES = {
    "migration": "Edits each item just before it is written.",
    "comparison": "Says whether an item and its copy are equal.",
    "error_handling": "Gets each item that fails. It can repair, and ask for a retry.",
    "job": "Works on a connector, for each item.",
    "trace": "Picks the items to trace.",
}

_LOGGER = {"logger": "Writes to the execution's log, as print() does: logger.info('Got %s', x)."}
_PROPERTIES = (
    "system_id, tag_name, name, type_name, path, system_item, last_modification_time, "
    "creation_time, attachment_names, attributes, references."
)
_DATA = "An XML body as an lxml element, a JSON body as dicts and lists, or else None."
_ATTACHMENTS = "Binary files by name. Each look-up opens one from its start."
_CONNECTOR = "find(id), read(id), delete(id), datasource."
_DATASOURCE = "A SQLAlchemy connection to the {}, committed when the script ends well."

VARIABLES = {
    "migration": {
        "item": f"{_PROPERTIES} Name, times and attributes can be changed.",
        "data": f"{_DATA} Edit it in place, or assign it.",
        "attachments": f"{_ATTACHMENTS} Assign bytes, text, a file or a generator, or use del.",
        **_LOGGER,
    },
    "comparison": {
        "source_item": _PROPERTIES,
        "target_item": "The same, or None if the target has no such item.",
        "source_data": _DATA,
        "target_data": "The same, of the target.",
        "source_attachments": _ATTACHMENTS,
        "target_attachments": "The same, of the target.",
        "job_item": "item, which is the source's.",
        "status_info": "Assign status and error_message. It starts as EQUAL, or MISSING.",
        "Status": "EQUAL, DIFFERENT, MISSING.",
        **_LOGGER,
    },
    "error_handling": {
        "item": f"{_PROPERTIES} Changed attributes go into the retry.",
        "data": f"{_DATA} Changes go into the retry.",
        "attachments": _ATTACHMENTS,
        "job": "id, name, type, source_tag_name, target_tag_name.",
        "job_item": "item, step, error, attempt.",
        "status_info": "status and error_message. Assign Status.FAILED_RETRYABLE for a retry.",
        "Status": "FAILED, FAILED_RETRYABLE.",
        "source_connector": _CONNECTOR,
        "target_connector": "The same, of the target.",
        "datasource": _DATASOURCE.format("target"),
        **_LOGGER,
    },
    "job": {
        "item": f"{_PROPERTIES} None in a try-out without an item.",
        "data": _DATA,
        "attachments": _ATTACHMENTS,
        "connector": _CONNECTOR,
        "datasource": _DATASOURCE.format("connector"),
        **_LOGGER,
    },
    "trace": {
        "item": _PROPERTIES,
        "job_item": "item, status.",
        "trace": "Assign True to trace the item. It starts as False.",
        **_LOGGER,
    },
}
