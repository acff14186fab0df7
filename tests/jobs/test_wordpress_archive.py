from connectors.models import CatalogItem, Connector
from tests.connectors.adapters.wordpress.stocked_site import stock
from tests.servers.proxy import Reply


def contents(name):
    with Connector.objects.get(name=name).open() as source:
        return {
            item.id: (item.attributes, item.references, list((item.addresses or {}).items()), files)
            for item in source.read(list(source.scan()))
            for files in [[b"".join(each.chunks()) for each in item.attachments]]
        }


def test_a_busy_site_goes_into_an_archive_whole(engine, new_wordpress, tmp_path):
    site = stock(new_wordpress(proxied=True))
    engine.connect("source", "wordpress", **site.settings)
    engine.connect("target", "offline", path=tmp_path / "archive")
    busy = [Reply(429, b"", {"Retry-After": "0"})] * 6
    site.proxy.hook = lambda request: busy.pop() if busy and ".jpg" in request.path else None

    execution = engine.run()

    assert (execution.status, busy) == ("completed", [])
    archived = contents("target")
    assert archived == contents("source")
    assert archived[f"post:{site.numbers['locked']}"][0]["password"] == "opensesame"
    assert not CatalogItem.objects.filter(data__contains="opensesame").exists()
    assert CatalogItem.objects.filter(data__contains="Inside").exists()
    assert {request.method for request in site.proxy.requests} == {"GET"}
