from email.message import EmailMessage

from tests.connectors.adapters.mail import outlook
from tests.connectors.adapters.opentext.driving import errors_of, literal
from tests.doubles.opentext import Attribute, Type


def mime():
    message = EmailMessage()
    message["Subject"], message["To"] = "Café", "ann@example.com"
    message["Date"] = "Thu, 02 Jan 2020 04:04:05 +0100"
    message.set_content("Hello")
    for content in (b"one", b"two"):
        message.add_attachment(content, "image", "png", filename="../a:b.png")
    return message.as_bytes()


def test_an_emails_facts_fill_its_category_and_its_attachments_stand_beside_it(migration, server):
    label = f"Mail-{server.add_category('Mail', Attribute('Subject'), Attribute('To')).id}"
    server.add_user("alice")
    migration.put("a.eml", mime()), migration.put("broken.msg", b"\0\1")
    migration.put("b.msg", outlook.message("Agenda", "Bob", {"plan.pdf": b"%PDF"}))
    rules = {"acl": literal("allow:user:alice:read")}
    migration.route({"type": "opentext_email", "categories": [label], "attributes": rules})
    options = {"extract_email_metadata": True, "extract_email_attachments": True}
    options["cross_reference_code"] = "Attachment"
    server.habits.emails = False
    assert "`email_subtype: 144`" in errors_of(migration.run(options))["a.eml"]

    server.habits.emails = True
    assert "cannot be read as an email" in errors_of(migration.run(options))["broken.msg"]
    a, b = server.at("/a.eml"), server.at("/b.msg")
    assert (a.type, a.description) == (Type.EMAIL, "Café")
    assert a.external["external_modify_date"] == "2020-01-02T03:04:05"
    assert server.values(a) == {"Mail": {"Subject": "Café", "To": "ann@example.com"}}
    assert server.values(b) == {"Mail": {"Subject": "Agenda", "To": "Bob"}}
    attached = [server.nodes[id] for email in (a, b) for _, id in email.xrefs]
    assert {node.path: node.contents for node in attached} == {
        "/a.eml - a b.png": [b"one"],
        "/a.eml - a b (2).png": [b"two"],
        "/b.msg - plan.pdf": [b"%PDF"],
    }
    assert server.ever_read(b"%PDF") == {"alice"}

    migration.put("b.msg", outlook.message("Agenda", "Bob", {"plan.pdf": b"%PDF 2"}))
    migration.run(options)
    assert (attached[-1].contents, len(b.xrefs)) == ([b"%PDF", b"%PDF 2"], 1)
