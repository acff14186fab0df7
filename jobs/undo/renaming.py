"""An original that comes back under a new id, since its target chooses them.

All that Motion knows of the old id goes over to the new one. Saved originals still use the old
id and URLs, so they are translated when they are restored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from connectors import sql
from connectors.item import Item
from connectors.mentions.addresses import ID, Candidate, Site, key_of, page_of
from connectors.mentions.bodies import Bodies
from connectors.mentions.mention import Mention
from connectors.mentions.translation import Referent
from connectors.text import escape, index_key, unescape
from connectors.writing import Change, Written
from jobs.models import Execution, FormerAddress, FormerLink, Link, Original, Reversal
from jobs.run.context import Run
from jobs.run.extras import pairs_on_target
from jobs.run.links import Links
from jobs.undo.saved_links import SavedLink


def rename(run: Run, original: Item, now: Written) -> None:
    """Needs a transaction. `original` has the id that it had last."""
    execution, old = run.execution, run.place_of(original.id)
    new = {"place": run.place_of(now.id), "target_id": escape(now.id)}
    others = Execution.objects.filter(target=execution.target_id, target_pin=execution.target_pin)
    Original.objects.filter(execution__in=others, place=old).update(**new)
    former = FormerLink.objects.filter(execution__in=others, place=old)
    for pk, state in list(former.values_list("pk", "state")):
        former.filter(pk=pk).update(**new, state=SavedLink.loads(state).but(**new).dumps())
    left = {"stamp": now.stamp, "digest": now.digest, "clue": ""}
    Reversal.objects.filter(undo=execution, place=old).update(**new, **left)
    for pair in pairs_on_target(run):
        linked = Link.objects.filter(pair=pair, place=old)
        pks = [pk - pair.link_offset for pk in linked.values_list("pk", flat=True)]
        Links(pair).mark_referrers_of(pks)
        linked.update(**new)

    where = {"target_id": execution.target_id, "tag": execution.target_pin}
    known = FormerAddress.objects.filter(**where)
    known.filter(item=escape(original.id)).update(item=escape(now.id))
    roles = {index_key(key_of(a)): role for a, role in (original.addresses or {}).items()}
    roles[index_key(original.id)] = ID
    known.filter(key__in=roles).delete()
    FormerAddress.objects.bulk_create(
        FormerAddress(**where, key=key, role=role, item=escape(now.id))
        for key, role in roles.items()
    )


def bring_up_to_date(run: Run, changes: Sequence[Change]) -> list[bool]:
    """Make originals refer to what has come back. Says of each whether it had to be changed."""
    execution, target = run.execution, run.target
    where = {"target": execution.target_id, "tag": execution.target_pin}
    if not (changes and FormerAddress.objects.filter(**where).exists()):
        return [False] * len(changes)
    bodies, site = Bodies(target.describe()), Site(run.target_sites)
    candidates = [
        {m: site.candidates(m, page_of(c.item.addresses)) for _, m in bodies.find(c.item)}
        for c in changes
    ]
    names = {each.key for found in candidates for listed in found.values() for each in listed}
    names.update(to for change in changes for _, to in change.item.references)
    keys = {index_key(name): name for name in names}
    rows = sql.fetch(FormerAddress, ("key", "item", "role"), "key", keys, **where)
    known = {keys[key]: (unescape(id), role) for key, id, role in rows}
    there = target.find(list({id for id, _ in known.values()})) if known else {}

    def spellings(found: Mapping[Mention, Sequence[Candidate]]) -> dict[Mention, str]:
        spelt = {}
        for mention, listed in found.items():
            for each in [each for each in listed if each.key in known][:1]:
                id, role = known[each.key]
                if isinstance(item := there.get(id), Item):
                    new = Referent(item, each.role or role, each.rest).spell(mention, site)
                    spelt[mention] = new or mention.value
        return {mention: new for mention, new in spelt.items() if new != mention.value}

    changed = []
    for change, found in zip(changes, candidates, strict=True):
        item, spelt = change.item, spellings(found)
        ids = {to: known[to][0] for _, to in item.references if to in known}
        references = [each._replace(to=ids.get(each.to, each.to)) for each in item.references]
        change.item = replace(bodies.rewrite(item, spelt.get), references=references)
        changed.append(bool(spelt or ids))
    return changed
