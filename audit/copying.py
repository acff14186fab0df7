from itertools import count
from typing import Any


def save_copy(original: Any) -> Any:
    """Another object with the same fields, under a name that no other of its model has."""
    objects = type(original)._default_manager
    taken = set(objects.values_list("name", flat=True))
    stem = f"Copy of {original.name}"[:190]
    names = (stem if n == 1 else f"{stem} ({n})" for n in count(1))
    name = next(name for name in names if name not in taken)
    fields = {field.attname: getattr(original, field.attname) for field in original._meta.fields}
    return objects.create(**fields | {"id": None, "name": name})
