from functools import partial

from connectors.values import Value
from jobs.rules.casting import check_size, is_null, text_of
from jobs.rules.declaring import Several, Whole, function

several = partial(function, group="Several values")


@several("Values", {"Values('a', 'b')": '["a", "b"]', "Values(keywords[1], null)": '["tax", null]'})
def values_(*value: Whole) -> list[Value]:
    """Gives all the values of all its arguments. `['a', 'b']` is short for it."""
    return [each for given in value for each in (given if type(given) is list else [given])]


@several("CountValues", {"CountValues(keywords)": "3", "CountValues(null)": "0"})
def count_values(values: Several) -> int:
    """Counts the values."""
    return 0 if values == [""] else len(values)


@several("GetValueAt", {"GetValueAt('a,b,c', 2)": '"b"', "GetValueAt('a,b,c', 4)": "null"})
def get_value_at(values: Several, position: int) -> Value:
    """Gives the value at this position, counted from 1, or null."""
    return values[position - 1] if 1 <= position <= len(values) else None


@several(
    "GetValueIndex",
    {
        "GetValueIndex('abc,def,ghi', 'de', 'F')": "2",
        "GetValueIndex('abc,def,ghi', 'de', 'T')": "0",
    },
)
def get_value_index(values: Several, sought: str | None, exact: bool = True) -> int:
    """Gives the position of the first value that equals `sought`, or 0. With `exact` as 'F' or 0,
    it is the first that contains it. Case counts."""
    for position, text in enumerate(map(text_of, values), 1):
        if text == (sought or "") or (sought and not exact and sought in text):
            return position
    return 0


@several("ConcatenateEach", {"ConcatenateEach('A,B', 'X,Y')": '["AX", "AY", "BX", "BY"]'})
def concatenate_each(firsts: Several, seconds: Several) -> list[str]:
    """Joins each of the first values with each of the second."""
    starts, ends = list(map(text_of, firsts)), list(map(text_of, seconds)) or [""]
    characters = sum(map(len, starts)) * len(ends) + sum(map(len, ends)) * len(starts)
    check_size(characters, len(starts) * len(ends))
    return [start + end for start in starts for end in ends]


@several(
    "RepeatingToSingleValue",
    {
        "RepeatingToSingleValue(keywords, '|')": '"tax|draft|2020"',
        "RepeatingToSingleValue(keywords, '|', 2, 3)": '"draft|2020"',
    },
)
def repeating_to_single_value(
    values: Several,
    delimiter: str = "",
    first: int = 1,
    last: int | None = None,
    for_null: str = "",
) -> str | None:
    """Joins the values, or those from position `first` to `last`, into one text. A null keeps its
    place, and is written as `for_null`."""
    chosen = values[max(first, 1) - 1 : None if last is None else max(last, 0)]
    texts = [text_of(each) or for_null for each in chosen]
    check_size(sum(map(len, texts)) + len(delimiter) * len(texts))
    return delimiter.join(texts) if texts else None


@several(
    "SingleToRepeatingValues", {"SingleToRepeatingValues('a,b,,c', ',')": '["a", "b", null, "c"]'}
)
def single_to_repeating_values(text: str, separator: str) -> list[str | None]:
    """Splits a text into several values. An empty part is null, and spaces stay: Trim takes them
    off."""
    if not text or not separator:
        return [text] if text else []
    check_size(values=text.count(separator))
    return [part or None for part in text.split(separator)]


@several(
    "MultiValue_RemoveDuplicates",
    {"MultiValue_RemoveDuplicates(['a', 'b', 'b', 'c', 'a'])": '["a", "b", "c"]'},
)
def remove_duplicate_values(*values: Several) -> list[Value]:
    """Keeps the first of values that read the same."""
    firsts: dict[str, Value] = {}
    for value in (each for given in values for each in given):
        firsts.setdefault(text_of(value), value)
    return list(firsts.values())


@several(
    "MultiValue_ReplaceNulls",
    {
        "MultiValue_ReplaceNulls(['a', null], 'default')": '["a", "default"]',
        "MultiValue_ReplaceNulls(['a', null], '')": '["a"]',
    },
)
def replace_nulls(values: Several, replacement: Value = None) -> list[Value]:
    """Replaces each null or empty value. Without a replacement, it removes them."""
    if is_null(replacement):
        return [each for each in values if not is_null(each)]
    return [replacement if is_null(each) else each for each in values]
