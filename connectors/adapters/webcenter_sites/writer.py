"""One request creates or updates an asset. It is then read back."""

from base64 import b64encode
from dataclasses import replace

from connectors import values
from connectors.adapters.webcenter_sites import beans
from connectors.adapters.webcenter_sites.assets import Assets
from connectors.adapters.webcenter_sites.drafts import Draft
from connectors.adapters.webcenter_sites.schema import AUTOMATIC
from connectors.adapters.webcenter_sites.session import Bean
from connectors.errors import Conflict, ItemError, Unsure
from connectors.http import Rejected
from connectors.item import Body, Item
from connectors.writing import Change, Written


def write(assets: Assets, draft: Draft) -> Written:
    """An update sends the whole asset back, since Sites may drop what it is not sent."""
    current = _current(assets, draft.change)
    site = assets.sites_of(current)[0] if current else None
    draft.apply(bean := current or draft.new_bean())
    saved = _save(assets, bean, draft.definition.type, site)
    changed = (f"Sites did not keep {name} as given." for name in draft.differences(saved))
    return replace(
        _written(assets, saved),
        unresolved=draft.unresolved,
        altered=[*draft.altered, *changed],
        note=f"Its references {', '.join(sorted(draft.left_out))} have no attribute here."
        * bool(draft.left_out),
    )


def original(assets: Assets, item: Item) -> Item:
    """The whole bean is its body, so that an undo brings back what Motion cannot set as well."""
    if (bean := assets.unchanged(item)) is None:
        raise Conflict(f"{item.id} has just been deleted on the target.")
    saved = assets.item(bean)
    for _, blob in beans.blobs(bean):
        blob.pop("filedata", None)
    return replace(saved, body=Body("json", values.dumps(bean)), references=beans.references(bean))


def bean_of(saved: Item) -> Bean:
    assert saved.body is not None
    return values.loads(saved.body.text)


def restore(assets: Assets, change: Change, renamed: dict[str, str]) -> Written:
    saved, current = change.item, _current(assets, change)
    bean = bean_of(saved)
    # The engine has put into `references` the ids under which others have come back.
    pairs = zip(beans.references(bean), saved.references, strict=True)
    beans.repoint(bean, {old.to: renamed.get(new.to, new.to) for old, new in pairs})
    files = {each.name: each for each in saved.attachments}
    for name, blob in beans.blobs(bean):
        blob["filedata"] = b64encode(b"".join(files[name].chunks())).decode()
    wanted = assets.digest(bean)
    # What the server fills in belongs to the asset that is there now, if there is one.
    automatic = [each for each in (current or {}).get("attribute", ()) if _is_identity(each)]
    bean = {name: value for name, value in bean.items() if name not in AUTOMATIC - {"subtype"}}
    bean["attribute"] = [each for each in bean["attribute"] if not _is_identity(each)] + automatic
    bean |= {name: value for name, value in (current or {}).items() if name in AUTOMATIC}
    site = assets.sites_of(current)[0] if current else None
    written = _written(assets, _save(assets, bean, saved.id.partition(":")[0], site))
    if written.digest != wanted:
        written.altered = ["Sites did not take all of it back as it was."]
    return written


def _is_identity(attribute: Bean) -> bool:
    return attribute["name"] in ("id", "fw_uid")


def _current(assets: Assets, change: Change) -> Bean | None:
    if change.existing is None:
        if change.target_id and assets.fetch(change.target_id):
            raise Conflict(f"The target has {change.target_id} already.")
        return None
    if (bean := assets.unchanged(change.existing)) is None:
        raise Conflict(f"{change.existing.id} has just been deleted on the target.")
    return bean


def _save(assets: Assets, bean: Bean, type: str, site: str | None) -> Bean:
    """`site` has the asset now, if it exists."""
    id, session = bean.get("id"), assets.session
    definition = assets.schema.of(bean | {"id": type})
    for key in () if id else beans.get(bean, assets.key_field(definition)):
        if taken := assets.keyed(definition, key):
            raise Conflict(f"{taken[0]} has the same {assets.settings['key_field']}.")
    if not (sites := assets.sites_of(bean)):
        raise ItemError(f"It belongs to {', '.join(bean['publist'])}. Add that to `sites`.")
    assets.inline(bean)
    path = assets.path(site or sites[0], id or f"{type}:0")
    try:
        reply = session.send("POST" if id else "PUT", path, bean)
    except Rejected as fault:
        required = (each for each in definition.fields.values() if each.required)
        if lacking := [each.name for each in required if not beans.get(bean, each)]:
            raise ItemError(f"{fault} It needs a value for {', '.join(lacking)}.") from None
        raise
    try:
        if saved := assets.fetch(id or session.bean_of(reply).get("id", "")):
            # From here on nothing is asked of the server, so nothing can fail the write.
            assets.inline(saved)
            return saved
    except ItemError as fault:
        raise Unsure(f"It was sent, and cannot be read back. {fault}") from None
    raise Unsure("Sites took the asset, and does not show it.")


def _written(assets: Assets, bean: Bean) -> Written:
    return Written(bean["id"], assets.digest(bean), assets.stamp(bean))
