"""Profile expressions, such as `cma && !(oracle || sqlserver)`."""

import re
from collections.abc import Set


def holds(expression: str, active: Set[str]) -> bool:
    """Evaluate against lower-case profile names. Raises ValueError for a malformed expression."""
    tokens = re.findall(r"&&|\|\||[\w.-]+|\S", expression.lower())[::-1]

    def take(token: str) -> bool:
        return tokens[-1:] == [token] and bool(tokens.pop())

    def either() -> bool:
        result = both()
        while take("||"):
            result |= both()
        return result

    def both() -> bool:
        result = single()
        while take("&&"):
            result &= single()
        return result

    def single() -> bool:
        if take("!"):
            return not single()
        if take("("):
            result = either()
            if not take(")"):
                raise ValueError("a closing parenthesis is missing")
            return result
        if not tokens or not re.match(r"\w", tokens[-1]):
            place = f"before {tokens[-1]!r}" if tokens else "at the end"
            raise ValueError(f"a profile name is missing {place}")
        return tokens.pop() in active

    if not tokens:
        return True
    result = either()
    if tokens:
        raise ValueError(f"expected && or || before {tokens[-1]!r}")
    return result
