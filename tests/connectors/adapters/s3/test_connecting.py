import os
from pathlib import Path
from urllib.parse import quote

import pytest

from connectors.adapters.s3 import S3Adapter
from connectors.errors import Refused, Stop
from tests.servers.certificates import certificates
from tests.servers.proxy import Reply
from tests.trees import contents, make_tree

NO_KEYS = {"access_key": "", "secret_key": ""}


def check(bucket, **settings):
    with bucket.open(**settings) as adapter:
        return adapter.check()


def read(url):
    form = S3Adapter.Settings
    return form.read(form.prepare({"url": url}, Path("/here")))


def test_a_copy_makes_the_bucket_and_shows_no_key(ceph, motion, tmp_path):
    make_tree(tmp_path / "in", {"a/b.txt": "text"})
    keys = f"{ceph.access_key}:{quote(ceph.secret_key, safe='')}"
    url = f"s3://{keys}@made/50% off?endpoint={ceph.tls_url}&ca_file={ceph.tls.ca_file}"
    shown = [motion("copy", "in", url), motion("copy", url, "out"), motion("dump")]
    assert ceph.objects("made") == {"50% off/a/b.txt": b"text"}
    assert contents(tmp_path / "out") == contents(tmp_path / "in")
    assert not [each for each in shown if "s3cret" in each.stdout + each.stderr]


def test_a_url_takes_settings_as_its_query():
    settings = read("s3://Old_Bucket/a%20b/?region=eu-west-1&anonymous&ca_file=ca.pem")
    assert (settings["url"], settings["region"]) == ("s3://Old_Bucket/a%20b", "eu-west-1")
    assert (settings["anonymous"], settings["ca_file"]) == (True, Path("/here/ca.pem"))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://id:s3cret/rest@bucket", "write / as %2F"),
        ("s3://127.0.0.1:9000/bucket", "goes into `endpoint`"),
        ("s3://bucket?regoin=s3cret", "Did you mean"),
        ("s3://bucket?secret_key=s3cret", "both access_key and secret_key"),
        ("s3://bucket/a/../b", "Expected a URL"),
    ],
)
def test_a_wrong_url_is_refused_without_being_quoted(url, message):
    with pytest.raises(Refused, match=message) as refusal:
        read(url)
    assert "s3cret" not in str(refusal.value)


def test_keys_and_endpoint_come_from_variables_or_a_profile(ceph, bucket, monkeypatch):
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(
        f"[profile work]\naws_access_key_id={ceph.access_key}\n"
        f"aws_secret_access_key={ceph.secret_key}\n"
    )
    monkeypatch.setenv("AWS_ENDPOINT_URL", ceph.url)
    assert ceph.url in check(bucket, **NO_KEYS, endpoint="", profile="work")
    with pytest.raises(Stop, match="could not be found"):
        check(bucket, **NO_KEYS, profile="play")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ceph.access_key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(Stop, match=r"SignatureDoesNotMatch\. Check access_key"):
        check(bucket, **NO_KEYS)
    with pytest.raises(Stop, match="AccessDenied"):
        check(bucket, **NO_KEYS, anonymous=True)


def test_the_metadata_service_is_asked_only_for_machine_role(bucket, only_loopback, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(
        "[profile role]\nrole_arn=arn:aws:iam::1:role/r\ncredential_source=Ec2InstanceMetadata\n"
    )
    for profile in ("", "role"):
        with pytest.raises(Stop, match="There are no keys for S3"):
            check(bucket, **NO_KEYS, profile=profile)
    assert only_loopback.requests == []
    with pytest.raises(Stop, match="Unable to locate credentials"):
        check(bucket, **NO_KEYS, machine_role=True)
    assert only_loopback.requests[0].path == "/latest/api/token"


def test_neither_a_redirect_nor_a_proxy_variable_is_followed(
    bucket, proxy, only_loopback, monkeypatch
):
    monkeypatch.setenv("http_proxy", only_loopback.url)
    monkeypatch.setenv("no_proxy", "")
    proxy.hook = lambda request: Reply(307, headers={"Location": only_loopback.url})
    with pytest.raises(Stop, match="Check `region` and `endpoint`"):
        check(bucket, endpoint=proxy.url)
    assert (only_loopback.requests, len(proxy.requests) <= 4) == ([], True)


def test_the_certificate_is_checked(ceph, bucket, tmp_path):
    for ca_file in ("", str(certificates(tmp_path).ca_file)):
        with pytest.raises(Stop, match=r"is not trusted.*`ca_file`"):
            check(bucket, endpoint=ceph.tls_url, ca_file=ca_file)
    with pytest.raises(Stop, match="ca_file: Cannot read"):
        check(bucket, endpoint=ceph.tls_url, ca_file=str(tmp_path / "missing"))


def test_a_ca_file_adds_to_what_the_machine_trusts(ceph, bucket, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(ceph.tls.ca_file))
    other = str(certificates(tmp_path).ca_file)
    assert ceph.tls_url in check(bucket, endpoint=ceph.tls_url, ca_file=other)


def test_an_authority_may_come_from_its_variable(ceph, bucket, monkeypatch):
    monkeypatch.setenv("AWS_CA_BUNDLE", str(ceph.tls.ca_file))
    assert ceph.tls_url in check(bucket, endpoint=ceph.tls_url)
