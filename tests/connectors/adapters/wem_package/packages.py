"""Packages in the shape of WEM's schema. No real one is public."""

import zipfile

from tests.trees import make_tree

NAMESPACE = "http://www.vignette.com/xmlschemas/importexport"


def body(*statements):
    """The first statement is on line 3."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', f'<packageBody xmlns="{NAMESPACE}">']
    return "\n".join([*lines, *statements, "</packageBody>\n"])


def _attributes(given):
    return "".join(f' {name}="{value}"' for name, value in given.items())


def wrapped(tag, inner, beside="", **attributes):
    wrapper = f"import{tag[0].upper()}{tag[1:]}"
    return f"<{wrapper}><{tag}{_attributes(attributes)}>{inner}</{tag}>{beside}</{wrapper}>"


def value(name, kind, text):
    return f'<attribute name="{name}"><value{kind}>{text}</value{kind}></attribute>'


def in_channels(*names):
    ids = "".join(f"<referenceId>m-{name}</referenceId>" for name in names)
    return f"<channelAssociation>{ids}</channelAssociation>"


def channel(name, parent="", order=0, inner=""):
    above = parent and f"<parentChannelId>m-{parent}</parentChannelId>"
    kind = "subChannel" if parent else "home"
    return (
        f'<channel vcmId="{name}" mgmtId="m-{name}" channelType="{kind}"><name>{name}</name>'
        f"{above}<orderAsSibling>{order}</orderAsSibling>{inner}</channel>"
    )


def site(name, *channels):
    inner = f"<name>{name}</name><siteURL>{name}</siteURL>{''.join(channels)}"
    return wrapped("site", inner, vcmId=name)


def project(name, path, inner=""):
    return wrapped(
        "project", f"<name>{name}</name><projectPath>{path}</projectPath>{inner}", vcmId=name
    )


def content_type(name):
    return wrapped("contentType", f"<name>{name}</name>", vcmId=name, mgmtId=f"m-{name}")


def instance(id, inner="", type="m-Article", **attributes):
    inner = f"<contentTypeId>{type}</contentTypeId>{inner}"
    return wrapped("contentInstance", inner, vcmId=id, vcmName=id, **attributes)


def static_file(id, entry, placement="/a.bin", way="entry", **attributes):
    inner = f"<placementPath>{placement}</placementPath>"
    contents = f'<contents {way}="{entry}"/>'
    return wrapped("staticFile", inner, contents, vcmId=id, vcmName=id, **attributes)


def acl(name, effect, capability):
    rights = f'<{effect}><capability application="VCM" name="{capability}"/></{effect}>'
    return f'<acl><entry name="{name}" type="group">{rights}</entry></acl>'


def folder(root, *statements, files=None):
    return make_tree(root, {"export.xml": body(*statements)} | (files or {}))


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


# The graph of the manual's example of a computation, with what its filters ask for.
SITES = {
    "export.xml": body(
        project("Media", "/"),
        project("Images", "/Media"),
        site("SiteA", channel("HomeA")),
        site("SiteB", channel("HomeB")),
        f"<importChannel>{channel('Private', 'HomeB')}</importChannel>",
        static_file("Logo", "files/logo.png", "/Some/Path/logo.png"),
        static_file(
            "Photo", "files/photo.jpg", "/Some/Paths/p.jpg", vcmLogicalPath="/Media/Images"
        ),
        content_type("VgnExtPage"),
        instance(
            "Content",
            value("IMAGE", "GUID", "Logo") + in_channels("HomeA", "HomeB"),
            "m-VgnExtPage",
        ),
    ),
    "files/logo.png": "logo",
    "files/photo.jpg": "photo",
}
