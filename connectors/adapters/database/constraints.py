"""The values that a CHECK constraint allows, where it simply lists them."""

import re

_TEXT = r"'(?:[^']|'')*'"
_VALUE = rf"{_TEXT}|-?\d+(?:\.\d+)?"
_CAST = r"(?:::[a-z ]+(?:\[\])?)?"
_NAME = r'"(?:[^"]|"")+"|`[^`]+`|\[[^]]+]|\w+'
_LIST = rf"(?:\s*(?:{_VALUE}){_CAST}\s*,)*\s*(?:{_VALUE}){_CAST}\s*"
# As people write it, and as PostgreSQL gives it back.
_WRITTEN = re.compile(rf"\bCHECK\s*\(\s*({_NAME})\s+IN\s*\(({_LIST})\)\s*\)", re.I)
_REWRITTEN = re.compile(
    rf"\ACHECK \(\(\(?({_NAME})\)?{_CAST} = ANY \(\(?ARRAY\[({_LIST})]\)?{_CAST}\)\)\)\Z"
)


def allowed_in(definition: str) -> dict[str, tuple[str, ...]]:
    """By casefolded column name."""
    return {
        _unquoted(name).casefold(): tuple(map(_unquoted, re.findall(_VALUE, listed)))
        for name, listed in [*_WRITTEN.findall(definition), *_REWRITTEN.findall(definition)]
    }


def _unquoted(word: str) -> str:
    return word[1:-1].replace(word[-1] * 2, word[-1]) if word[0] in "'\"`[" else word
