"""Oracle's date masks, as clauses and rules both spell them."""

import re
from collections.abc import Collection


def mask_parts(mask: str, elements: Collection[str]) -> list[tuple[str, str]]:
    """Pairs of an element as typed and a text that stands for itself. One of the two is empty."""
    known = "|".join(sorted(elements, key=len, reverse=True))
    parts = []
    pattern = rf'({known})|"([^"]*)"|([\W_T])|(\w+)'
    for element, quoted, separator, unknown in re.findall(pattern, mask, re.I | re.A):
        if unknown:
            raise ValueError(
                f"A mask cannot hold {unknown[:40]!r}. Use YYYY, MM, MON, MONTH, DD, HH24, HH, "
                "MI, SS, FF, AM and TZH:TZM, and put other text in double quotes."
            )
        parts.append((element, quoted or separator))
    return parts
