"""Turn each history row into a Revision: who, when, what changed, and through which channel."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Max, Model

from audit.actors import current_actor
from audit.models import Revision

_TYPES = {"+": Revision.Type.CREATED, "~": Revision.Type.CHANGED, "-": Revision.Type.DELETED}


def entity_of(subject: Model | type[Model]) -> str:
    return str(subject._meta.verbose_name)


def latest_number(subject: Model, entity: str = "") -> int:
    revisions = Revision.objects.filter(entity=entity or entity_of(subject), object_id=subject.pk)
    return revisions.aggregate(last=Max("number"))["last"] or 0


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
        before = history_instance.prev_record if type == Revision.Type.CHANGED else None
        for field in history_instance.tracked_fields:
            new = getattr(history_instance, field.attname)
            old = getattr(before, field.attname) if before else None
            if new != old and not field.primary_key and (before or new not in ("", [], {})):
                changes[field.name] = [_shown(field, old), _shown(field, new)]
    record(instance, instance.name, type, changes)


def _shown(field: Any, value: Any) -> Any:
    if value is None or not field.is_relation:
        return value
    return str(field.related_model._default_manager.filter(pk=value).first() or value)
