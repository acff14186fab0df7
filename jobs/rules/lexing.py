"""Cut a rule into tokens, and have Python's parser arrange them.

Python would read backslashes, `007` and `class` in its own way, so it sees only stand-ins for names
and literals: `_3` is the token at index 3.
"""

import ast
import re
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from audit import limits
from connectors.errors import Refused
from connectors.values import Value

TOO_DEEP = (
    f"The rule is nested too deeply: it can have {limits.RULE_DEPTH} levels, counted through the "
    "steps that it uses. Use a mapping list, or fewer calls and steps."
)

_TOKEN = re.compile(
    r"""(?P<text>'(?:[^']|'')*+'|"(?:[^"]|"")*+")
    |(?P<curly>[\u2018\u2019\u201a][^\u2018\u2019]*+[\u2018\u2019]
        |[\u201c-\u201e][^\u201c\u201d]*+[\u201c\u201d])
    |(?P<number>[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+))(?!\w)
    |(?P<name>(?i:count\ +values)(?=\s*\()|[^\W\d]\w*|\#[0-9]+)
    |(?P<sign>[=!<>]=|<>|[=<>()\[\],])
    |(?P<stray>\S)""",
    re.VERBOSE,
)
_WORDS = ("and", "or", "not", "in", "is")
_CONSTANTS = {"null": None, "none": None, "true": True, "false": False}
_SIGNS = {"=": "==", "<>": "!="}
_LONGEST_NUMBER = 100
_HINTS = {
    "'\"": "The quote is not closed. For a quote inside a text, double it.",
    "\u2018\u2019\u201c\u201d\u201e`": "Put text between two straight quotes, ' or \".",
    "+|&": "Join texts with Concatenate, and add with CalculateNewNumber.",
}
_HINT = "Put text in quotes, and write an attribute with such a name as attr('its name')."


class Token(NamedTuple):
    # "literal", "name" or "sign".
    kind: str
    value: Value
    text: str
    start: int

    def unexpected(self) -> Refused:
        hint = next((hint for signs, hint in _HINTS.items() if self.text in signs), _HINT)
        if self.kind == "sign":
            hint = "Check the brackets and commas."
        return Refused(f"Unexpected {self.text[:40]!r} at character {self.start + 1}. {hint}")


def is_plain_name(name: str) -> bool:
    match = _TOKEN.fullmatch(name)
    reserved = name.lower() in (*_WORDS, *_CONSTANTS) or step_number(name) is not None
    return bool(match and match["name"]) and not reserved


def step_number(name: str) -> int | None:
    match = re.fullmatch(r"(?:step|#)([0-9]{1,9})", name, re.IGNORECASE)
    return int(match[1]) if match else None


def arrange(text: str) -> tuple[ast.expr, list[Token]]:
    if len(text) > limits.STEP_CHARACTERS:
        raise Refused(f"A step can have {limits.STEP_CHARACTERS:,} characters. Use a mapping list.")
    tokens = [_token(match) for match in _TOKEN.finditer(text)]
    if not tokens:
        raise Refused("It is empty. Write an attribute, a text in quotes or a function's call.")
    _check_brackets(tokens)
    lines = [t.value if t.kind == "sign" else f"_{index}" for index, t in enumerate(tokens)]
    for index in range(3, len(lines)):
        # In Python, `in ('a')` would be no list.
        if (lines[index - 3], lines[index - 2], lines[index]) == ("in", "(", ")"):
            lines[index] = ",)"
    try:
        # A token a line, so that a fault's line number names its token.
        return ast.parse("\\\n".join(f"{line} " for line in lines), mode="eval").body, tokens
    except SyntaxError as fault:
        if "too many" in fault.msg:
            raise Refused(TOO_DEEP) from None
        raise _culprit(tokens, fault.lineno or 1).unexpected() from None
    except (RecursionError, MemoryError):
        raise Refused(TOO_DEEP) from None


def _token(match: re.Match[str]) -> Token:
    text, start = match[0], match.start()
    if match["text"]:
        return Token("literal", text[1:-1].replace(text[0] * 2, text[0]), text, start)
    if match["curly"]:
        return Token("literal", text[1:-1], text, start)
    if match["number"]:
        return Token("literal", _number(text), text, start)
    if match["sign"] or text.lower() in _WORDS:
        return Token("sign", _SIGNS.get(text, text.lower()), text, start)
    if match["stray"]:
        raise Token("stray", None, text, start).unexpected()
    if text.lower() in _CONSTANTS:
        return Token("literal", _CONSTANTS[text.lower()], text, start)
    return Token("name", text, text, start)


def _number(text: str) -> Value:
    """No number has leading zeros, so `007` is text, which functions read as they need."""
    if re.match(r"[-+]?0[0-9]", text) or len(text) > _LONGEST_NUMBER:
        return text
    return Decimal(text) if "." in text else int(text)


def _check_brackets(tokens: list[Token]) -> None:
    opened = []
    for token in tokens:
        if token.text in ("(", "["):
            opened.append(token)
        elif token.text in (")", "]") and (
            not opened or opened.pop().text + token.text not in ("()", "[]")
        ):
            raise token.unexpected()
    if opened:
        raise Refused(f"The bracket at character {opened[-1].start + 1} is not closed.")


def _culprit(tokens: list[Token], line: int) -> Token:
    """For a missing comma, Python points at the start of what comes before it."""
    for before, token in pairwise(tokens):
        if token.kind != "sign" and (before.kind != "sign" or before.text in ")]"):
            return token
    return tokens[min(line, len(tokens)) - 1]
