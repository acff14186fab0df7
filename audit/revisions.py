"""Turn each history row into a Revision: who, when, what changed, and through which channel."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model, QuerySet

from audit import prepared
from audit.actors import current_actor
from audit.models import Revision

_TYPES = {"+": Revision.Type.CREATED, "~": Revision.Type.CHANGED, "-": Revision.Type.DELETED}


def entity_of(subject: Model | type[Model]) -> str:
    return str(subject._meta.verbose_name)


def latest_number(subject: Model, entity: str = "") -> int:
    return next((number for (number,) in _latest(entity or entity_of(subject), subject.pk)), 0)


@prepared.rows
def _latest(entity: str, pk: int) -> QuerySet[Revision, Any]:
    revisions = Revision.objects.filter(entity=entity, object_id=pk)
    return revisions.order_by("-number").values_list("number")[:1]


def record(
    subject: Model, name: str, type: str, changes: Mapping[str, Any], entity: str = ""
) -> None:
    """`changes` gives the old and the new value by field. `entity` is for a part of `subject`."""
    actor = current_actor()
    Revision.objects.create(
        entity=entity or entity_of(subject),
        object_id=subject.pk,
        name=name,
        number=latest_number(subject, entity) + 1,
        type=type,
        changes=json.dumps(changes, cls=DjangoJSONEncoder),
        username=actor.name,
        channel=actor.channel,
    )


def record_history_row(instance: Any, history_instance: Any, **signal: Any) -> None:
    type, changes = _TYPES[history_instance.history_type], {}
    if type != Revision.Type.DELETED:
        before = _predecessor(history_instance) if type == Revision.Type.CHANGED else None
        for field in history_instance.tracked_fields:
            new = getattr(history_instance, field.attname)
            old = getattr(before, field.attname) if before else None
            if new != old and not field.primary_key and (before or new not in ("", [], {})):
                changes[field.name] = [_shown(field, old), _shown(field, new)]
    record(instance, instance.name, type, changes)


def _predecessor(row: Any) -> Any:
    return next(iter(_last_before(row.id, row.history_date, model=row.__class__)), None)


@prepared.rows
def _last_before(pk: int, moment: datetime, *, model: Any) -> QuerySet[Any]:
    return model.objects.filter(id=pk, history_date__lt=moment).order_by("-history_date")[:1]


def _shown(field: Any, value: Any) -> Any:
    if value is None or not field.is_relation:
        return value
    return str(next(iter(_with_key(value, model=field.related_model)), value))


@prepared.rows
def _with_key(pk: int, *, model: Any) -> QuerySet[Any]:
    return model._default_manager.filter(pk=pk)
