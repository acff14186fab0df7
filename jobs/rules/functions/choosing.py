from collections.abc import Callable
from functools import partial

from connectors.values import Value
from jobs.rules.casting import is_null, values_of
from jobs.rules.declaring import function

choosing = partial(function, group="Conditions")


@choosing("GetValue", {"GetValue('user')": '"user"', "GetValue(keywords[1])": '"tax"'})
def get_value(value: Value) -> Value:
    """Gives the value as it is, just as the value alone does."""
    return value


@choosing(
    "If",
    {
        "If('10' > 9, 'more', 'less')": '"more"',
        "If(keywords[any] == 'draft', 'private', 'public')": '"private"',
        "If(keywords == 'draft', 'open', keywords)": '["tax", "open", "2020"]',
    },
)
def if_(condition: Value, then: Value, otherwise: Value = None) -> Value:
    """Gives `then` if the condition holds, and else `otherwise` or null. Only that one is worked
    out."""
    return then if condition else otherwise


@choosing("Coalesce", {"Coalesce(null, '', 'Untitled')": '"Untitled"'}, lazy=True)
def coalesce(*value: Callable[[], Value]) -> Value:
    """Gives the first argument that is not null or empty. Later ones are not worked out."""
    results = (each() for each in value)
    return next((each for each in results if not all(map(is_null, values_of(each)))), None)


@choosing("IsNull", {"IsNull('')": "true"})
def is_null_(value: Value) -> bool:
    """Whether the value is null or empty, as `value == null` tells."""
    return is_null(value)


@choosing("Contains", {"Contains('Annual report', 'report')": "true"})
def contains(text: str | None, part: str | None) -> bool:
    """Whether the text holds the part. Case counts, and nothing holds null."""
    return text is not None and part is not None and part in text


@choosing("StartsWith", {"StartsWith('~$report.docx', '~$')": "true"})
def starts_with(text: str | None, start: str | None) -> bool:
    """Whether the text starts like this. Case counts."""
    return text is not None and start is not None and text.startswith(start)


@choosing("EndsWith", {"EndsWith('report.PDF', '.pdf')": "false"})
def ends_with(text: str | None, end: str | None) -> bool:
    """Whether the text ends like this. Case counts."""
    return text is not None and end is not None and text.endswith(end)
