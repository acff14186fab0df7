"""Take newly sensitive attributes out of what earlier executions left."""

import json
from typing import Any

from django.db import transaction
from django.db.models import F, Q

from audit.models import ItemRecord, Revision, Trace
from connectors import sql, values
from connectors.item import HIDDEN, Item
from connectors.models import Catalog, Connector
from connectors.sensitive import Sensitive, keyed
from connectors.text import escape, unescape
from jobs.models import Correction, Exclusion, Execution, FormerLink, JobItem, Link
from jobs.rules.reshaped import MARKED, Reshaped
from jobs.run.log import log_deleter
from jobs.undo.saved_links import SavedLink

_WITHHELD = "The reason is no longer shown, since it may have held a sensitive value."


def conceal(
    connector: Connector, catalog: Catalog | None, sensitive: Sensitive, **signal: Any
) -> None:
    # Plans and comparisons quote the target's values too.
    for execution in connector.target_executions.all():
        execution.items_between().exclude(differences="").update(differences="")
    if catalog is None:
        return
    names = sensitive.all_names()
    types = [escape(k.name) for k in catalog.description.item_types if sensitive.names(k.name)]
    for execution in catalog.executions.all():
        with transaction.atomic():
            _clean_execution(execution, types, sensitive)
    for pair in catalog.pairs.all():
        concerned = catalog.all_items().filter(objecttypename__in=types)
        ids = concerned.values(link=F("pk") + pair.link_offset)
        links = Link.objects.filter(pk__in=ids)
        links.exclude(shortfall="").update(shortfall=_WITHHELD)
        links.exclude(unresolved="").update(unresolved="")
        stamps = links.values_list("pk", "source_stamp")
        sql.update(Link, ["source_stamp"], [(_keyed(stamp), pk) for pk, stamp in stamps])
        former = FormerLink.objects.filter(link_id__in=ids).values_list("pk", "state")
        sql.update(FormerLink, ["state"], [(_concealed(state), pk) for pk, state in former])
    jobs = catalog.connector.source_jobs.all()
    for correction in Correction.objects.filter(job__in=jobs).exclude(attributes=""):
        kept = {n: value for n, value in correction.edits.items() if n.casefold() not in names}
        correction.attributes = values.dumps(kept) if kept else ""
        correction.save(update_fields=["attributes"])
    for exclusion in Exclusion.objects.filter(job__in=jobs):
        if unescape(exclusion.attribute).casefold() in names:
            _exclude_by_hand(exclusion)


def _keyed(stamp: str) -> str:
    own, sign, mark = stamp.partition(MARKED)
    return keyed(own) + sign + mark


def _concealed(state: str) -> str:
    saved = SavedLink.loads(state)
    shortfall = saved.link.shortfall and _WITHHELD
    stamp = _keyed(saved.link.source_stamp)
    return saved.but(source_stamp=stamp, shortfall=shortfall, unresolved="").dumps()


def _clean_execution(execution: Execution, types: list[str], sensitive: Sensitive) -> None:
    items = execution.items_between().filter(type__in=types)
    records = ItemRecord.objects.filter(execution_id=execution.pk, type__in=types)
    # Which results and messages came from a sensitive value is not known, so all of them go.
    if items.filter(status__in=JobItem.WAITING).exclude(reshaped="").restart():
        execution.recount()
        execution.tasks.reopen()
    stored = items.exclude(reshaped="", newer_data=None).values_list("pk", "reshaped", "newer_data")
    for chunk in sql.chunked(list(stored.values_list("pk", flat=True))):
        rows = [
            (text and _blanked(text), data and _hidden(data, sensitive), pk)
            for pk, text, data in stored.filter(pk__in=chunk)
        ]
        sql.update(JobItem, ["reshaped", "newer_data"], rows)
    items.update(target_attributes="", faults="", differences="")
    execution.findings.filter(type__in=types).exclude(remark="").update(remark=_WITHHELD)
    troubled = items.exclude(error="").update(error=_WITHHELD, cause=_WITHHELD)
    records.exclude(error="").update(error=_WITHHELD)
    Trace.objects.filter(record__in=records).delete()
    records.update(traced=False)
    edits = Q(entity="job item", object_id__in=items.values("pk"))
    for revision in Revision.objects.filter(edits | Q(entity="execution", object_id=execution.pk)):
        changes = json.loads(revision.changes)
        for name in changes:
            if name.removeprefix("excluded by ").casefold() in sensitive.all_names():
                changes[name] = [HIDDEN, HIDDEN]
        revision.changes = json.dumps(changes)
        revision.save(update_fields=["changes"])
    if troubled or execution.spec.script_id or execution.spec.error_script_id:
        transaction.on_commit(log_deleter(execution))


def _blanked(text: str) -> str:
    result = Reshaped(**values.loads(text))
    result.attributes, result.partial = dict.fromkeys(result.attributes, HIDDEN), True
    result.columns = {name: value for name, value in result.columns.items() if name == "path"}
    return result.dumps()


def _hidden(data: str, sensitive: Sensitive) -> str:
    return values.dumps(sensitive.hide(Item.from_record(values.loads(data))).record())


def _exclude_by_hand(exclusion: Exclusion) -> None:
    """The value can be neither kept nor compared any more. What it left out stays out."""
    left_out = JobItem.objects.filter(
        execution__job=exclusion.job_id,
        status=JobItem.Status.EXCLUDED,
        note__contains=f" whose {exclusion.attribute} is ",
    )
    for item in set(left_out.values_list("catalog_item", flat=True)):
        Correction.objects.update_or_create(
            job_id=exclusion.job_id, catalog_item_id=item, defaults={"excluded": True}
        )
    left_out.update(note="It was excluded by hand.")
    exclusion.delete()
