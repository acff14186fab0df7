from functools import partial

from jobs.rules.casting import brief, check_size
from jobs.rules.declaring import function

text_function = partial(function, group="Text")


@text_function("Concatenate", {"Concatenate('AAA', ' and ', 'BBB')": '"AAA and BBB"'})
def concatenate(*text: str | None) -> str | None:
    """Joins any number of texts. Null adds nothing, and neither does an empty list."""
    present = [each for each in text if each is not None]
    check_size(sum(map(len, present)))
    return "".join(present) if present else None


@text_function(
    "Substring",
    {"Substring('teststring', 3, 5)": '"ststr"', "Substring('report.pdf', -3)": '"pdf"'},
)
def substring(text: str, start: int, length: int | None = None) -> str:
    """Gives `length` characters, or all the rest, from position `start`. The first character is 1,
    and the last is -1."""
    rest = text[start - 1 if start > 0 else start :]
    return rest if length is None else rest[: max(length, 0)]


@text_function("Length", {"Length('Größe')": "5", "Length(null)": "0"})
def length(text: str | None) -> int:
    """Counts the characters."""
    return len(text or "")


@text_function("ToLowerCase", {"ToLowerCase('Report.PDF')": '"report.pdf"'})
def to_lower_case(text: str) -> str:
    """Puts every letter in lower case."""
    return text.lower()


@text_function("ToUpperCase", {"ToUpperCase('Report.pdf')": '"REPORT.PDF"'})
def to_upper_case(text: str) -> str:
    """Puts every letter in upper case."""
    return text.upper()


@text_function("Trim", {"Trim('  draft ')": '"draft"', "Trim('/a/b/', '/')": '"a/b"'})
def trim(text: str, characters: str = "") -> str:
    """Takes white space, or any of the `characters`, off both ends."""
    return text.strip(characters or None)


@text_function("Ltrim", {"Ltrim('babcde', 'ab')": '"cde"'})
def ltrim(text: str, characters: str = "") -> str:
    """Takes white space, or any of the `characters`, off the start."""
    return text.lstrip(characters or None)


@text_function("Rtrim", {"Rtrim('cdebab', 'ab')": '"cde"'})
def rtrim(text: str, characters: str = "") -> str:
    """Takes white space, or any of the `characters`, off the end."""
    return text.rstrip(characters or None)


@text_function("PadLeft", {"PadLeft(7, 3, '0')": '"007"'})
def pad_left(text: str, length: int, character: str = " ") -> str:
    """Puts spaces, or the `character`, in front until the text has this length. A longer text stays
    whole."""
    return _padding(text, length, character) + text


@text_function("PadRight", {"PadRight('ab', 4, '.')": '"ab.."'})
def pad_right(text: str, length: int, character: str = " ") -> str:
    """Like PadLeft, at the end."""
    return text + _padding(text, length, character)


def _padding(text: str, length: int, character: str) -> str:
    if len(character) != 1:
        raise ValueError(f"Pad with one character, not with {brief(character)}.")
    check_size(length)
    return character * (length - len(text))


@text_function("Replace", {r"Replace('a\b\c', '\', '/')": '"a/b/c"'})
def replace(text: str, old: str | None, new: str = "") -> str:
    """Replaces each `old` with `new`, or removes it. Both are plain text, and case counts."""
    if not old:
        return text
    check_size(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@text_function("RemoveDuplicates", {"RemoveDuplicates('DE|RO|IT|DE|P', '|')": '"DE|RO|IT|P"'})
def remove_duplicates(text: str, delimiter: str) -> str:
    """Keeps the first of equal parts of a delimited text."""
    return delimiter.join(dict.fromkeys(text.split(delimiter))) if delimiter else text
