import json
import math
from copy import deepcopy
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import Annotated, Any

from connectors.values import Value
from jobs.rules import patterns
from jobs.rules.casting import brief, is_null, one_or_several, text_of
from jobs.rules.context import Subject
from jobs.rules.declaring import Takes, Whole, function

reading = partial(function, group="XML and JSON")


@reading("Body", {"Body()": '"<report><title>Taxes</title></report>"'})
def body(*, subject: Subject) -> str | None:
    """Gives the item's XML or JSON body as text, or null. A file's content is not a body."""
    return subject.item.body.text if subject.item.body else None


@lru_cache(maxsize=256)
def _xpath(path: str, namespaces: tuple[tuple[str, str], ...] = ()) -> Any:
    from lxml import etree

    try:
        # EXSLT's regular expressions would have no time limit.
        return etree.XPath(path, namespaces=dict(namespaces), regexp=False, smart_strings=False)
    except etree.XPathError as fault:
        raise ValueError(f"{brief(path)} is not an XPath: {fault}.") from None


# Several rules often look into one item's body.
@lru_cache(maxsize=2)
def _xml(text: str) -> tuple[Any, tuple[tuple[str, str], ...]]:
    from lxml import etree

    from connectors import xml_depth

    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        root = etree.fromstring(text.lstrip("\ufeff \t\r\n").encode(), parser)
    except etree.XMLSyntaxError as fault:
        if xml_depth.stopped_by_depth(fault):
            raise ValueError(f"{xml_depth.TOO_DEEP}.") from None
        raise ValueError(f"Not well-formed XML: {fault.msg}.") from None
    prefixes: dict[str, str] = {}
    for element in root.iter("*"):
        prefixes = {name: uri for name, uri in element.nsmap.items() if name} | prefixes
        if element.prefix is None:
            # XPath 1.0 has no default namespace, so a plain name would find nothing.
            element.tag = etree.QName(element).localname
    return root, tuple(prefixes.items())


def _checked_xpath(value: Value) -> str:
    return _xpath(text_of(value)).path


@reading(
    "XPath",
    {
        "XPath(Body(), '/report/title')": '"Taxes"',
        """XPath('<a><b n="1"/><b n="2"/></a>', '//b/@n')""": '["1", "2"]',
    },
)
def xpath(xml: str, path: Annotated[str, Takes(_checked_xpath)]) -> Value | list[Value]:
    """Looks into XML with XPath 1.0. One match gives its text, several give several, and none gives
    null. Write names as the document does, with its prefixes or without."""
    from lxml import etree

    if not xml.strip():
        return None
    root, namespaces = _xml(xml)
    try:
        found = _xpath(path, namespaces)(root)
    except etree.XPathError as fault:
        raise ValueError(f"{brief(path)} does not work on this document: {fault}.") from None
    if type(found) is float:
        return int(found) if found.is_integer() else found if math.isfinite(found) else None
    return one_or_several(list(map(_node_text, found))) if type(found) is list else found


def _node_text(node: Any) -> str:
    if isinstance(node, str | tuple):
        # A namespace comes as its prefix and address.
        return node if isinstance(node, str) else node[1]
    return _xpath("string()")(node) if isinstance(node.tag, str) else node.text


@cache
def _json_paths() -> Any:
    from jsonpath import JSONPathEnvironment
    from jsonpath.function_extensions import Search

    class Timed(Search):
        def __init__(self, method: str) -> None:
            self.method = method

        def __call__(self, value: object, pattern: object) -> bool:
            if not (isinstance(value, str) and isinstance(pattern, str)):
                return False
            return getattr(patterns.computed(pattern), self.method)(value) is not None

    paths = JSONPathEnvironment(strict=True)
    paths.function_extensions |= {"search": Timed("search"), "match": Timed("fullmatch")}
    return paths


@lru_cache(maxsize=256)
def _json_path(path: str) -> Any:
    from jsonpath import JSONPathError

    try:
        return _json_paths().compile(path.strip())
    except JSONPathError as fault:
        raise ValueError(
            f"{brief(path)} is not a JSONPath: {fault.message}. "
            'Write it as $.name, $["any name"] or $.list[0].'
        ) from None


def _fraction(digits: str) -> float | Decimal:
    """A float, which filters compare with their numbers, unless that would lose digits."""
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else Decimal(digits)


@lru_cache(maxsize=2)
def _json(text: str) -> Value:
    try:
        return json.loads(text.removeprefix("\ufeff"), parse_float=_fraction)
    except json.JSONDecodeError as fault:
        raise ValueError(
            f"Not valid JSON: {fault.msg}, line {fault.lineno}, column {fault.colno}."
        ) from None


@reading(
    "JsonPath",
    {
        """JsonPath('{"size": {"width": 3}}', '$.size.width')""": "3",
        """JsonPath('[{"n": "a"}, {"n": "b"}]', '$[*].n')""": '["a", "b"]',
    },
)
def json_path(
    json: Whole, path: Annotated[Any, Takes(lambda value: _json_path(text_of(value)))]
) -> Value | list[Value]:
    """Looks into a JSON text or attribute with JSONPath (RFC 9535), whose positions count from 0.
    One match gives its value, several or an array give several, and none gives null."""
    if is_null(json.strip() if type(json) is str else json):
        return None
    data = _json(json) if type(json) is str else json
    # The library reads any text as JSON.
    found = path.findall(json if type(data) is str else data)
    if any(type(each) is list for each in found):
        found = [inner for each in found for inner in (each if type(each) is list else [each])]
        return deepcopy(found)
    return deepcopy(one_or_several(found))
