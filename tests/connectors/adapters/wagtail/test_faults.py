import pytest

from connectors.adapters.wagtail import WagtailAdapter
from connectors.errors import Stop
from tests.connectors.adapters.wagtail.sites import (
    connect,
    done,
    page,
    snippet,
    titles,
    upload,
)
from tests.jobs.conftest import Crash, by_id
from tests.servers.proxy import DROP, Reply
from tests.wxr_media import stand_in


def adapter(site, **settings):
    return WagtailAdapter(WagtailAdapter.Settings.read(site.settings | settings))


@pytest.fixture
def twins(engine, new_wagtail):
    """Two items of each kind with the same title, and a stranger's too on the target."""
    old, new = new_wagtail(), new_wagtail(proxied=True)
    connect(engine, source=old, target=new)
    for name in ("a", "b"):
        image = upload(old, "twin.png", content=stand_in(f"{name}.png"))
        upload(old, "twin.pdf", content=name.encode())
        snippet(old, "Advert", text="Twin")
        page(old, "Twin", slug=name, image_id=image)
    # An identical snippet would be adopted. This one looks the same only to `recognise`.
    page(new, "Twin", slug="theirs"), snippet(new, "Advert", text="Twin!")
    return new


def assert_each_is_there_once(site):
    assert titles(site) == ["Home", "Root", "Twin", "Twin", "Twin"]
    assert (titles(site, "Image"), titles(site, "Document")) == (["twin.png"] * 2, ["twin.pdf"] * 2)
    assert done(site.api.get("snippets/home.Advert/"))["count"] == 3
    for name in ("a", "b"):
        file = site.python(f"print(Article.objects.get(slug='{name}').image.file.name)").strip()
        assert (site.media / file).read_bytes() == stand_in(f"{name}.png")


def test_a_creation_happens_once_though_requests_and_replies_are_lost(engine, twins):
    seen = []

    def lose(request):
        if request.method == "POST":
            seen.append(request.path)
            return {1: Reply(502, b"", {}), 2: DROP}.get(seen.count(request.path))
        return None

    twins.proxy.hook = lose

    statuses = set(by_id(engine.run()).values())

    assert statuses <= {"imported", "partially_imported", "unchanged"}
    assert_each_is_there_once(twins)


def test_a_crash_before_anything_is_recorded_leaves_no_duplicate(engine, twins, monkeypatch):
    write = WagtailAdapter.write

    def crash(self, changes):
        write(self, changes)
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(WagtailAdapter, "write", crash)
        engine.run()
    engine.run()

    assert_each_is_there_once(twins)


def test_a_scan_misses_nothing_while_earlier_items_are_deleted(new_wagtail):
    site = new_wagtail(proxied=True)
    site.python("Advert.objects.bulk_create(Advert(text=n) for n in range(70))")

    def delete(request):
        if "home.Advert/?" in request.path and "offset=38" in request.path:
            site.python("Advert.objects.filter(pk__lte=25).delete()")

    site.proxy.hook = delete
    with adapter(site) as source:
        found = [item.id for item in source.scan() if item.type == "home.Advert"]

    assert found == [f"home.Advert:{number}" for number in range(1, 71)]


def test_types_come_from_the_schema(new_wagtail):
    with adapter(new_wagtail(), blocks={"cards.page": "page", "count": "number"}) as source:
        described, [remark] = source.describe(), source.remarks()

    types = {kind.name: {a.name: a for a in kind.attributes} for kind in described.item_types}
    article = types["home.Article"]
    assert (article["title"].required, article["title"].max_length) == (True, 255)
    assert (article["date"].kind, article["tags"].multiple) == ("date", True)
    assert article["stream"].ids == {"section.cards.page": "page", "figure.image": "image"}
    assert article["links"].ids == {"page": "page"}
    assert {"image", "document", "home.Notice"} < types.keys()
    assert "home.Article.stream.section.cards.image" in remark
    assert "count" not in remark


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"token": "wrong"}, "Check the connector's credentials"),
        ({"api_path": "api/v2"}, "Check `url` and `api_path`"),
        ({"blocks": {"photo": "imgae"}}, "Did you mean 'image'"),
    ],
)
def test_wrong_settings_are_named(new_wagtail, settings, advice):
    with adapter(new_wagtail(), **settings) as source, pytest.raises(Stop, match=advice):
        source.check()


def test_an_image_on_another_host_is_fetched_only_from_media_url(new_wagtail):
    site, bucket = new_wagtail(proxied=True), new_wagtail(proxied=True)
    upload(site, "cat.png"), upload(bucket, "cat.png")

    def elsewhere(request):
        reply = request.send()
        body = reply.body.replace(b'"/media/', f'"{bucket.url}/media/'.encode())
        return Reply(reply.status, body, {"Content-Type": "application/json"})

    site.proxy.hook = lambda request: elsewhere(request) if "/images/" in request.path else None
    with adapter(site) as source:
        [image] = (item for item in source.scan() if item.type == "image")
        assert "set `media_url`" in str(next(iter(source.read([image]))))
    assert not bucket.proxy.requests
    with adapter(site, media_url=bucket.url) as source:
        [image] = source.read([image])
        assert b"".join(image.attachments[0].chunks()) == stand_in("cat.png")
    assert "Authorization" not in bucket.proxy.requests[0].headers
