"""Checking the syntax of a body."""

import json

from lxml import etree

from connectors import xml_depth
from connectors.errors import Refused
from connectors.item import Body


def check_syntax(body: Body) -> None:
    """Refuse a malformed body, with the line and column."""
    try:
        if body.format == "json":
            json.loads(body.text, parse_constant=_refuse_constant, parse_int=str)
        else:
            # The text is decoded already, so whatever encoding it declares is overruled.
            parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
            etree.fromstring(body.text.encode(), parser)
    except json.JSONDecodeError as fault:
        raise Refused(
            f"Not valid JSON: {fault.msg}, line {fault.lineno}, column {fault.colno}."
        ) from None
    except etree.XMLSyntaxError as fault:
        if xml_depth.stopped_by_depth(fault):
            raise Refused(f"{xml_depth.TOO_DEEP}.") from None
        raise Refused(f"Not well-formed XML: {fault.msg}.") from None
    except (RecursionError, UnicodeEncodeError):
        raise Refused("The body is nested too deeply, or is not valid Unicode.") from None


def _refuse_constant(name: str) -> None:
    raise Refused(f"Not valid JSON: {name} is not a JSON value.")
