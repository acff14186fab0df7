"""Put content into a test site, and read it, without the adapter."""

from tests.wxr_media import stand_in

HOME = 3
BLOCKS = {"page": "page", "image": "image", "document": "document", "advert": "home.Advert"}
BLOCKS["count"] = "number"


def done(reply):
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def page(site, title, parent=HOME, live=True, type="home.Article", **fields):
    meta = {"type": type, "parent_id": parent, "action": "publish" if live else None}
    body = {"meta": meta, "title": title, "categories": []} | fields
    return done(site.api.post("pages/", json=body))["id"]


def edit(site, number, live=True, **fields):
    meta = {"action": "publish" if live else None}
    done(site.api.patch(f"pages/{number}/", json={"meta": meta} | fields))


def upload(site, name, collection=1, content=None, **fields):
    kind = "images" if name.endswith(".png") else "documents"
    data = {"title": name, "collection_id": collection} | fields
    files = {"file": (name, content or stand_in(name))}
    return done(site.api.post(f"{kind}/", data=data, files=files))["id"]


def snippet(site, type, **fields):
    return done(site.api.post(f"snippets/home.{type}/", json=fields))["id"]


def restricted_collection(site):
    return int(
        site.python("""
        hidden = Collection.get_first_root_node().add_child(name="Staff")
        CollectionViewRestriction.objects.create(collection=hidden, restriction_type="login")
        print(hidden.pk)
        """)
    )


def read(site, number, version="live"):
    return done(site.api.get(f"pages/{number}/", params={"version": version}))


def numbers(site, model="Page"):
    """By title."""
    return eval(site.python(f"print(dict({model}.objects.values_list('title', 'pk')))"))


def titles(site, model="Page", **conditions):
    code = f"print(sorted({model}.objects.filter(**{conditions}).values_list('title', flat=True)))"
    return eval(site.python(code))


def block(type, value):
    return {"type": type, "value": value}


def blocks(document, name="stream"):
    return [(each["type"], each["value"]) for each in document[name]]


def connect(engine, **sites):
    for name, site in sites.items():
        engine.connect(name, "wagtail", **site.settings, blocks=BLOCKS)


def troubles(execution):
    return {id: error for id, error in execution.items.values_list("source_id", "error") if error}
