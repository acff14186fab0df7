"""Ways to damage valid input, and how many examples a test tries."""

import os
from copy import deepcopy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

TIMES = int(os.environ.get("MOTION_TEST_FUZZ") or 0)
ANY_TEXT = st.text(st.characters(codec=None), max_size=4)


def examples(number):
    """MOTION_TEST_FUZZ multiplies the number, and makes the seed random."""
    return settings(
        max_examples=number * (TIMES or 1),
        derandomize=not TIMES,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def spliced(draw, sound, pieces):
    """A text or bytes, with a few spans replaced by pieces or by other spans."""
    text = draw(sound)
    for _ in range(draw(st.integers(1, 3))):
        start, other = (draw(st.integers(0, len(text))) for _ in "ab")
        new = draw(pieces | st.sampled_from([text[:0], text[other : other + 9]]))
        text = text[:start] + new + text[start + draw(st.integers(0, 6)) :]
    return text


def _places(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree:
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from _places(tree[key])


@st.composite
def grafted(draw, sound, keys, leaves):
    """Lists and dicts, with a value or two replaced, removed, copied or added."""
    tree = deepcopy(sound)
    for _ in range(draw(st.integers(1, 2))):
        places = list(_places(tree)) or [({"": ""}, "")]
        (parent, key), (other, other_key) = (draw(st.sampled_from(places)) for _ in "ab")
        match draw(st.sampled_from(["replace", "replace", "add", "remove", "copy"])):
            case "add" if isinstance(parent, dict):
                parent[draw(keys)] = deepcopy(draw(leaves))
            case "remove":
                del parent[key]
            case "copy":
                parent[key] = deepcopy(other[other_key])
            case _:
                parent[key] = deepcopy(draw(leaves))
    return tree
