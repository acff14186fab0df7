"""The verdict. It sees only what `folders` and `databases` read, with the standard drivers."""

from collections import Counter


class Failure(Exception):
    pass


def differences(expected, found):
    """Both are lists of (name, value), in which a pair may come more than once."""
    wanted, there = Counter(expected), Counter(found)
    lacking, surplus = wanted - there, there - wanted
    instead = dict(surplus.keys())
    for name, value in lacking:
        if name in instead:
            yield f"altered: {name} is {instead[name]}, not {value}"
        else:
            yield f"lost: {name}"
    missed, known = dict(lacking.keys()), dict(expected)
    for name, _ in surplus:
        if name not in missed:
            yield f"{'duplicated' if name in known else 'left over'}: {name}"


def require_same(expected, found):
    if faults := list(differences(expected, found)):
        raise Failure("\n".join([f"{len(faults)} differences", *(f[:300] for f in faults[:10])]))
