"""CSV and JSON Lines. A row that is not edited keeps its bytes."""

import codecs
import json
import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import IO, Any

from audit import limits
from audit.exports import FORMULA
from connectors.adapters.table.editors.editor import Editor, Edits
from connectors.tables import delimited, json_lines
from connectors.tables.cells import as_text
from connectors.tables.decoding import codec_named, text_lines
from connectors.values import Value

_BOM = "\ufeff"
# A signed number is no formula, and an apostrophe would spoil it for other programs.
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?")
# All usual separators, since Excel splits at its own whichever the file uses.
_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]|^\s|\s$')
# What no encoding holds, and what some programs take for a line end.
_NEEDS_ESCAPE = re.compile("[\ud800-\udfff\x85\u2028\u2029]")


class TextEditor(Editor):
    @cached_property
    def dialect(self) -> delimited.Dialect:
        """A file that does not exist yet has none, but `hold` answers alike for all."""
        separator = delimited.separator_named(self.settings["separator"]) or ","
        return self.table.dialect or delimited.Dialect(self._new_encoding, separator)

    @property
    def _new_encoding(self) -> str:
        given = codec_named(self.settings["encoding"] or "utf-8").removesuffix("-sig")
        return given + "-le" * (given in ("utf-16", "utf-32"))

    def create(self, file: IO[bytes]) -> None:
        """Without a byte order mark, Excel does not read CSV as UTF-8."""
        given = self.settings["encoding"] or ("utf-8-sig" if self.has_header else "utf-8")
        file.write("".encode(given))

    def check(self, number: int, row: Mapping[int, Value], changed: list[int]) -> None:
        if max(row, default=0) >= limits.TABLE_COLUMNS:
            raise ValueError(f"A table has at most {limits.TABLE_COLUMNS:,} columns.")
        # Escapes make a text at most twelve times as long.
        is_long = sum(len(as_text(cell)) for cell in row.values()) > limits.CELL_CHARACTERS // 20
        if is_long and len(self.line(None, row)) > limits.CELL_CHARACTERS - 100_000:
            raise ValueError(f"A row has less than {limits.CELL_CHARACTERS:,} characters.")

    @abstractmethod
    def records(self, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
        """Each row's text, and what `line` needs to know of it."""

    @abstractmethod
    def line(self, old: Any, cells: Mapping[int, Value]) -> str: ...

    def kept(self, number: int, text: str, old: Any) -> str:
        return text

    def rewrite(self, old: IO[bytes], new: IO[bytes], edits: Edits) -> None:
        out, end = codecs.getwriter(self.dialect.encoding)(new), self.dialect.line_end
        number, last = 0, max(edits, default=0)
        with text_lines(old, self.table.name, self.dialect.encoding) as lines:
            first = next(lines, "")
            out.write(_BOM * first.startswith(_BOM))
            lines = filter(None, chain([first.removeprefix(_BOM)], lines))
            for number, (text, record) in enumerate(self.records(lines), 1):
                if number not in edits:
                    is_open = number < last and not text.endswith(("\r", "\n"))
                    out.write(self.kept(number, text, record) + end * is_open)
                elif (cells := edits[number]) is not None:
                    out.write(self.line(record, cells) + end)
        for added in range(number + 1, last + 1):
            out.write(self.line(None, edits.get(added) or {}) + end)


class DelimitedEditor(TextEditor):
    def hold(self, value: Value) -> Value:
        text = self.text_of(value)
        if isinstance(value, float | Decimal) and self.settings["decimal_mark"] == "comma":
            text = text.replace(".", ",")
        if "\0" in text:
            raise ValueError("CSV cannot hold a NUL character. Write JSON Lines or XLSX.")
        try:
            text.encode(self.dialect.encoding)
        except UnicodeError:
            raise ValueError(
                f"It has a character that the file's encoding, {self.dialect.encoding}, lacks. "
                "Write JSON Lines, or a CSV file in UTF-8."
            ) from None
        return text or None

    def check(self, number: int, row: Mapping[int, Value], changed: list[int]) -> None:
        super().check(number, row, changed)
        if self.dialect.separator == delimited.NONE and any(changed):
            raise ValueError("The file has one column and no separator. Set `separator`.")

    def note(self, row: Mapping[int, Value]) -> str:
        if any(cell and _is_guarded(cell) for cell in row.values()):
            return "A cell starts with an apostrophe, so that no spreadsheet runs it as a formula."
        return ""

    def records(self, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
        taken: list[str] = []

        def taking() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        for record in delimited.records(taking(), self.table.name, self.dialect):
            yield "".join(taken), record
            taken.clear()

    @property
    def _width(self) -> int:
        return self.table.positions[-1] + 1

    def kept(self, number: int, text: str, old: Any) -> str:
        """Rows get the columns that the header has gained, for programs that insist."""
        if not 0 < len(old) < self._width or number < self.table.header_row:
            return text
        body = text.rstrip("\r\n")
        return body + self.dialect.separator * (self._width - len(old)) + text[len(body) :]

    def line(self, old: Any, cells: Mapping[int, Value]) -> str:
        texts = list(old or [])
        width = max(max(cells) + 1, self._width) if cells and self.table.positions else 0
        texts += [""] * (max(width, max(cells, default=-1) + 1) - len(texts))
        for position, cell in cells.items():
            texts[position] = "'" + cell if cell and _is_guarded(cell) else cell or ""
        separator = self.dialect.separator
        return (separator + " " * self.dialect.spaced).join(
            '"' + text.replace('"', '""') + '"'
            if _NEEDS_QUOTES.search(text) or separator in text
            else text
            for text in texts
        )


def _is_guarded(text: str) -> bool:
    return bool(FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text))


class JsonEditor(TextEditor):
    has_header = False

    def hold(self, value: Value) -> Value:
        if value is None or type(value) is str:
            return value
        if json_lines.depth(value) >= limits.JSON_LINE_DEPTH:
            raise ValueError(f"It nests more than {limits.JSON_LINE_DEPTH} deep.")
        return json_lines.loads(self._dump(value))

    def records(self, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
        return ((line, line) for line in lines)

    def line(self, old: Any, cells: Mapping[int, Value]) -> str:
        record = json.loads(old, parse_float=Decimal) if old and old.strip() else {}
        header = self.table.header
        for position, cell in cells.items():
            # `check` asks about columns that the header does not have yet.
            name = header[position] if position < len(header) else str(position)
            if cell is not None or name in record:
                record[name] = cell
        return self._dump(record)

    def _dump(self, value: Value) -> str:
        """The json module would round a Decimal."""
        if isinstance(value, dict):
            pairs = (f"{self._dump(key)}: {self._dump(inner)}" for key, inner in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self._dump, value)) + "]"
        if isinstance(value, Decimal) and value.is_finite():
            return str(value)
        if (
            value is None
            or isinstance(value, int)
            or (type(value) is float and math.isfinite(value))
        ):
            return json.dumps(value)
        text = as_text(value)
        is_legible = self.dialect.encoding.startswith("utf") and not _NEEDS_ESCAPE.search(text)
        return json.dumps(text, ensure_ascii=not is_legible)
