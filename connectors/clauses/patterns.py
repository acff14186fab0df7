"""LIKE patterns, with one meaning on SQLite and PostgreSQL."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

from django.db.models import BooleanField, Func

from audit import limits
from connectors.text import escape

# `text.escape` stores some characters as this mark and four digits.
_MARK = "\ufffd"
_STORED_CHARACTER = f"(?:[^{_MARK}]|{_MARK}....)"


class Wildcard(Enum):
    ONE = "_"
    ANY = "%"


def fold(text: str) -> str:
    """Drop case, one character for one, so that `_` still matches `ß`."""
    if text.isascii():
        return text.lower()
    return "".join(c.casefold() if len(c.casefold()) == 1 else c.lower()[0] for c in text)


@dataclass(frozen=True)
class Pattern:
    parts: tuple[str | Wildcard, ...]

    @classmethod
    def read(cls, text: str, escape_character: str | None, ignore_case: bool) -> Self:
        """Raises ValueError with a message for the user."""
        if len(text) > limits.LIKE_CHARACTERS:
            raise ValueError(
                f"A pattern can have {limits.LIKE_CHARACTERS:,} characters. Shorten it with %."
            )
        if escape_character is not None and len(escape_character) != 1:
            raise ValueError("ESCAPE takes one character, as in ESCAPE '!'.")
        parts: list[str | Wildcard] = []
        characters = iter(text)
        for character in characters:
            if character == escape_character:
                character = next(characters, "")
                if not character:
                    raise ValueError("The pattern ends with its escape character. Double it.")
            elif character in "%_":
                parts.append(Wildcard(character))
                continue
            parts.append(fold(character) if ignore_case else character)
        return cls(tuple(parts))

    def like(self) -> str:
        return "".join(
            part.value if isinstance(part, Wildcard) else re.sub(r"[%_\\]", r"\\\g<0>", part)
            for part in self._stored()
        )

    def glob(self) -> str:
        wildcards = {Wildcard.ONE: "?", Wildcard.ANY: "*"}
        return "".join(
            wildcards[part] if isinstance(part, Wildcard) else re.sub(r"[*?[]", r"[\g<0>]", part)
            for part in self._stored()
        )

    def regex(self, group: str) -> str:
        """`group` opens each stretch between two `%`, whose first match is as good as any."""
        stretches = [""]
        for part in self._stored():
            if part is Wildcard.ANY:
                stretches.append(f"{_STORED_CHARACTER}*?")
            else:
                stretches[-1] += _STORED_CHARACTER if part is Wildcard.ONE else re.escape(part)
        stretches[-1] += r"\Z"
        return "^" + "".join(f"{group}{stretch})" for stretch in stretches)

    def _stored(self) -> list[str | Wildcard]:
        return [part if isinstance(part, Wildcard) else escape(part) for part in self.parts]


class Matches(Func):
    """Whether a text column matches a pattern.

    The database's own operator is fast, but would take an escaped character for five. The rare
    text that holds one is matched by a regular expression.
    """

    output_field = BooleanField()

    def __init__(self, column: str, pattern: Pattern) -> None:
        super().__init__(column)
        self.pattern = pattern

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # SQLite's LIKE ignores case. Its REGEXP is Python's, where atomic groups bound the work.
        column, _ = compiler.compile(self.source_expressions[0])
        return (
            f"CASE WHEN instr({column}, %s) THEN {column} REGEXP %s ELSE {column} GLOB %s END",
            [_MARK, self.pattern.regex("(?>"), self.pattern.glob()],
        )

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        column, _ = compiler.compile(self.source_expressions[0])
        return (
            f"CASE WHEN strpos({column}, %s) > 0 THEN {column} ~ %s ELSE {column} LIKE %s END",
            [_MARK, self.pattern.regex("(?:"), self.pattern.like()],
        )
