"""One limit, and one refusal, for the depth of all XML."""

from lxml import etree

from audit import limits

TOO_DEEP = f"XML can be nested {limits.XML_DEPTH} levels deep at most"


def stopped_by_depth(error: BaseException | None) -> bool:
    """libxml2 gives all its limits one error code."""
    return isinstance(error, etree.XMLSyntaxError) and "Excessive depth" in error.msg


def is_too_deep(element: etree._Element) -> bool:
    """For a parser with `huge_tree`, which lifts the limit on depth with that on a text's size."""
    left = limits.XML_DEPTH - sum(1 for _ in element.iterancestors())
    level = [element]
    while left > 0 and level:
        level = [child for each in level for child in each.iterchildren("*")]
        left -= 1
    return bool(level)
