from datetime import date
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from connectors.adapters.s3 import adapter, metadata
from connectors.adapters.storage.backend import Wanted
from connectors.item import Attachment, Item
from jobs import operations
from tests.jobs.conftest import by_id

ATTRIBUTES = {
    "author": "Ann Lee",
    "Author": "  two  spaces ",
    "cm:title": "Café =?UTF-8?Q?x?= 日本語\r\nx-amz-acl: public-read",
    "作者": "",
    "doc_no": "007",
    "doc-no": 7,
    "mtime": "not the time",
    "price": Decimal("1.50"),
    "days": [date(2020, 2, 29), None],
    "mime_type": "text/x-report",
}


def send(engine, bucket, **attributes):
    engine.connect("target", "s3", **bucket.settings)
    content = [Attachment("content", lambda: [b"text"])]
    item = Item("a", "file", "a", "1", path="/a", attributes=attributes, attachments=content)
    engine.source.items["a"] = item
    return engine.run()


def read(bucket):
    with bucket.open() as source:
        [item] = source.scan()
    return item.attributes


def test_attributes_come_back_with_their_names_and_types(engine, bucket):
    execution = send(engine, bucket, **ATTRIBUTES)
    assert execution.counts == {"imported": 1}
    assert read(bucket).items() >= ATTRIBUTES.items()
    assert engine.then(operations.verify, execution).counts == {"equal": 1}
    held = bucket("head_object", Key="a")
    assert held["ContentType"] == "text/x-report"
    assert {"Ann Lee", "007"} < set(held["Metadata"].values())
    assert len(bucket("get_object_acl", Key="a")["Grants"]) == 1


def test_what_does_not_fit_is_named_and_the_rest_arrives(engine, bucket):
    execution = send(engine, bucket, summary="é" * 400, title="kept")
    assert execution.counts == {"partially_imported": 1}
    assert "2 KB of them: summary." in by_id(execution, "error")["a"]
    assert (read(bucket)["title"], "summary" in read(bucket)) == ("kept", False)


def test_a_change_of_metadata_alone_goes_from_bucket_to_bucket(engine, bucket):
    for end in ("source", "target"):
        engine.connect(end, "s3", **bucket.settings | {"url": f"s3://{bucket.name}/{end}"})
    # As rclone writes them.
    theirs = {"mtime": "1500000000.000000123", "mode": "100600", "state": "draft"}
    headers = {"ContentType": "text/css", "ContentEncoding": "gzip", "CacheControl": "no-store"}
    for state in ("draft", "final"):
        bucket.put("source/a", "not unpacked", Metadata=theirs | {"state": state}, **headers)
        assert engine.run(roots="state <> 'gone'").counts == {"imported": 1}
        copy = bucket("get_object", Key="target/a")
        assert copy["Metadata"] == theirs | {"state": state}
        assert (copy["Body"].read(), {name: copy[name] for name in headers}) == (
            b"not unpacked",
            headers,
        )


def test_a_scan_names_attributes_that_the_first_objects_lack(bucket, monkeypatch):
    monkeypatch.setattr(adapter, "SAMPLE_SIZE", 1)
    bucket.put("a", Metadata={"early": "1"})
    bucket.put("b", Metadata={"early": "2", "late": "3", "named": "4"})
    with bucket.open(attributes=["named"]) as source:
        assert len(list(source.scan())) == 2
        [remark] = source.remarks()
    assert "further attributes: late. For" in remark


def test_garbled_metadata_is_read_as_text():
    stored = {"mtime": "yesterday", "motion-attributes": '{"a":["mode"]}', "a": "{", "size": "1"}
    expected = {"mtime": "yesterday", "metadata_mode": "{", "metadata_size": "1"}
    assert metadata.decode({"Metadata": stored}) == (expected, None)


names = st.text("aB _-:é.", max_size=6)
names |= st.sampled_from(["a_b", "a-b", "name", "metadata_name", "mtime"])
texts = st.text(st.sampled_from(' =?"\\é\0a'), max_size=8)


@given(st.dictionaries(names, texts | st.integers(), max_size=5), st.integers(-(2**62), 2**62))
def test_any_attributes_survive_a_server_that_tidies_headers(attributes, mtime_ns):
    headers, left_out = metadata.encode(Wanted(mtime_ns, attributes=attributes))
    stored = headers["Metadata"].items()
    assert all(text.isascii() and text.isprintable() and "=?" not in text for _, text in stored)
    tidied = {key.replace("_", "-"): " ".join(text.split()) for key, text in stored}
    assert (metadata.decode({"Metadata": tidied}), left_out) == ((attributes, mtime_ns), [])
