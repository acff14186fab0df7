"""Apply a recipe for a user of the console or the API, who means to add and not to revise."""

from itertools import count
from typing import Any

from django.db import transaction

from audit.entries import entries
from audit.yaml_documents import Document, Fault
from connectors import operations
from motion.projects.applying import SECTIONS, Applied, apply_document
from motion.recipes.recipe import Blank

# Rules name these, so a recipe's second use shares them with its first.
_SHARED = {"mapping_lists", "object_types"}


class Forbidden(Fault):
    """The user's role does not allow an entry."""


def create(document: Document, request: Any) -> tuple[list[Applied], list[str]]:
    """All or nothing. Returns the entries and the warnings."""
    with transaction.atomic():
        _require_allowed(document, request.user)
        # Without a `base`, no entry reads a file, and no path is relative.
        applied, warnings = apply_document(document, {"request": request})
        for section, instance, outcome, _ in applied:
            if outcome == "revised":
                raise _taken(document, section, instance.name)
    for section, instance, _, _ in applied:
        if section == "connectors" and (found := operations.inspect(instance))["healthy"] is False:
            warnings.append(f"{instance.name} does not answer yet. {found['health']}")
    return applied, warnings


def free_name(blank: Blank) -> str:
    """The recipe's own name for an entry, with a number if that is taken."""
    objects = SECTIONS[blank.keys[0]].model()._default_manager
    taken = set(objects.filter(name__startswith=blank.example).values_list("name", flat=True))
    names = (f"{blank.example}-{n}" if n > 1 else str(blank.example) for n in count(1))
    return next(name for name in names if name not in taken)


def _require_allowed(document: Document, user: Any) -> None:
    if not (listed := list(entries(document, SECTIONS))):
        raise document.fault([], "It describes nothing.")
    for section, name, _ in listed:
        model = SECTIONS[section].model()
        opts = model._meta
        if not user.has_perm(f"{opts.app_label}.add_{opts.model_name}"):
            reason = f"Your role cannot add {opts.verbose_name_plural}. Ask an administrator."
            raise Forbidden(document.name, document.fault([section], "").line, [section], reason)
        if not name.isprintable():
            raise document.fault([section, name], "A name can hold only printable characters.")
        if section not in _SHARED and model._default_manager.filter(name=name.strip()).exists():
            raise _taken(document, section, name)


def _taken(document: Document, section: str, name: str) -> Fault:
    kind = SECTIONS[section].model()._meta.verbose_name
    return document.fault([section, name], f"Another {kind} has this name. Choose a new one.")
