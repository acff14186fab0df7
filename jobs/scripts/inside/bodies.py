"""A body as `data`, and back to text. One that comes out as it went in keeps its own text."""

import json
import math
import re
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from typing import Any

from jobs.scripts.inside.scope import Misuse

_DECLARATION = re.compile(r"\ufeff?(<\?xml\s.*?\?>)?\s*", re.S)
_INDENT = re.compile(r"\s*[\[{]\r?\n([ \t]*)")
_LONGEST_INTEGER = 4000


class Document:
    def __init__(self, body: tuple[str, str] | None) -> None:
        self.body = body
        self._format, self._text = body or ("", "")
        self._untouched: str | None = None
        self._codec = (_Xml if self._format == "xml" else _Json)(self._text)

    @cached_property
    def data(self) -> Any:
        if self.body is None:
            return None
        data = self._codec.parse()
        self._untouched = self._codec.write(data)
        return data

    def written(self, data: Any) -> tuple[str, str] | None:
        """The body that `data` stands for."""
        if data is None:
            if self.body and self._text.strip() != "null":
                raise Misuse(
                    "`data` ends as None, which would lose the body. Check what assigns it."
                )
            return self.body
        if isinstance(data, str) and self.body and not self._text.lstrip().startswith('"'):
            type(self._codec)(data).parse()
            return self._format, str.__str__(data)
        format = "xml" if hasattr(data, "xpath") else "json"
        if format != self._format:
            if format == "json" and not isinstance(data, dict | list):
                raise Misuse(
                    "`data` is the item's body, and takes an lxml element, a dict or a list, not "
                    f"{type(data).__name__}. For anything else, use another name."
                )
            return format, (_Xml if format == "xml" else _Json)("").write(data)
        if (text := self._codec.write(data)) == self._untouched:
            return self.body
        if self._codec.loss:
            raise Misuse(self._codec.loss)
        return format, text


def _ending(text: str) -> str:
    return text[len(text.rstrip()) :]


class _Xml:
    loss = ""

    def __init__(self, text: str) -> None:
        self.text = text
        self._root: Any = None

    def parse(self) -> Any:
        from lxml import etree

        from connectors import xml_depth

        # The text is decoded already, so whatever encoding it declares is overruled.
        parser = etree.XMLParser(
            resolve_entities=False,
            no_network=True,
            strip_cdata=False,
            huge_tree=True,
            encoding="utf-8",
        )
        try:
            self._root = etree.fromstring(self.text.encode(), parser)
        except etree.XMLSyntaxError as fault:
            if fault.code == etree.ErrorTypes.ERR_NO_MEMORY:  # type: ignore[attr-defined]
                raise MemoryError from None
            if xml_depth.stopped_by_depth(fault):
                raise Misuse(f"{xml_depth.TOO_DEEP}.") from None
            raise Misuse(f"The body is not well-formed XML: {fault.msg}.") from None
        if xml_depth.is_too_deep(self._root):
            raise Misuse(f"{xml_depth.TOO_DEEP}.")
        return self._root

    def write(self, data: Any) -> str:
        from lxml import etree

        root = data.getroot() if hasattr(data, "getroot") else data
        if root is None:
            raise Misuse("`data` is a tree without a root element.")
        tree = root.getroottree()
        whole = tree.getroot() is root
        text = etree.tostring(tree if whole else root, encoding="unicode", with_tail=False)
        if self._root is not None and root is not self._root:
            # A copy, or the result of a stylesheet, is still that type of document.
            doctype = self._root.getroottree().docinfo.doctype
            if doctype and root.tag == self._root.tag and not (whole and tree.docinfo.doctype):
                text = f"{doctype}\n{text}"
            # It may use entities that only the old root's doctype defined.
            _Xml(text).parse()
        declaration = _DECLARATION.match(self.text)
        assert declaration is not None
        return declaration[0] + text + _ending(self.text)


class _Json:
    def __init__(self, text: str) -> None:
        self.text = text
        self.loss = ""
        # By identity, so that 1e3 and 0.0000001 stay as they were spelt.
        self._spellings: dict[int, tuple[Decimal, str]] = {}

    def parse(self) -> Any:
        try:
            return json.loads(
                self.text.removeprefix("\ufeff"),
                parse_float=self._decimal,
                parse_int=self._integer,
                parse_constant=self._constant,
                object_pairs_hook=self._object,
            )
        except json.JSONDecodeError as fault:
            raise Misuse(f"The body is not valid JSON: {fault}.") from None

    def _decimal(self, text: str) -> Decimal:
        number = Decimal(text)
        self._spellings[id(number)] = number, text
        return number

    def _integer(self, text: str) -> int | Decimal:
        return self._decimal(text) if len(text) > _LONGEST_INTEGER or text == "-0" else int(text)

    def _constant(self, text: str) -> None:
        raise Misuse(f"The body is not valid JSON: {text} is not a JSON value.")

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                self.loss = (
                    f"The body has the key {key!r} twice in one object, so an edit would lose a "
                    "value. Correct the body first."
                )
            found[key] = value
        return found

    def write(self, data: Any) -> str:
        """In the layout that it came in, as far as one indent and one spacing describe that."""
        indented = _INDENT.match(self.text)
        step = indented[1] if indented else ""
        tight = '":' in self.text and not re.match(r'[^:]*":\s', self.text)
        colon, comma = ":" if tight else ": ", "," if tight or indented else ", "
        scalar = json.JSONEncoder(ensure_ascii=self.text.isascii() and "\\u" in self.text).encode

        def text_of(value: Any, margin: str) -> str:
            inner = margin + step
            if isinstance(value, dict):
                brackets = "{}"
                parts = [scalar(_key(k)) + colon + text_of(v, inner) for k, v in value.items()]
            elif isinstance(value, list | tuple):
                brackets, parts = "[]", [text_of(each, inner) for each in value]
            elif isinstance(value, Decimal) and value.is_finite():
                return self._spellings.get(id(value), (value, str(value)))[1]
            elif isinstance(value, date | time):
                return scalar(value.isoformat())
            elif isinstance(value, str | int | None) or (
                isinstance(value, float) and math.isfinite(value)
            ):
                return scalar(value)
            else:
                raise Misuse(f"`data` holds {value!r:.60}, which JSON cannot say.")
            inside = inner + (comma + inner).join(parts) + margin if parts else ""
            return brackets[0] + inside + brackets[1]

        text = text_of(data, "\n" if indented else "") + _ending(self.text)
        # Half a surrogate pair can only be an escape.
        return text.encode(errors="backslashreplace").decode()


def _key(key: Any) -> str:
    if not isinstance(key, str | int):
        raise Misuse(f"`data` has the key {key!r:.60}, and JSON's keys are text.")
    return key if isinstance(key, str) else json.dumps(key)
