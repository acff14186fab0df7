"""The asset types of the Sites stand-in, and the sites that they are enabled on."""


def attribute(name, type="STRING", count="SINGLE", *, required=False, length=256, meta=False):
    return {
        "name": name,
        "type": type,
        "isMetaData": meta,
        "isDataMandatory": required,
        "dataLength": length,
        "isMultiple": count,
    }


STANDARD = [
    attribute("name", required=True, length=64, meta=True),
    attribute("description", length=128, meta=True),
    attribute("status", required=True, meta=True),
    attribute("createddate", "DATE", meta=True),
    attribute("enddate", "DATE", meta=True),
    attribute("template", meta=True),
    attribute("urlexternaldoc", "URL", meta=True),
    attribute("fw_uid", meta=True),
    attribute("id", "LONG", required=True, meta=True),
    attribute("Publist", "ARRAY", "MULTI", required=True, meta=True),
    attribute("SegRating", "ARRAY", "MULTI", meta=True),
    attribute("fwtags", "ARRAY", "MULTI", meta=True),
]
# By type and subtype, the attributes and the parent definitions.
TYPES = {
    "Document_C": {
        "Document": (
            [
                attribute("title", required=True),
                attribute("contentId"),
                attribute("file", "BLOB"),
                attribute("pdf", "BLOB"),
                attribute("keywords", count="MULTI"),
                attribute("pages", "INT"),
                attribute("price", "MONEY"),
                attribute("released", "DATE"),
                attribute("related", "ASSET", "MULTI_ORDERED"),
            ],
            ["Category"],
        ),
        "Memo": ([attribute("title"), attribute("file", "BLOB")], []),
    },
    "Media_C": {"Image": ([attribute("alt"), attribute("images", "BLOB", "MULTI_ORDERED")], [])},
    "Document_P": {"Category": ([], [])},
    "Page": {"Home": ([attribute("features", "ASSET", "MULTI")], [])},
}
ENABLED = {"www": [*TYPES], "partners": ["Document_C", "Document_P", "Page"], "other": [*TYPES]}
